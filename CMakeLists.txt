cmake_minimum_required(VERSION 3.25)
if(SKBUILD)
  set(CMAKE_TOOLCHAIN_FILE "${CMAKE_CURRENT_LIST_DIR}/packaging/toolchain/toolchain.cmake")
endif()
project(dnamamba VERSION 0.2.0 LANGUAGES CXX)

option(DNAMAMBA_TRAINING "Build dnamamba-train, which needs libtorch" ON)
option(DNAMAMBA_PYTHON "Build the Python module, with the nanobind of Python_EXECUTABLE" OFF)
option(DNAMAMBA_TESTS "Build the tests, if training is built or they are cross-compiled" ON)
option(DNAMAMBA_UNITY "Compile files in groups: faster from cold, slower after an edit" ON)
option(DNAMAMBA_WERROR "Treat warnings in the source as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
# Every folder's code also goes into the shared library, which shows only its public header.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CCACHE}")
  set(CMAKE_CUDA_COMPILER_LAUNCHER "${CCACHE}")
endif()

include(cmake/Cuda.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Folders.cmake)

add_subdirectory(reference)
add_subdirectory(kernels)

# The other folders spend most of their build on the same few headers, so their files are compiled in groups.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
set(CMAKE_UNITY_BUILD ${DNAMAMBA_UNITY})
add_subdirectory(io)
add_subdirectory(models)
add_subdirectory(pipelines)
add_subdirectory(experiments)
add_subdirectory(src)
add_subdirectory(library)
if(DNAMAMBA_PYTHON)
  add_subdirectory(python)
endif()
include(cmake/Install.cmake)

# The program looks for its bundled models in ../share, beside its own folder.
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/share" "${PROJECT_BINARY_DIR}/share" SYMBOLIC)

if(DNAMAMBA_TESTS AND (DNAMAMBA_TRAINING OR CMAKE_CROSSCOMPILING))
  enable_testing()
  add_subdirectory(tests)
endif()
