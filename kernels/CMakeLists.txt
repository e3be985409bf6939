add_library(dnamamba_kernels STATIC
  packing.cpp
  route.cpp
  cpu/causal_conv.cpp
  cpu/instruction_set.cpp
  cpu/look_up.cpp
  cpu/masked_sum.cpp
  cpu/matrix_state.cpp
  cpu/product.cpp
  cpu/rms_norm.cpp
  cpu/selective_scan.cpp
  cpu/square_math.cpp
  cpu/ssd_forward.cpp
  cpu/step.cpp
  cpu/tile_buffer.cpp)
dnamamba_room(dnamamba_kernels)
target_link_libraries(dnamamba_kernels PRIVATE PkgConfig::highway TBB::tbb)
# For the simd pragma alone; it brings no threads.
set_source_files_properties(cpu/step.cpp PROPERTIES COMPILE_OPTIONS -fopenmp-simd)

function(dnamamba_cpu_target name features)
  set(library dnamamba_kernels_${name})
  add_library(${library} OBJECT cpu/matrix_state_target.cpp)
  dnamamba_room(${library})
  target_compile_definitions(${library} PRIVATE DNAMAMBA_BACK_END=cpu::${name} DNAMAMBA_TARGET="${features}")
  target_link_libraries(${library} PRIVATE PkgConfig::highway TBB::tbb)
  target_sources(dnamamba_kernels PRIVATE $<TARGET_OBJECTS:${library}>)
endfunction()
dnamamba_cpu_target(sse2 "sse2")
dnamamba_cpu_target(avx2 "avx2,fma")
dnamamba_cpu_target(avx512 "avx2,fma,avx512f,avx512vl,avx512dq,avx512bw")

if(DNAMAMBA_WITH_CUDA)
  target_sources(dnamamba_kernels PRIVATE
    cuda/causal_conv.cu
    cuda/look_up.cu
    cuda/matrix_state.cu
    cuda/projection.cu
    cuda/rms_norm.cu
    cuda/scan_backward.cu
    cuda/scan_forward.cu
    cuda/scan_segments.cu
    cuda/step.cu
    cuda/sums.cu)

  # These use instructions that only Hopper has, where they are built for it. CMake 3.25 cannot name that target.
  add_library(dnamamba_kernels_panels OBJECT
    cuda/fused/heads.cu
    cuda/fused/mamba1.cu
    cuda/fused/prepare.cu
    cuda/slab_backward.cu)
  dnamamba_room(dnamamba_kernels_panels)
  if("90" IN_LIST CMAKE_CUDA_ARCHITECTURES)
    list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "^90$" "90-virtual" OUTPUT_VARIABLE architectures)
    set_target_properties(dnamamba_kernels_panels PROPERTIES CUDA_ARCHITECTURES "${architectures}")
    target_compile_options(dnamamba_kernels_panels PRIVATE --generate-code=arch=compute_90a,code=sm_90a)
  endif()
  target_sources(dnamamba_kernels PRIVATE $<TARGET_OBJECTS:dnamamba_kernels_panels>)
endif()
