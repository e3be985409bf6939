option(DNAMAMBA_CUDA "Build the CUDA kernels if nvcc is found" ON)

set(DNAMAMBA_WITH_CUDA OFF)
set(DNAMAMBA_DEVICE_KIND cpu)
if(DNAMAMBA_CUDA)
  find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(DNAMAMBA_CUDA AND CMAKE_CUDA_COMPILER)
  # Machine code for A100 and H100; other cards compile the PTX when they first run it. Packages spare them that.
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90 CACHE STRING "GPU architectures")
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_EXTENSIONS OFF)
  # libtorch loads the shared runtime, so its users do too. dnamamba and the Python module choose the static one.
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
  enable_language(CUDA)
  # CMake 3.25.1 does not know that nvcc has C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 13)
    message(FATAL_ERROR "dnamamba needs CUDA 13, but nvcc is ${CMAKE_CUDA_COMPILER_VERSION}. "
                        "Name another with CMAKE_CUDA_COMPILER, or build for the CPU with -DDNAMAMBA_CUDA=OFF.")
  endif()
  find_package(CUDAToolkit REQUIRED)
  set(DNAMAMBA_WITH_CUDA ON)
  set(DNAMAMBA_DEVICE_KIND cuda)
else()
  message(NOTICE "No nvcc, or DNAMAMBA_CUDA is off: this build of dnamamba runs on the CPU only.")
endif()
