add_library(dnamamba_library SHARED dnamamba.cpp)
dnamamba_target(dnamamba_library)
set_target_properties(dnamamba_library PROPERTIES
  OUTPUT_NAME dnamamba EXPORT_NAME dnamamba VERSION ${PROJECT_VERSION} SOVERSION 0
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_include_directories(dnamamba_library PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_compile_features(dnamamba_library INTERFACE cxx_std_17)
target_compile_definitions(dnamamba_library PRIVATE DNAMAMBA_TRAINING=$<BOOL:${DNAMAMBA_TRAINING}>)
target_link_options(dnamamba_library PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

# It cannot hand over to another program, so it has the blocks that need libtorch wherever that is built.
if(DNAMAMBA_TRAINING)
  dnamamba_folder(library USES experiments/baselines experiments/options pipelines/api WITHOUT dnamamba.cpp)
  target_link_libraries(dnamamba_library PRIVATE library libtorch)
else()
  dnamamba_folder(library USES pipelines/api WITHOUT dnamamba.cpp)
  target_link_libraries(dnamamba_library PRIVATE library)
  set_target_properties(dnamamba_library PROPERTIES CUDA_RUNTIME_LIBRARY Static)
endif()
