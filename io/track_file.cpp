#include "io/track_file.hpp"

#include <bigWig.h>
#include <fmt/format.h>

#include <limits>
#include <utility>

#include "io/error.hpp"
#include "io/files.hpp"
#include "io/output_file.hpp"
#include "io/owned.hpp"
#include "io/text.hpp"
#include "io/tsv.hpp"

extern "C" {
#include <bwCommon.h>
}

namespace dnamamba::io {
namespace {

class BedGraph : public TrackFile {
 public:
  explicit BedGraph(const std::string& path) : file_(path) {}

  void write(const std::string& sequence, std::span<const Value> values) override {
    const std::string name = plain_field(sequence);
    for (const auto& [range, value] : values)
      file_.write(fmt::format("{}\t{}\t{}\t{:.4f}\n", name, range.start, range.end, value));
  }

  void commit() override { file_.commit(); }

 private:
  OutputFile file_;
};

// bwClose would finish the file first, and say nothing if that failed.
void close_as_it_is(bigWigFile_t* file) {
  file->isWrite = 0;
  bwClose(file);
}

class BigWig : public TrackFile {
 public:
  explicit BigWig(const std::string& path) : file_(path, OutputFile::Encoding::none) {
    constexpr int kMostZoomLevels = 10;
    file_.require_regular();
    track_.reset(bwOpen(fmt::format("/proc/self/fd/{}", file_.descriptor()).c_str(), nullptr, "w"));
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
    file_.commit();
  }

 private:
  void check(bool succeeded) const {
    if (!succeeded) fail_with_errno(file_.name(), "cannot write it");
  }

  OutputFile file_;
  Owned<bigWigFile_t, close_as_it_is> track_;
};

}  // namespace

std::unique_ptr<TrackFile> open_track(const std::string& path) {
  const std::string name = lower_case(path);
  if (name.ends_with(".bw") || name.ends_with(".bigwig")) return std::make_unique<BigWig>(path);
  return std::make_unique<BedGraph>(path);
}

}  // namespace dnamamba::io
