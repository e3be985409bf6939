# The instruction sets that ssd_target.cpp and step_target.cpp are built for, as cpu/target_dispatch.hpp names them.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  set(instruction_sets neon)
  set(feature_lists "+simd")
  set(other_family paired_gemm_x86.cpp)
  # The kernels keep arrays of vectors, which SVE's cannot form, as they have no fixed size.
  target_compile_definitions(PkgConfig::highway INTERFACE
    "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
else()
  set(instruction_sets sse2 avx2 avx512)
  set(feature_lists "sse2" "avx2,fma" "avx2,fma,avx512f,avx512vl,avx512dq,avx512bw")
  set(other_family paired_gemm_arm.cpp)
endif()

dnamamba_folder(kernels)
dnamamba_folder(kernels/device USES kernels LINKS PkgConfig::highway)
dnamamba_folder(kernels/tile USES kernels/device LINKS PkgConfig::highway)
dnamamba_folder(kernels/ssd USES kernels/tile)
dnamamba_folder(kernels/step USES kernels/device)
dnamamba_folder(kernels/rows USES kernels/step)
dnamamba_folder(kernels/cpu USES kernels/ssd kernels/rows LINKS PkgConfig::highway TBB::tbb
  WITHOUT ssd_target.cpp step_target.cpp ssd_backward.cpp ${other_family})
dnamamba_folder(kernels/chunked USES kernels/ssd)
dnamamba_folder(kernels/projections USES kernels/tile)
dnamamba_folder(kernels/cuda USES kernels/chunked kernels/rows)
dnamamba_folder(kernels/fused USES kernels/ssd)

# For the simd pragma alone, which brings no threads, and so that loops may choose between values.
set_source_files_properties(cpu/look_up.cpp cpu/step_target.cpp cpu/row_passes.cpp PROPERTIES
  COMPILE_OPTIONS "-fopenmp-simd;-fno-trapping-math")

function(dnamamba_cpu_targets library operation)
  foreach(name features IN ZIP_LISTS instruction_sets feature_lists)
    set(objects ${library}_${name})
    add_library(${objects} OBJECT cpu/ssd_target.cpp ${ARGN})
    dnamamba_target(${objects})
    target_compile_definitions(${objects} PRIVATE
      DNAMAMBA_OPERATION=${operation} DNAMAMBA_BACK_END=cpu::${name} DNAMAMBA_TARGET="${features}")
    target_link_libraries(${objects} PRIVATE PkgConfig::highway TBB::tbb)
    target_sources(${library} PRIVATE $<TARGET_OBJECTS:${objects}>)
  endforeach()
endfunction()
dnamamba_cpu_targets(kernels_cpu SsdForward cpu/step_target.cpp)

# These are slow to compile, and only training needs them.
if(DNAMAMBA_TRAINING)
  add_library(kernels_cpu_backward STATIC cpu/ssd_backward.cpp)
  dnamamba_target(kernels_cpu_backward)
  target_link_libraries(kernels_cpu_backward PRIVATE kernels_cpu PkgConfig::highway TBB::tbb)
  dnamamba_cpu_targets(kernels_cpu_backward SsdBackward)
endif()

# These use instructions that only Hopper has, where they are built for it. CMake 3.25 cannot name that target.
if(DNAMAMBA_WITH_CUDA AND "90" IN_LIST CMAKE_CUDA_ARCHITECTURES)
  list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "^90$" "90-virtual" OUTPUT_VARIABLE architectures)
  foreach(target kernels_chunked kernels_projections kernels_fused)
    set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES "${architectures}")
    target_compile_options(${target} PRIVATE --generate-code=arch=compute_90a,code=sm_90a)
  endforeach()
endif()
