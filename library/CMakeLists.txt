dnamamba_folder(library USES experiments/baselines pipelines/engine LINKS libtorch WITHOUT dnamamba.cpp)

add_library(dnamamba_library SHARED dnamamba.cpp)
dnamamba_target(dnamamba_library)
set_target_properties(dnamamba_library PROPERTIES
  OUTPUT_NAME dnamamba EXPORT_NAME dnamamba VERSION ${PROJECT_VERSION} SOVERSION 0
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_include_directories(dnamamba_library PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_compile_features(dnamamba_library INTERFACE cxx_std_17)
target_link_libraries(dnamamba_library PRIVATE library libtorch)
target_link_options(dnamamba_library PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
