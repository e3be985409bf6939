#include "io/formats/two_bit_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "io/base/error.hpp"
#include "io/sequence/original.hpp"

namespace dnamamba::io {
namespace {

constexpr std::string_view kBigEndianMagic = "\x1a\x41\x27\x43", kLittleEndianMagic = "\x43\x27\x41\x1a";
constexpr int64_t kBasesInByte = 4, kBytesAtOnce = int64_t{1} << 18U;

// Changes the letters that the blocks cover, as the letters of one record come by in order.
class BlockCursor {
 public:
  explicit BlockCursor(std::vector<Range> blocks) : blocks_(std::move(blocks)) {
    std::ranges::sort(blocks_, {}, &Range::start);
  }

  template <class Change>
  void apply(std::string& letters, int64_t first, const Change& change) {
    const int64_t end = first + std::ssize(letters);
    for (; next_ < blocks_.size() && blocks_[next_].start < end; ++next_) {
      const Range block = blocks_[next_];
      for (done_ = std::max(done_, block.start); done_ < std::min(block.end, end); ++done_)
        change(letters[done_ - first]);
      if (block.end > end) return;
    }
  }

 private:
  std::vector<Range> blocks_;
  size_t next_ = 0;
  int64_t done_ = 0;
};

// No count in the file sizes an allocation, so a damaged one ends as a truncated file.
class TwoBitReader : public RecordReader {
 public:
  TwoBitReader(std::unique_ptr<DecodedFile> bytes, Originals originals)
      : bytes_(std::move(bytes)), originals_(originals), is_big_endian_(take(4) == kBigEndianMagic) {
    const uint64_t version = number(4), count = number(4);
    if (version > 1) fail(fmt::format("its 2bit version is {}, and only 0 and 1 exist", version));
    constexpr uint64_t kMostRecords = uint64_t{1} << 26U;
    if (count > kMostRecords) fail(fmt::format("it claims {} records, over the limit of {}", count, kMostRecords));
    number(4);
    for (size_t index = 0; index < count; ++index) {
      std::string name(take(number(1)));
      if (std::ranges::any_of(name, [](unsigned char letter) { return letter < ' '; }))
        fail(fmt::format("the name of record {} holds a control character", index + 1));
      stored_.push_back({name.substr(0, name.find(' ')), number(version == 1 ? 8 : 4), index});
    }
    std::ranges::sort(stored_, {}, &Entry::offset);
  }

  std::optional<Record> next() override {
    if (given_ == stored_.size()) return std::nullopt;
    while (!waiting_.contains(given_)) {
      const Entry& entry = stored_[decoded_++];
      waiting_.emplace(entry.index, decode(entry));
    }
    return std::move(waiting_.extract(given_++).mapped());
  }

 private:
  struct Entry {
    std::string name;
    uint64_t offset;
    size_t index;
  };

  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(fmt::format("{}: {}; copy or download the file again", bytes_->file().name, cause));
  }

  // Valid until the next call.
  std::string_view take(size_t count) {
    buffer_.resize(count);
    for (size_t filled = 0; filled < count;) {
      const size_t more = bytes_->read(std::span(buffer_).subspan(filled));
      if (more == 0) fail("the 2bit data is truncated");
      filled += more;
    }
    position_ += count;
    return buffer_;
  }

  uint64_t number(size_t size) {
    const std::string_view bytes = take(size);
    uint64_t value = 0;
    for (size_t i = 0; i < size; ++i)
      value = value << 8U | static_cast<uint8_t>(bytes[is_big_endian_ ? i : size - 1 - i]);
    return value;
  }

  // All the starts come first, and then all the lengths.
  BlockCursor read_blocks(const Entry& entry, int64_t length) {
    std::vector<Range> blocks;
    for (uint64_t count = number(4); count > 0; --count) blocks.push_back({static_cast<int64_t>(number(4))});
    for (Range& block : blocks) {
      block.end = block.start + static_cast<int64_t>(number(4));
      if (block.end > length) fail(fmt::format("a gap or mask of '{}' ends past its {} bases", entry.name, length));
    }
    return BlockCursor(std::move(blocks));
  }

  Record decode(const Entry& entry) {
    if (entry.offset < position_) fail(fmt::format("the 2bit index puts '{}' inside other data", entry.name));
    while (position_ < entry.offset) take(std::min<uint64_t>(entry.offset - position_, kBytesAtOnce));
    const auto length = static_cast<int64_t>(number(4));
    BlockCursor gaps = read_blocks(entry, length), masks = read_blocks(entry, length);
    number(4);

    const auto original = originals_ == Originals::kept
                              ? std::make_shared<Original>(Original{.header = entry.name, .is_fasta = true})
                              : nullptr;
    Record record{.id = entry.name, .original = original};
    std::string letters;
    for (int64_t first = 0; first < length; first += kBasesInByte * kBytesAtOnce) {
      letters.resize(std::min(length - first, kBasesInByte * kBytesAtOnce));
      const std::string_view codes = take((letters.size() + kBasesInByte - 1) / kBasesInByte);
      for (size_t i = 0; i < letters.size(); ++i)
        letters[i] = "TCAG"[static_cast<uint8_t>(codes[i / kBasesInByte]) >> (6 - 2 * (i % kBasesInByte)) & 3U];
      gaps.apply(letters, first, [](char& letter) { letter = 'N'; });
      std::ignore = record.bases.append(letters);
      if (!original) continue;
      masks.apply(letters, first, [](char& letter) { letter = static_cast<char>(letter - 'A' + 'a'); });
      original->letters += letters;
    }
    return record;
  }

  std::unique_ptr<DecodedFile> bytes_;
  Originals originals_;
  std::string buffer_;
  uint64_t position_ = 0;
  bool is_big_endian_;
  std::vector<Entry> stored_;         // in the order of their data
  std::map<size_t, Record> waiting_;  // by their place in the index
  size_t decoded_ = 0, given_ = 0;
};

}  // namespace

bool is_two_bit(std::string_view first_bytes) {
  return first_bytes.starts_with(kBigEndianMagic) || first_bytes.starts_with(kLittleEndianMagic);
}

std::unique_ptr<RecordReader> make_two_bit_reader(std::unique_ptr<DecodedFile> bytes, Originals originals) {
  return std::make_unique<TwoBitReader>(std::move(bytes), originals);
}

}  // namespace dnamamba::io
