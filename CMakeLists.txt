cmake_minimum_required(VERSION 3.22)
project(perfowl VERSION 0.1.0 LANGUAGES C CXX)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/deploy/cmake")
include(Toolchain)
include(Dependencies)
include(Targets)
enable_testing()

perfowl_add_folders(proto core/* services/* daemon clients/* fixtures/* tests/unit tests/bench
                    tests/fuzz tests/sanitizers deploy)
