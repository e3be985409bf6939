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

void write_patched_slice(const Slice& slice, int64_t patch, io::Token* tokens, uint8_t* mask) {
  slice.view.write_tokens(tokens);
  for (int64_t first = 0; first < slice.length(); first += patch) {
    *mask++ = std::any_of(tokens + first, tokens + std::min(slice.length(), first + patch),
                          [](io::Token token) { return token != io::kTokenN; });
  }
}

}  // namespace

Batch::Batch(std::span<const Slice> slices, Readout readout, const models::Model& model, models::Arena& arena)
    : backbone_(&model.backbone()), arena_(&arena) {
  const models::Tokeniser& tokeniser = backbone_->tokeniser();
  const int64_t patch = tokeniser.patch();
  models::check(patch == 1 || readout == Readout::mean, "patches are read by their mean");
  int64_t rows = 0;
  for (const Slice& slice : slices) rows += kernels::ceil_div(slice.length(), patch);
  ids_ = arena.staging(tokeniser.id_type(), rows, patch);
  targets_ = arena.staging(models::Type::uint8, rows, 1);
  mask_ = arena.staging(models::Type::uint8, rows, 1);
  counts_ = arena.staging(models::Type::fp32, std::ssize(slices), 1);

  std::vector<io::Token> before, tokens;
  std::vector<io::Kmer> kmers;
  const models::TaxonHead* head = model.taxon_head();
  int64_t row = 0;
  for (const Slice& slice : slices) {
    const Carry& carry = slice.carry;
    const models::Array ids = ids_.row_range(row, kernels::ceil_div(slice.length(), patch));
    before.resize(carry.resumes ? std::min(carry.before, tokeniser.halo()) : 0);
    if (!before.empty()) slice.view.part(-std::ssize(before), std::ssize(before)).write_tokens(before.data());
    tokens.resize(slice.length());
    if (patch > 1) {
      write_patched_slice(slice, patch, tokens.data(), mask_.as<uint8_t>() + row);
    } else {
      write_slice(slice, readout, tokens.data(), targets_.as<io::Token>() + row, mask_.as<uint8_t>() + row);
    }
    tokeniser.write_ids(before, tokens, ids);
    if (head != nullptr) {
      const auto given = slice.supervision != nullptr ? slice.supervision->kmers() : std::nullopt;
      if (!given) model.index->look_up(tokens, head->scorer.taxonomy(), kmers);
      tokeniser.add_hits(given.value_or(kmers), ids);
      hits_.emplace_back(slice.view.known_bases(), given.value_or(kmers), head->scorer.taxonomy());
    }
    counts_.as<float>()[sequences_.size()] = static_cast<float>(slice.marked(readout, patch));
    sequences_.push_back(
        {ids.rows, carry.resumes ? carry.slot : kernels::kNoState, carry.goes_on ? carry.slot : kernels::kNoState});
    row += ids.rows;
  }
}

DeviceBatch Batch::upload() const {
  return {backbone_->layout(sequences_, *arena_),
          arena_->upload(ids_),
          arena_->upload(targets_),
          {arena_->upload(mask_), arena_->upload(counts_)},
          hits_};
}

void Batch::copy_into(const DeviceBatch& other) const {
  arena_->copy(ids_, other.ids);
  arena_->copy(targets_, other.targets);
  arena_->copy(mask_, other.marks.mask);
  arena_->copy(counts_, other.marks.counts);
}

}  // namespace dnamamba::pipelines
