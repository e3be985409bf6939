#include "io/formats/bam_blocks.hpp"

#include <htslib/hfile.h>
#include <htslib/hts_endian.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>
#include <utility>

namespace dnamamba::io {
namespace {

constexpr size_t kBlockHeader = 18, kBlockFooter = 8, kRecordPrefix = 4;
constexpr int kAtEnd = -1, kDamaged = -2;

const uint8_t* unsigned_bytes(std::string_view bytes, size_t at) {
  return reinterpret_cast<const uint8_t*>(&bytes[at]);
}

// 0 unless it starts as a BGZF block does.
size_t block_size(std::string_view block) {
  const size_t size = le_to_u16(unsigned_bytes(block, kBlockHeader - 2)) + size_t{1};
  return block.starts_with("\x1f\x8b") && block.substr(12, 2) == "BC" && size >= kBlockHeader + kBlockFooter ? size : 0;
}

// How many of the bytes are whole records.
size_t whole_records(std::string_view bytes) {
  size_t end = 0;
  while (bytes.size() - end >= kRecordPrefix) {
    const size_t size = kRecordPrefix + le_to_u32(unsigned_bytes(bytes, end));
    if (size > bytes.size() - end) break;
    end += size;
  }
  return end;
}

// A copy of the records, for htslib to parse.
BGZF* opened_in_memory(std::string_view records) {
  // A record's length could be taken for gzip's magic number.
  constexpr std::string_view kPadding = "  ";
  auto* copy = static_cast<char*>(std::malloc(kPadding.size() + records.size()));
  if (copy == nullptr) throw std::bad_alloc();
  std::ranges::copy(records, std::ranges::copy(kPadding, copy).out);
  hFILE* memory = hopen("mem:", "r:", copy, kPadding.size() + records.size());
  BGZF* stream = memory != nullptr ? bgzf_hopen(memory, "r") : nullptr;
  std::array<char, kPadding.size()> skipped{};
  if (stream == nullptr || bgzf_read(stream, skipped.data(), skipped.size()) < 0) throw std::bad_alloc();
  return stream;
}

}  // namespace

BamBlocks::BamBlocks(BGZF& file, int64_t threads) : file_(file), threads_(threads) {
  rest_.bytes.resize(file.block_length - file.block_offset);
  rest_.is_damaged = bgzf_read(&file, rest_.bytes.data(), rest_.bytes.size()) != std::ssize(rest_.bytes);
}

int BamBlocks::read(const sam_hdr_t& header, bam1_t& alignment) {
  int status = records_ ? bam_read1(records_.get(), &alignment) : kAtEnd;
  if (status == kAtEnd) {
    if (!open_more_records()) return rest_.is_damaged || !rest_.bytes.empty() ? kDamaged : kAtEnd;
    status = bam_read1(records_.get(), &alignment);
  }
  const auto is_listed = [&](int contig) { return contig >= -1 && contig < header.n_targets; };
  return status >= 0 && is_listed(alignment.core.tid) && is_listed(alignment.core.mtid) ? status : kDamaged;
}

bool BamBlocks::open_more_records() {
  size_t end = whole_records(rest_.bytes);
  for (; end == 0 && !rest_.is_damaged; end = whole_records(rest_.bytes)) {
    while (!has_read_all_ && runs_.size() < threads_)
      runs_.push_back(std::async(std::launch::async, inflated, read_compressed()));
    if (runs_.empty()) break;
    const Run next = runs_.front().get();
    runs_.pop_front();
    rest_.bytes += next.bytes;
    rest_.is_damaged = next.is_damaged;
  }
  if (end == 0) return false;
  records_.reset(opened_in_memory(std::string_view(rest_.bytes).substr(0, end)));
  rest_.bytes.erase(0, end);
  return true;
}

BamBlocks::Run BamBlocks::read_compressed() {
  constexpr int kRunBlocks = 16;
  Run run;
  const auto append = [&](size_t count) {
    run.bytes.resize(run.bytes.size() + count);
    return bgzf_raw_read(&file_, &run.bytes[run.bytes.size() - count], count);
  };
  for (int block = 0; block < kRunBlocks && !has_read_all_; ++block) {
    const size_t start = run.bytes.size();
    const ssize_t count = append(kBlockHeader);
    const size_t size = std::cmp_equal(count, kBlockHeader) ? block_size(std::string_view(run.bytes).substr(start)) : 0;
    if (size > 0 && std::cmp_equal(append(size - kBlockHeader), size - kBlockHeader)) continue;
    run.bytes.resize(start);
    run.is_damaged = count != 0;
    has_read_all_ = true;
  }
  return run;
}

BamBlocks::Run BamBlocks::inflated(Run compressed) {
  Run run{std::string(), compressed.is_damaged};
  const auto state = std::make_unique<inflate_state>();
  for (size_t at = 0; at < compressed.bytes.size();) {
    const size_t size = block_size(std::string_view(compressed.bytes).substr(at)), start = run.bytes.size();
    run.bytes.resize(start + BGZF_MAX_BLOCK_SIZE);
    isal_inflate_init(state.get());
    state->crc_flag = ISAL_GZIP;
    state->next_in = reinterpret_cast<uint8_t*>(&compressed.bytes[at]);
    state->avail_in = static_cast<uint32_t>(size);
    state->next_out = reinterpret_cast<uint8_t*>(&run.bytes[start]);
    state->avail_out = BGZF_MAX_BLOCK_SIZE;
    const bool is_whole = isal_inflate_stateless(state.get()) == ISAL_DECOMP_OK && state->avail_in == 0;
    run.bytes.resize(start + (is_whole ? state->total_out : 0));
    if (!is_whole) return {std::move(run.bytes), true};
    at += size;
  }
  return run;
}

}  // namespace dnamamba::io
