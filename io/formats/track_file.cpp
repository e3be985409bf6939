#include "io/formats/track_file.hpp"

#include <bigWig.h>
#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <utility>

#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "io/base/output_file.hpp"
#include "io/base/owned.hpp"
#include "io/base/text.hpp"
#include "io/base/tsv.hpp"

extern "C" {
#include <bwCommon.h>
}

namespace dnamamba::io {
namespace {

class BedGraph : public TrackFile {
 public:
  BedGraph(const std::string& path, int decimals) : file_(path), decimals_(decimals) {}

  void write(const std::string& sequence, std::span<const Value> values) override {
    const std::string name = plain_field(sequence);
    for (const auto& [range, value] : values)
      file_.write(fmt::format("{}\t{}\t{}\t{:.{}f}\n", name, range.start, range.end, value, decimals_));
  }

  void commit() override { file_.commit(); }

 private:
  OutputFile file_;
  int decimals_;
};

// bwClose would finish the file first, and say nothing if that failed.
void close_as_it_is(bigWigFile_t* file) {
  file->isWrite = 0;
  bwClose(file);
}

// libBigWig fills the B+ tree of names in the order of the data, but UCSC's readers search it as if it were sorted.
// An item carries its sequence's id, so the items can change places. libBigWig's trees have at most two levels.
bool sort_name_index(const std::string& path) {
  constexpr int64_t kTreePointer = 8, kKeySizeField = 8, kRootNode = 32, kNodeHeader = 4, kValueBytes = 8;
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  const auto read_at = [&](int64_t offset, auto value) {
    file.seekg(offset).read(reinterpret_cast<char*>(&value), sizeof value);
    return static_cast<int64_t>(value);
  };
  const int64_t tree = read_at(kTreePointer, uint64_t{}), root = tree + kRootNode;
  const int64_t key_size = read_at(tree + kKeySizeField, uint32_t{}), item_size = key_size + kValueBytes;
  const auto item_count = [&](int64_t node) { return read_at(node + 2, uint16_t{}); };
  const auto item_at = [&](int64_t node, int64_t index) { return node + kNodeHeader + index * item_size; };

  const bool root_is_leaf = read_at(root, uint8_t{}) != 0;
  std::vector<int64_t> leaves(root_is_leaf ? 1 : item_count(root), root);
  for (int64_t i = 0; !root_is_leaf && i < std::ssize(leaves); ++i)
    leaves[i] = read_at(item_at(root, i) + key_size, uint64_t{});
  std::vector<std::string> items;
  for (const int64_t leaf : leaves) {
    for (int64_t count = item_count(leaf); count > 0; --count)
      file.read(items.emplace_back(item_size, '\0').data(), item_size);
  }
  std::ranges::sort(items);
  auto item = items.begin();
  for (int64_t i = 0; i < std::ssize(leaves) && file; ++i) {
    const int64_t count = item_count(leaves[i]);
    if (!root_is_leaf && count > 0) file.seekp(item_at(root, i)).write(item->data(), key_size);
    file.seekp(item_at(leaves[i], 0));
    for (const auto end = item + count; item != end; ++item) file.write(item->data(), item_size);
  }
  return file.flush().good();
}

class BigWig : public TrackFile {
 public:
  explicit BigWig(const std::string& path) : file_(path, OutputFile::Encoding::none) {
    constexpr int kMostZoomLevels = 10;
    file_.require_regular();
    track_.reset(bwOpen(reopened_name().c_str(), nullptr, "w"));
    check(track_ && bwCreateHdr(track_.get(), kMostZoomLevels) == 0);
  }

  [[nodiscard]] bool lists_sequences() const override { return true; }

  void declare(const std::vector<Sequence>& sequences) override {
    std::vector<const char*> names;
    std::vector<uint32_t> lengths;
    for (const auto& [name, length] : sequences) {
      if (length > std::numeric_limits<uint32_t>::max())
        throw Error(fmt::format("{}: '{}' is longer than bigWig's limit of 4Gi; write bedGraph", file_.name(), name));
      if (length == 0) continue;
      names.push_back(name.c_str());
      lengths.push_back(static_cast<uint32_t>(length));
    }
    // The format cannot list none.
    if (names.empty()) {
      names.push_back("none");
      lengths.push_back(1);
    }
    track_->cl = bwCreateChromList(names.data(), lengths.data(), std::ssize(names));
    check(track_->cl != nullptr && bwWriteHdr(track_.get()) == 0);
  }

  void write(const std::string& sequence, std::span<const Value> values) override {
    if (values.empty()) return;
    std::vector<uint32_t> starts, ends;
    std::vector<float> numbers;
    for (const auto& [range, value] : values) {
      starts.push_back(static_cast<uint32_t>(range.start));
      ends.push_back(static_cast<uint32_t>(range.end));
      numbers.push_back(value);
    }
    const std::vector<const char*> names(values.size(), sequence.c_str());
    check(bwAddIntervals(track_.get(), names.data(), starts.data(), ends.data(), numbers.data(), names.size()) == 0);
  }

  void commit() override {
    FILE* stream = track_->URL->x.fp;
    check(bwFinalize(track_.get()) == 0 && fflush(stream) == 0 && ferror(stream) == 0);
    track_.reset();
    check(sort_name_index(reopened_name()));
    file_.commit();
  }

 private:
  [[nodiscard]] std::string reopened_name() const { return fmt::format("/proc/self/fd/{}", file_.descriptor()); }

  void check(bool succeeded) const {
    if (!succeeded) fail_with_errno(file_.name(), "cannot write it");
  }

  OutputFile file_;
  Owned<bigWigFile_t, close_as_it_is> track_;
};

}  // namespace

std::unique_ptr<TrackFile> open_track(const std::string& path, int decimals) {
  const std::string name = lower_case(path);
  if (name.ends_with(".bw") || name.ends_with(".bigwig")) return std::make_unique<BigWig>(path);
  return std::make_unique<BedGraph>(path, decimals);
}

}  // namespace dnamamba::io
