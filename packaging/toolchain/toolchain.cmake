# Builds for any x86-64 Linux with glibc 2.28 or newer. Python_EXECUTABLE must have py-rattler.
cmake_path(SET dependencies NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../.deps")
set(DNAMAMBA_TOOLCHAIN "${dependencies}/toolchain")

# This file is read again for each trial compilation.
get_property(is_trial GLOBAL PROPERTY IN_TRY_COMPILE)
if(NOT is_trial)
  execute_process(COMMAND_ERROR_IS_FATAL ANY
    COMMAND "${CMAKE_CURRENT_LIST_DIR}/install.sh" "${DNAMAMBA_TOOLCHAIN}" "${Python_EXECUTABLE}")
endif()

# A system's Python may have no headers, or ones that lead into /usr/include.
if(SKBUILD)
  execute_process(COMMAND_ERROR_IS_FATAL ANY OUTPUT_VARIABLE python_version OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND "${Python_EXECUTABLE}" -c "import sysconfig; print(sysconfig.get_python_version())")
  set(python_folder "${DNAMAMBA_TOOLCHAIN}/python-${python_version}")
  if(NOT EXISTS "${python_folder}")
    execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND "${Python_EXECUTABLE}"
      "${CMAKE_CURRENT_LIST_DIR}/conda_environment.py" "${python_folder}" "python=${python_version}")
  endif()
  set(Python_INCLUDE_DIR "${python_folder}/include/python${python_version}" CACHE PATH "" FORCE)
endif()

set(CMAKE_CXX_COMPILER "${DNAMAMBA_TOOLCHAIN}/compiler/bin/x86_64-conda-linux-gnu-g++")
set(CMAKE_CUDA_HOST_COMPILER "${CMAKE_CXX_COMPILER}")
set(PKG_CONFIG_EXECUTABLE "${DNAMAMBA_TOOLCHAIN}/compiler/bin/pkg-config" CACHE FILEPATH "")
set(CMAKE_PREFIX_PATH "${DNAMAMBA_TOOLCHAIN}/libraries" ${CMAKE_PREFIX_PATH})
set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES "${DNAMAMBA_TOOLCHAIN}/libraries/include")
set(CMAKE_CUDA_STANDARD_INCLUDE_DIRECTORIES "${DNAMAMBA_TOOLCHAIN}/libraries/include")
# Before glibc 2.34 these were libraries of their own.
set(CMAKE_CXX_STANDARD_LIBRARIES "-pthread -ldl -lrt")
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-L${DNAMAMBA_TOOLCHAIN}/gcc-8/link")
endforeach()
