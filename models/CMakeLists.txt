add_library(dnamamba_models STATIC
  backbone.cpp
  block.cpp
  card.cpp
  config.cpp
  gradient.cpp
  launch.cpp
  layout.cpp
  mamba1.cpp
  model.cpp
  model_folder.cpp
  operations.cpp
  parameters.cpp
  products.cpp
  tensor_file.cpp
  $<IF:$<BOOL:${DNAMAMBA_WITH_CUDA}>,gpu.cpp,gpu_absent.cpp>)
dnamamba_room(dnamamba_models)
target_link_libraries(dnamamba_models PUBLIC dnamamba_io dnamamba_kernels libtorch PRIVATE TBB::tbb)
target_compile_definitions(dnamamba_models PRIVATE DNAMAMBA_WITH_CUDA=$<BOOL:${DNAMAMBA_WITH_CUDA}>)
