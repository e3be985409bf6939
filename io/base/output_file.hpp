#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/base/signals.hpp"

namespace dnamamba::io {

// A file, a stream or stdout (`-`), compressed as its name says: .gz (BGZF) or .zst.
// A regular file is written under another name, and appears only on `commit`.
class OutputFile {
 public:
  class Encoder;

  enum class Encoding : uint8_t { by_name, none };

  explicit OutputFile(const std::string& path, Encoding encoding = Encoding::by_name);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  // For a format that goes back to its header.
  void require_regular() const;

  // Small writes wait in a buffer, so a run that fails early sends a stream nothing.
  void write(std::string_view bytes);
  void flush();
  void commit();
  // Commits it in place of another regular file, which is then not to be committed.
  void commit_as(const OutputFile& other);

  [[nodiscard]] const std::string& name() const { return name_; }
  // Where there should be room for as much again: beside a regular file, and otherwise the temporary folder.
  [[nodiscard]] std::filesystem::path scratch_folder() const;
  // For a library that writes by itself.
  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  void open_descriptor(const std::string& path);
  void encode(std::string_view bytes);
  void write_raw(std::string_view bytes);

  std::string name_, unwritten_;
  std::filesystem::path destination_;
  std::optional<TemporaryPath> temporary_;
  std::unique_ptr<Encoder> encoder_;
  int descriptor_ = -1;
};

// Whether a file that an OutputFile stamped still has the size and time that it had then. Empty without a stamp.
std::optional<bool> stamp_holds(const std::string& path);

// Such an output is added to, and replaces nothing.
bool names_stream(const std::string& path);

// Throws what an OutputFile would if the name is that of a binary format.
void check_text_name(const std::string& path);

void write_file(const std::filesystem::path& path, std::string_view bytes);

// Removes what killed runs left behind. No other run may be writing in the folder.
void remove_partial_files(const std::filesystem::path& folder);

// htslib always ends a file with its end marker, which would make a failed run's stream look finished.
void discard_further_writes(int descriptor);

}  // namespace dnamamba::io
