#include "io/base/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <htslib/bgzf.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <zstd.h>

#include <array>
#include <random>
#include <utility>

#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "io/base/owned.hpp"
#include "io/base/text.hpp"

namespace dnamamba::io {

namespace fs = std::filesystem;

class OutputFile::Encoder {
 public:
  Encoder() = default;
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;
  virtual ~Encoder() = default;

  // Only the last call writes an end marker, so a stream that stops early does not look finished.
  virtual std::string encode(std::string_view bytes, bool last) = 0;
};

namespace {

class BgzfEncoder : public OutputFile::Encoder {
  std::string encode(std::string_view bytes, bool last) override {
    std::string blocks;
    for (size_t at = 0; at < bytes.size(); at += BGZF_BLOCK_SIZE) add_block(bytes.substr(at, BGZF_BLOCK_SIZE), blocks);
    if (last) add_block({}, blocks);
    return blocks;
  }

  static void add_block(std::string_view bytes, std::string& blocks) {
    constexpr int kLevel = 4;
    const size_t start = blocks.size();
    size_t size = BGZF_MAX_BLOCK_SIZE;
    blocks.resize(start + size);
    if (bgzf_compress(&blocks[start], &size, bytes.data(), bytes.size(), kLevel) != 0)
      throw Error("BGZF compression failed");
    blocks.resize(start + size);
  }
};

class ZstdEncoder : public OutputFile::Encoder {
  std::string encode(std::string_view bytes, bool last) override {
    std::string encoded, piece(ZSTD_CStreamOutSize(), '\0');
    ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
    for (bool more = true; more;) {
      ZSTD_outBuffer output{piece.data(), piece.size(), 0};
      const size_t left = ZSTD_compressStream2(context_.get(), &output, &input, last ? ZSTD_e_end : ZSTD_e_continue);
      if (ZSTD_isError(left) != 0) throw Error("zstd compression failed");
      encoded.append(piece, 0, output.pos);
      more = last ? left != 0 : input.pos < input.size;
    }
    return encoded;
  }

  Owned<ZSTD_CCtx, ZSTD_freeCCtx> context_{ZSTD_createCCtx()};
};

std::unique_ptr<OutputFile::Encoder> encoder_for(const std::string& path) {
  const fs::path extension = fs::path(lower_case(path)).extension();
  if (extension == ".gz" || extension == ".bgz") return std::make_unique<BgzfEncoder>();
  if (extension == ".zst") return std::make_unique<ZstdEncoder>();
  for (const char* other :
       {".bam", ".cram", ".sam", ".bz2", ".xz", ".npy", ".safetensors", ".bcf", ".bw", ".bigwig", ".xlsx"}) {
    if (extension == other) {
      throw UsageError(
          fmt::format("{}: this output is a table; give it the name of a text file, such as .tsv or .tsv.gz", path));
    }
  }
  return nullptr;
}

constexpr const char* kStampName = "user.dnamamba";

std::string stamp_of(const struct stat& status) {
  return fmt::format("{} {}.{:09}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

// FASTA and FASTQ have no header to say who wrote them. A file system without extended attributes keeps no stamp.
void stamp(int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) return;
  const std::string text = stamp_of(status);
  fsetxattr(descriptor, kStampName, text.data(), text.size(), 0);
}

}  // namespace

std::optional<bool> stamp_holds(const std::string& path) {
  std::array<char, 64> text{};
  const ssize_t size = getxattr(path.c_str(), kStampName, text.data(), text.size());
  struct stat status{};
  if (size < 0 || stat(path.c_str(), &status) != 0) return std::nullopt;
  return std::string_view(text.data(), size) == stamp_of(status);
}

bool names_stream(const std::string& path) {
  return path == "-" || path == "/dev/stdout" || path == "/dev/stderr" || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/");
}

OutputFile::OutputFile(const std::string& path, Encoding encoding)
    : name_(path == "-" ? "stdout" : path), encoder_(encoding == Encoding::by_name ? encoder_for(path) : nullptr) {
  open_descriptor(path);
  if (descriptor_ < 0) fail_with_errno(name_, "cannot write it");
}

void OutputFile::open_descriptor(const std::string& path) {
  if (path == "-" || path == "/dev/stdout") {
    descriptor_ = dup(STDOUT_FILENO);
    return;
  }
  std::error_code absent;
  const bool exists = fs::exists(path, absent);
  if (names_stream(path) || (exists && !fs::is_regular_file(path))) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    return;
  }
  if (exists && access(path.c_str(), W_OK) != 0) return;
  // Through a link, it is the target that gets replaced.
  destination_ = exists ? fs::canonical(path) : fs::path(path);
  if (fs::is_symlink(destination_, absent)) destination_ = destination_.parent_path() / fs::read_symlink(destination_);
  temporary_.emplace(destination_.parent_path() / fmt::format(".dnamamba-{:08x}.partial", std::random_device()()));
  descriptor_ = open(temporary_->path().c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (exists && descriptor_ >= 0) fs::permissions(temporary_->path(), fs::status(path).permissions(), absent);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

fs::path OutputFile::scratch_folder() const {
  std::error_code absent;
  return temporary_ ? fs::absolute(destination_).parent_path() : fs::temp_directory_path(absent);
}

void OutputFile::require_regular() const {
  if (!temporary_) throw UsageError(name_ + ": this format cannot be written to a stream; name a regular file");
}

void OutputFile::write(std::string_view bytes) {
  constexpr size_t kBufferBytes = size_t{1} << 18U;
  if (unwritten_.size() + bytes.size() > kBufferBytes) flush();
  if (bytes.size() > kBufferBytes) return encode(bytes);
  unwritten_ += bytes;
}

void OutputFile::flush() {
  if (!unwritten_.empty()) encode(unwritten_);
  unwritten_.clear();
}

void OutputFile::encode(std::string_view bytes) {
  if (encoder_) {
    write_raw(encoder_->encode(bytes, false));
  } else {
    write_raw(bytes);
  }
}

void OutputFile::write_raw(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_with_errno(name_, "cannot write it");
    if (count > 0) bytes.remove_prefix(count);
  }
}

void OutputFile::commit() {
  flush();
  if (encoder_) write_raw(encoder_->encode({}, true));
  if (temporary_ && fsync(descriptor_) != 0) fail_with_errno(name_, "cannot write it");
  if (temporary_) stamp(descriptor_);
  if (close(std::exchange(descriptor_, -1)) != 0 ||
      (temporary_ && rename(temporary_->path().c_str(), destination_.c_str()) != 0)) {
    fail_with_errno(name_, "cannot write it");
  }
}

void OutputFile::commit_as(const OutputFile& other) {
  require_regular();
  other.require_regular();
  destination_ = other.destination_;
  commit();
}

void check_text_name(const std::string& path) { encoder_for(path); }

void remove_partial_files(const fs::path& folder) {
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    const fs::path& path = entry.path();
    if (path.filename().string().starts_with(".dnamamba-") && path.extension() == ".partial") fs::remove(path);
  }
}

void write_file(const fs::path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

void discard_further_writes(int descriptor) {
  const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  dup2(nowhere, descriptor);
  close(nowhere);
}

}  // namespace dnamamba::io
