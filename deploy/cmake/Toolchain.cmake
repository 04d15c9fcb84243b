# Language level, warnings, sanitizers, and the tools that make a build faster.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# A precompiled header serves only files that have its options, and some libraries add this one.
add_compile_options(-pthread)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-unused-parameter)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 reports these falsely inside std::string and std::optional.
  add_compile_options(-Wno-array-bounds -Wno-maybe-uninitialized -Wno-restrict -Wno-stringop-overflow)
else()
  # A replay must give the same values on every machine. In standard mode, GCC fuses nothing anyway.
  add_compile_options(-ffp-contract=off)
endif()

set(PERFOWL_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")
if(PERFOWL_SANITIZE)
  # NDEBUG stays on: the layout of Abseil's and gRPC's types must match the system's libraries.
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -DNDEBUG -D_GLIBCXX_ASSERTIONS")
  add_compile_options(-fsanitize=${PERFOWL_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${PERFOWL_SANITIZE})
  if(PERFOWL_SANITIZE MATCHES "fuzzer")
    add_compile_options(-O2)
  elseif(PERFOWL_SANITIZE STREQUAL "thread")
    # Protobuf's maps gain a member under this macro, which the system's library does not have.
    add_compile_options(-U__SANITIZE_THREAD__ -D_GLIBCXX_TSAN=1)
  endif()
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # These settings let precompiled headers be cached, and checkouts share their results.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}"
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime "${CCACHE}")
  set(CMAKE_C_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
  if(APPLE AND CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    # Clang would refuse a cached precompiled header once its sources' times had changed.
    add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
  endif()
endif()

find_program(MOLD mold)
if(MOLD AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  include(CheckLinkerFlag)
  check_linker_flag(CXX -fuse-ld=mold HAVE_MOLD)
  if(HAVE_MOLD)
    add_link_options(-fuse-ld=mold)
  endif()
endif()
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_link_options(-Wl,--as-needed)
endif()
