dnamamba_folder(pipelines/core USES io/sources models LINKS libtorch TBB::tbb)
target_compile_definitions(pipelines_core PUBLIC DNAMAMBA_VERSION="${PROJECT_VERSION}")
dnamamba_folder(pipelines/engine USES pipelines/core LINKS libtorch TBB::tbb)
dnamamba_folder(pipelines/datasets USES pipelines/engine)
dnamamba_folder(pipelines/metrics USES pipelines/datasets LINKS libtorch)

dnamamba_folder(pipelines/classify USES pipelines/metrics LINKS libtorch)
dnamamba_folder(pipelines/embed USES pipelines/engine LINKS libtorch)
dnamamba_folder(pipelines/evaluate USES pipelines/metrics LINKS libtorch)
dnamamba_folder(pipelines/generate USES pipelines/core LINKS libtorch)
dnamamba_folder(pipelines/info USES pipelines/core LINKS libtorch)
dnamamba_folder(pipelines/merge USES pipelines/core)
dnamamba_folder(pipelines/score USES pipelines/engine LINKS libtorch TBB::tbb)

dnamamba_folder(pipelines/training/distributed USES pipelines/core LINKS libtorch)
dnamamba_folder(pipelines/training USES pipelines/metrics pipelines/training/distributed LINKS libtorch)
dnamamba_folder(pipelines/training/objectives USES  pipelines/training LINKS libtorch)
dnamamba_folder(pipelines/training/jobs USES pipelines/training/objectives LINKS libtorch)

dnamamba_folder(pipelines/bench USES pipelines/generate pipelines/training/objectives LINKS libtorch TBB::tbb)
dnamamba_folder(pipelines/chain USES pipelines/classify pipelines/evaluate pipelines/training/jobs LINKS libtorch)

# c10d's headers want these, and Gloo's and NCCL's headers. libtorch holds the code of both.
target_compile_definitions(pipelines_training_distributed PRIVATE
  USE_C10D_GLOO $<$<BOOL:${DNAMAMBA_WITH_CUDA}>:USE_C10D_NCCL>)
target_include_directories(pipelines_training_distributed SYSTEM PRIVATE
  "${DNAMAMBA_LIBTORCH}/include/torch/csrc/api/include" "${DNAMAMBA_LIBTORCH}/../nvidia/nccl/include")
