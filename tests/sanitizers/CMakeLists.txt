# Outside the tsan preset it is only compiled, on request, so that the linter can read it.
add_library(grpc_order OBJECT EXCLUDE_FROM_ALL grpc_order.cc)
target_link_libraries(grpc_order PRIVATE PkgConfig::grpc)
if(PERFOWL_SANITIZE STREQUAL "thread")
  target_link_libraries(perfowld PRIVATE grpc_order ${CMAKE_DL_LIBS})
endif()
