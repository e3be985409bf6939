#include "pipelines/core/batch.hpp"

#include <algorithm>

namespace dnamamba::pipelines {
namespace {

void write_slice(const Slice& slice, Readout readout, io::Token* tokens, io::Token* next, uint8_t* mask) {
  const int64_t length = slice.length();
  slice.view.write_tokens(tokens);
  if (readout == Readout::supervised) {
    slice.supervision->write(slice.view, tokens, next, mask);
    return;
  }
  std::copy_n(tokens + 1, length - 1, next);
  next[length - 1] = io::kTokenN;
  if (slice.carry.goes_on) slice.view.part(length, 1).write_tokens(next + length - 1);

  if (readout == Readout::last) {
    std::fill_n(mask, length, 0);
    mask[length - 1] = slice.carry.goes_on ? 0 : 1;
  } else {
    const io::Token* tested = readout == Readout::mean ? tokens : next;
    std::transform(tested, tested + length, mask, [](io::Token token) { return token != io::kTokenN; });
  }
}

}  // namespace

Batch::Batch(std::span<const Slice> slices, Readout readout, const models::Backbone& backbone, models::Arena& arena)
    : backbone_(&backbone), arena_(&arena) {
  int64_t rows = 0;
  for (const Slice& slice : slices) rows += slice.length();
  const models::Tokeniser& tokeniser = backbone.tokeniser();
  ids_ = arena.staging(tokeniser.id_type(), rows, 1);
  targets_ = arena.staging(models::Type::uint8, rows, 1);
  mask_ = arena.staging(models::Type::uint8, rows, 1);
  counts_ = arena.staging(models::Type::fp32, std::ssize(slices), 1);

  std::vector<io::Token> before, tokens;
  int64_t row = 0;
  for (const Slice& slice : slices) {
    const Carry& carry = slice.carry;
    before.resize(carry.resumes ? std::min(carry.before, tokeniser.halo()) : 0);
    if (!before.empty()) slice.view.part(-std::ssize(before), std::ssize(before)).write_tokens(before.data());
    tokens.resize(slice.length());
    write_slice(slice, readout, tokens.data(), targets_.as<io::Token>() + row, mask_.as<uint8_t>() + row);
    tokeniser.write_ids(before, tokens, ids_.row_range(row, slice.length()));
    counts_.as<float>()[sequences_.size()] = static_cast<float>(slice.marked(readout));
    sequences_.push_back({slice.length(), carry.resumes ? carry.slot : kernels::kNoState,
                          carry.goes_on ? carry.slot : kernels::kNoState});
    row += slice.length();
  }
}

DeviceBatch Batch::upload() const {
  return {backbone_->layout(sequences_, *arena_),
          arena_->upload(ids_),
          arena_->upload(targets_),
          {arena_->upload(mask_), arena_->upload(counts_)}};
}

void Batch::copy_into(const DeviceBatch& other) const {
  arena_->copy(ids_, other.ids);
  arena_->copy(targets_, other.targets);
  arena_->copy(mask_, other.marks.mask);
  arena_->copy(counts_, other.marks.counts);
}

}  // namespace dnamamba::pipelines
