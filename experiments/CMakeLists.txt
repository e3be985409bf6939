dnamamba_folder(experiments/options COLD USES pipelines/core)

if(DNAMAMBA_TRAINING)
  dnamamba_folder(experiments/baselines USES models/torch_blocks LINKS libtorch)
  dnamamba_folder(experiments USES experiments/options experiments/baselines pipelines/bench pipelines/training/jobs
    LINKS libtorch)
endif()
