dnamamba_folder(src/cli USES experiments LINKS CLI11::CLI11 tomlplusplus::tomlplusplus)
dnamamba_folder(src/commands
  USES src/cli  pipelines/chain pipelines/embed pipelines/info pipelines/merge pipelines/score)
dnamamba_folder(src USES src/commands WITHOUT main.cpp)

add_executable(dnamamba main.cpp)
dnamamba_target(dnamamba)
target_link_libraries(dnamamba PRIVATE src)
