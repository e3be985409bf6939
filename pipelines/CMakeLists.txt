add_library(dnamamba_pipelines STATIC
  adamw.cpp
  batch.cpp
  batch_planner.cpp
  bench.cpp
  class_objective.cpp
  classify.cpp
  confusion.cpp
  embed.cpp
  engine.cpp
  failure.cpp
  finetune.cpp
  generate.cpp
  generator.cpp
  info.cpp
  model_source.cpp
  next_base_objective.cpp
  pretrain.cpp
  provenance.cpp
  query.cpp
  run_folder.cpp
  runtime.cpp
  schedule.cpp
  score.cpp
  table_job.cpp
  trainer.cpp
  training_job.cpp
  training_loop.cpp)
dnamamba_room(dnamamba_pipelines)
target_compile_definitions(dnamamba_pipelines PUBLIC DNAMAMBA_VERSION="${PROJECT_VERSION}")
target_link_libraries(dnamamba_pipelines PUBLIC dnamamba_io PRIVATE dnamamba_models TBB::tbb)
