dnamamba_folder(src/cli COLD USES experiments/options LINKS CLI11::CLI11 tomlplusplus::tomlplusplus)
dnamamba_folder(src/commands COLD USES src/cli pipelines/annotate pipelines/embed pipelines/explain pipelines/generate
  pipelines/info pipelines/merge pipelines/options pipelines/score)
dnamamba_folder(src COLD USES src/commands)

dnamamba_folder(src/inference_main PROGRAM dnamamba USES src)
set_target_properties(dnamamba PROPERTIES CUDA_RUNTIME_LIBRARY Static)
dnamamba_use_mimalloc(dnamamba)
# Deferred until every folder's links are known.
cmake_language(DEFER DIRECTORY "${PROJECT_SOURCE_DIR}" CALL dnamamba_refuse_link dnamamba libtorch)

if(DNAMAMBA_TRAINING)
  dnamamba_folder(src/training_main PROGRAM dnamamba-train USES src experiments pipelines/chain LINKS libtorch)
endif()
