add_library(dnamamba_kernels STATIC
  packing.cpp
  cpu/causal_conv.cpp
  cpu/instruction_set.cpp
  cpu/masked_sum.cpp
  cpu/rms_norm.cpp
  cpu/selective_scan.cpp
  cpu/tile_buffer.cpp)
dnamamba_room(dnamamba_kernels)
target_link_libraries(dnamamba_kernels PRIVATE PkgConfig::highway TBB::tbb)

if(DNAMAMBA_WITH_CUDA)
  target_sources(dnamamba_kernels PRIVATE
    cuda/causal_conv.cu
    cuda/rms_norm.cu
    cuda/scan_backward.cu
    cuda/scan_forward.cu
    cuda/scan_segments.cu
    cuda/sums.cu)
endif()
