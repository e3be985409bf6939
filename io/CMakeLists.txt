add_library(dnamamba_io STATIC
  alignment_reader.cpp
  alignment_reference.cpp
  artefacts.cpp
  bam_writer.cpp
  bases.cpp
  bed.cpp
  checksum.cpp
  decompressor.cpp
  fastx_reader.cpp
  files.cpp
  fragments.cpp
  genome.cpp
  html.cpp
  input_file.cpp
  json.cpp
  line_reader.cpp
  log.cpp
  output_file.cpp
  read_ahead.cpp
  read_errors.cpp
  reads_writer.cpp
  safetensors.cpp
  sequence_files.cpp
  sheet.cpp
  signals.cpp
  split.cpp
  taxonomy.cpp
  tsv.cpp
  units.cpp
  windows.cpp)
dnamamba_room(dnamamba_io)
target_link_libraries(dnamamba_io
  PUBLIC nlohmann_json::nlohmann_json PkgConfig::htslib
  PRIVATE "${LIBCSV}" fmt::fmt PkgConfig::isal PkgConfig::zstd)
