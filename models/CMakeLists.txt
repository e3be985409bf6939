if(DNAMAMBA_WITH_CUDA)
  set(other_gpu gpu_absent.cpp)
  set(gpu_toolkit CUDA::toolkit)
else()
  set(other_gpu gpu.cpp gpu_arena.cpp)
  set(other_torch_gpu torch_gpu_arena.cpp)
endif()

dnamamba_folder(models/format COLD USES io/sequence kernels)
dnamamba_folder(models/arrays USES io/formats kernels/cpu kernels/cuda kernels/fused kernels/projections
  LINKS ${gpu_toolkit}
  WITHOUT ${other_gpu})
target_compile_definitions(models_arrays PUBLIC DNAMAMBA_WITH_CUDA=$<BOOL:${DNAMAMBA_WITH_CUDA}>)
dnamamba_folder(models/weights USES models/arrays models/format)
dnamamba_folder(models/ops USES models/weights)
dnamamba_folder(models/inputs USES models/ops)
dnamamba_folder(models/blocks USES models/ops)
dnamamba_folder(models/heads USES models/ops)
dnamamba_folder(models USES models/inputs models/blocks models/heads LINKS TBB::tbb)

if(DNAMAMBA_TRAINING)
  dnamamba_folder(models/autograd USES models LINKS kernels_cpu_backward libtorch TBB::tbb
    WITHOUT ${other_torch_gpu})
  dnamamba_folder(models/torch_blocks USES models/autograd LINKS libtorch)
endif()
