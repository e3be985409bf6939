# Every build compiles the entry, and the `fuzz` preset links it.
add_library(fuzz_entry OBJECT parsers.cpp)
target_link_libraries(fuzz_entry PUBLIC io_sources models_format fmt::fmt)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(fuzz_parsers $<TARGET_OBJECTS:fuzz_entry> "${PROJECT_SOURCE_DIR}/models/index_file.cpp")
  target_link_libraries(fuzz_parsers PRIVATE io_sources models_format fmt::fmt -fsanitize=fuzzer)
endif()
