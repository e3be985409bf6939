add_library(dnamamba_pipelines STATIC
  batch.cpp
  bench.cpp
  call.cpp
  chain/chain.cpp
  chain/ledger.cpp
  chain/pipeline.cpp
  chain/plan.cpp
  chain/report.cpp
  chain/samples_section.cpp
  classify/call_format.cpp
  classify/classify.cpp
  classify/composition.cpp
  classify/html_report.cpp
  classify/predictions.cpp
  classify/read_selection.cpp
  classify/reports.cpp
  classify/sample_outputs.cpp
  classify/samples.cpp
  classify/verdict.cpp
  embed/embed.cpp
  embed/vector_writer.cpp
  engine/batch_planner.cpp
  engine/engine.cpp
  engine/engine_settings.cpp
  engine/fragment_queries.cpp
  engine/model_stage.cpp
  engine/query.cpp
  engine/tally.cpp
  evaluate.cpp
  evaluation_data.cpp
  failure.cpp
  finetune/calibrate.cpp
  finetune/calibration_fit.cpp
  finetune/class_files.cpp
  finetune/class_objective.cpp
  finetune/confusion.cpp
  finetune/finetune.cpp
  finetune/ranked_names.cpp
  finetune/read_simulator.cpp
  generate.cpp
  generator.cpp
  head_outputs.cpp
  info.cpp
  measuring.cpp
  merge.cpp
  metrics.cpp
  model_source.cpp
  ranks/orders.cpp
  ranks/placement.cpp
  ranks/ranks.cpp
  row_writer.cpp
  runtime.cpp
  score/allele_scorer.cpp
  score/score.cpp
  score/variant_batch.cpp
  score/variants.cpp
  shape.cpp
  shard.cpp
  stored_split.cpp
  tables/labelled_rows.cpp
  tables/row_split.cpp
  tables/table_objective.cpp
  tables/table_task.cpp
  tables/targets.cpp
  training/adamw.cpp
  training/base_objective.cpp
  training/pretrain.cpp
  training/provenance.cpp
  training/replayed_step.cpp
  training/run_folder.cpp
  training/schedule.cpp
  training/trainer.cpp
  training/training_job.cpp
  training/training_loop.cpp
  training/training_memory.cpp
  training/training_plan.cpp
  training/training_setup.cpp)
dnamamba_room(dnamamba_pipelines)
target_compile_definitions(dnamamba_pipelines PUBLIC DNAMAMBA_VERSION="${PROJECT_VERSION}")
target_link_libraries(dnamamba_pipelines PUBLIC dnamamba_io PRIVATE dnamamba_models TBB::tbb)

# c10d's headers want these, and Gloo's and NCCL's headers. libtorch holds the code of both.
set_source_files_properties(ranks/ranks.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_DEFINITIONS "USE_C10D_GLOO;$<$<BOOL:${DNAMAMBA_WITH_CUDA}>:USE_C10D_NCCL>"
  COMPILE_OPTIONS
    "-isystem${DNAMAMBA_LIBTORCH}/include/torch/csrc/api/include;-isystem${DNAMAMBA_LIBTORCH}/../nvidia/nccl/include")
