perfowl_library(
  daemon_library PUBLIC services_capture services_export services_gate services_profile proto_access
  PRIVATE proto_stubs core_version CLI11::CLI11 httplib::httplib
          tomlplusplus::tomlplusplus)
perfowl_program(perfowld daemon_library web_assets absl::synchronization)

find_library(GRPC_REFLECTION grpc++_reflection HINTS ${grpc_LIBRARY_DIRS} REQUIRED)
target_link_libraries(daemon_library PRIVATE "${GRPC_REFLECTION}")
# Nothing refers to this file, which holds no message, but reflection needs what it registers.
target_sources(perfowld PRIVATE $<FILTER:$<TARGET_OBJECTS:proto_messages>,INCLUDE,session_service>)

perfowl_unoptimised(config_file.cc grpc_services.cc metrics_endpoint.cc options.cc server.cc)
