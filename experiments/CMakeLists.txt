dnamamba_folder(experiments USES pipelines/bench pipelines/training/jobs LINKS libtorch)
