#include "io/base/decompressor.hpp"

#include <fmt/core.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <algorithm>
#include <vector>

#include "io/base/error.hpp"
#include "io/base/files.hpp"

namespace dnamamba::io {
namespace {

size_t read_raw(InputFile& file, void* to, size_t size) {
  const ssize_t count = hread(file.handle.get(), to, size);
  if (count < 0) fail_with_errno(file.name, "cannot read it");
  return count;
}

class Plain : public Decompressor {
 public:
  explicit Plain(InputFile& file) : file_(file) {}
  size_t read(std::span<char> to) override { return read_raw(file_, to.data(), to.size()); }

 private:
  InputFile& file_;
};

class CompressedBytes {
 public:
  explicit CompressedBytes(InputFile& file) : file_(file) {}

  // At least `wanted` bytes, unless the file ends first.
  std::span<uint8_t> peek(size_t wanted) {
    if (unread_.size() < wanted) {
      const size_t kept = unread_.size();
      std::copy(unread_.begin(), unread_.end(), buffer_.begin());
      unread_ = {buffer_.data(), kept + read_raw(file_, &buffer_[kept], buffer_.size() - kept)};
    }
    return unread_;
  }

  void consume(size_t count) { unread_ = unread_.subspan(count); }

  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(fmt::format("{}: {}; copy or download the file again", file_.name, cause));
  }

 private:
  InputFile& file_;
  std::vector<uint8_t> buffer_ = std::vector<uint8_t>(size_t{1} << 17U);
  std::span<uint8_t> unread_;
};

// BGZF is a series of gzip members too.
class Gzip : public Decompressor {
 public:
  explicit Gzip(InputFile& file) : bytes_(file) {}

  size_t read(std::span<char> to) override {
    size_t count = 0;
    while (count == 0 && (in_member_ || begin_member())) {
      const auto input = bytes_.peek(1);
      state_.next_in = input.data();
      state_.avail_in = static_cast<uint32_t>(input.size());
      state_.next_out = reinterpret_cast<uint8_t*>(to.data());
      state_.avail_out = static_cast<uint32_t>(to.size());
      if (isal_inflate(&state_) != ISAL_DECOMP_OK) bytes_.fail("the gzip data is corrupt");
      bytes_.consume(input.size() - state_.avail_in);
      count = to.size() - state_.avail_out;
      in_member_ = state_.block_state != ISAL_BLOCK_FINISH;
      if (in_member_ && input.empty() && count == 0) bytes_.fail("the gzip data is truncated");
    }
    return count;
  }

 private:
  bool begin_member() {
    // So that a whole header is at hand, for ISA-L and for the look at its BGZF field.
    constexpr size_t kHeaderRoom = 4096;
    auto header = bytes_.peek(kHeaderRoom);
    // Tapes and some archivers pad with zeros.
    for (; !header.empty() && header[0] == 0; header = bytes_.peek(kHeaderRoom)) bytes_.consume(1);
    if (header.empty()) {
      // BGZF ends with an empty member, which is all that shows a cut between members.
      if (member_is_bgzf_ && state_.total_out > 0) bytes_.fail("the BGZF data is truncated: its end marker is missing");
      return false;
    }
    member_is_bgzf_ = header.size() > 13 && (header[3] & 4U) != 0 && header[12] == 'B' && header[13] == 'C';
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_GZIP;
    return true;
  }

  CompressedBytes bytes_;
  inflate_state state_{};
  bool in_member_ = false;
  bool member_is_bgzf_ = false;
};

class Zstd : public Decompressor {
 public:
  explicit Zstd(InputFile& file) : bytes_(file) {
    constexpr int kLongestWindowLog = 31;  // as `zstd --long=31` writes
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, kLongestWindowLog);
  }

  size_t read(std::span<char> to) override {
    ZSTD_outBuffer output{to.data(), to.size(), 0};
    while (output.pos == 0) {
      const auto unread = bytes_.peek(1);
      if (unread.empty() && !in_frame_) break;
      ZSTD_inBuffer input{unread.data(), unread.size(), 0};
      const size_t status = ZSTD_decompressStream(context_.get(), &output, &input);
      if (ZSTD_isError(status) != 0) bytes_.fail("the zstd data is corrupt");
      bytes_.consume(input.pos);
      in_frame_ = status != 0;
      if (in_frame_ && unread.empty() && output.pos == 0) bytes_.fail("the zstd data is truncated");
    }
    return output.pos;
  }

 private:
  CompressedBytes bytes_;
  Owned<ZSTD_DCtx, ZSTD_freeDCtx> context_{ZSTD_createDCtx()};
  bool in_frame_ = false;
};

}  // namespace

std::unique_ptr<Decompressor> make_decompressor(InputFile& file) {
  switch (file.format.compression) {
    case no_compression:
      return std::make_unique<Plain>(file);
    case gzip:
    case bgzf:
      return std::make_unique<Gzip>(file);
    case zstd_compression:
      return std::make_unique<Zstd>(file);
    default:
      throw Error(fmt::format("{}: expected plain, gzip, BGZF or zstd text, but it looks like {}; decompress it first",
                              file.name, file.format_description()));
  }
}

}  // namespace dnamamba::io
