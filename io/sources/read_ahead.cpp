#include "io/sources/read_ahead.hpp"

#include "io/base/ahead.hpp"
#include "io/sources/sequence_files.hpp"

namespace dnamamba::io {
namespace {

int64_t bytes_of(const Record& record) {
  // Without its original, so that the queue holds as many records either way.
  return int64_t{sizeof(Record)} + std::ssize(record.id) + record.bases.size() / 4;
}

struct ReadAhead : RecordReader {
  ReadAhead(Ahead<Record>::Source source, int64_t most_bytes) : records(std::move(source), most_bytes, bytes_of) {}

  std::optional<Record> next() override { return records.next(); }

  Ahead<Record> records;
};

}  // namespace

std::unique_ptr<RecordReader> read_ahead(const std::string& path, const std::string& reference, Originals originals) {
  // Well above what the readers' buffers and a writer's can hold back of the other file.
  constexpr int64_t kMostBytes = int64_t{32} << 20U;
  struct Opened {
    Opened(const std::string& path, const std::string& reference, Originals originals)
        : files(reference, originals), reader(files.open(path)) {}

    SequenceFiles files;
    std::unique_ptr<RecordReader> reader;
  };
  auto ahead = std::make_unique<ReadAhead>(
      [path, reference, originals, opened = std::shared_ptr<Opened>()]() mutable {
        if (!opened) opened = std::make_shared<Opened>(path, reference, originals);
        std::optional<Record> record = opened->reader->next();
        if (!record) opened->files.log_counts();
        return record;
      },
      kMostBytes);
  // A failed run must not wait for a pipe that may never open or end.
  ahead->records.detach();
  return ahead;
}

std::unique_ptr<RecordReader> read_ahead(std::shared_ptr<RecordReader> reader) {
  constexpr int64_t kMostBytes = int64_t{2} << 20U;
  return std::make_unique<ReadAhead>([reader = std::move(reader)] { return reader->next(); }, kMostBytes);
}

}  // namespace dnamamba::io
