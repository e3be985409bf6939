dnamamba_folder(pipelines/core USES io/sources models LINKS TBB::tbb)
target_compile_definitions(pipelines_core PUBLIC DNAMAMBA_VERSION="${PROJECT_VERSION}")
dnamamba_folder(pipelines/engine USES pipelines/core LINKS TBB::tbb)
dnamamba_folder(pipelines/datasets USES pipelines/engine)
dnamamba_folder(pipelines/genes USES pipelines/engine LINKS TBB::tbb)
dnamamba_folder(pipelines/metrics USES pipelines/datasets pipelines/genes LINKS TBB::tbb)
dnamamba_folder(pipelines/api USES pipelines/metrics LINKS TBB::tbb)

# Each job from files to files.
foreach(job annotate classify embed evaluate explain generate score)
  dnamamba_folder(pipelines/${job} USES pipelines/api LINKS TBB::tbb)
endforeach()
dnamamba_folder(pipelines/info COLD USES pipelines/core)
dnamamba_folder(pipelines/merge USES pipelines/core)
dnamamba_folder(pipelines/options COLD USES pipelines/classify pipelines/evaluate)

if(NOT DNAMAMBA_TRAINING)
  return()
endif()

dnamamba_folder(pipelines/training/distributed USES pipelines/core LINKS libtorch)
dnamamba_folder(pipelines/training USES models/autograd pipelines/metrics pipelines/training/distributed
  LINKS libtorch TBB::tbb)
dnamamba_folder(pipelines/training/objectives USES pipelines/training LINKS libtorch)
dnamamba_folder(pipelines/training/jobs USES pipelines/training/objectives LINKS libtorch)

dnamamba_folder(pipelines/bench USES pipelines/options pipelines/training/objectives LINKS libtorch TBB::tbb)
dnamamba_folder(pipelines/chain USES pipelines/options pipelines/training/jobs LINKS libtorch)

# c10d's headers want these, and Gloo's and NCCL's headers. libtorch holds the code of both.
target_compile_definitions(pipelines_training_distributed PRIVATE
  USE_C10D_GLOO $<$<BOOL:${DNAMAMBA_WITH_CUDA}>:USE_C10D_NCCL>)
target_include_directories(pipelines_training_distributed SYSTEM PRIVATE
  "${DNAMAMBA_LIBTORCH}/include/torch/csrc/api/include" "${DNAMAMBA_LIBTORCH}/../nvidia/nccl/include")
