if(DNAMAMBA_WITH_CUDA)
  set(other_gpu gpu_absent.cpp)
else()
  set(other_gpu gpu.cpp)
endif()

dnamamba_folder(models/format USES io/sequence kernels)
dnamamba_folder(models/ops USES io/formats kernels/cpu kernels/cuda kernels/fused LINKS libtorch TBB::tbb
  WITHOUT ${other_gpu})
target_compile_definitions(models_ops PUBLIC DNAMAMBA_WITH_CUDA=$<BOOL:${DNAMAMBA_WITH_CUDA}>)
dnamamba_folder(models/autograd USES models/format models/ops LINKS libtorch)
dnamamba_folder(models/inputs USES models/autograd LINKS libtorch)
dnamamba_folder(models/blocks USES models/autograd LINKS libtorch)
dnamamba_folder(models USES models/blocks models/inputs LINKS libtorch)
