# Every build compiles the entry, and the `fuzz` preset links it. The models' JSON needs no libtorch.
add_library(fuzz_entry OBJECT parsers.cpp)
target_link_libraries(fuzz_entry PUBLIC dnamamba_io fmt::fmt)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  set(json_readers calibration.cpp card.cpp config.cpp published.cpp settings.cpp)
  list(TRANSFORM json_readers PREPEND "${PROJECT_SOURCE_DIR}/models/")
  add_executable(fuzz_parsers ${json_readers})
  target_link_libraries(fuzz_parsers PRIVATE fuzz_entry -fsanitize=fuzzer)
endif()
