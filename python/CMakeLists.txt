find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  COMMAND_ERROR_IS_FATAL ANY OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE)
set(CMAKE_UNITY_BUILD OFF)
find_package(nanobind CONFIG REQUIRED)

# The module finds the bundled models as the program does, in ../share.
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_native STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
dnamamba_target(_native)
list(TRANSFORM sources REPLACE ".*/" "")
dnamamba_folder(python/native WITHOUT ${sources}
  USES pipelines/annotate pipelines/classify pipelines/embed pipelines/explain pipelines/score)
target_link_libraries(_native PRIVATE python_native fmt::fmt TBB::tbb)
set_target_properties(_native PROPERTIES
  UNITY_BUILD ${DNAMAMBA_UNITY} CUDA_RUNTIME_LIBRARY Static LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map")
# It shows nothing but its entry, so that torch and pysam keep their own libraries, and it keeps its own.
target_link_options(_native PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map")
# A module can have its own allocator only if no shared library frees what it made.
if(DNAMAMBA_TOOLCHAIN)
  target_link_options(_native PRIVATE -static-libstdc++)
  dnamamba_use_mimalloc(_native)
endif()

# With this folder on PYTHONPATH, the package is laid out as in a wheel.
set(package "${CMAKE_CURRENT_BINARY_DIR}/dnamamba")
file(MAKE_DIRECTORY "${package}")
file(GLOB files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.py dnamamba/*.py)
foreach(file IN LISTS files)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/${file}" "${CMAKE_CURRENT_BINARY_DIR}/${file}" SYMBOLIC)
endforeach()
foreach(folder bin lib)
  file(CREATE_LINK "${PROJECT_BINARY_DIR}/${folder}" "${package}/${folder}" SYMBOLIC)
endforeach()
