dnamamba_folder(experiments/baselines USES models/blocks LINKS libtorch)
dnamamba_folder(experiments USES experiments/baselines pipelines/bench pipelines/training/jobs LINKS libtorch)
