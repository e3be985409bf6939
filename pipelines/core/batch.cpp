#include "pipelines/core/batch.hpp"

#include <algorithm>

#include "pipelines/core/stretches.hpp"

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

std::vector<io::CopyHints> copy_hints_of(const Slice& slice) {
  const io::Range range{slice.carry.before, slice.carry.before + slice.length()};
  return slice.hints ? slice.hints->of(range) : PieceHints(slice.view.part(-range.start, range.end)).of(range);
}

}  // namespace

Batch::Batch(std::span<const Slice> slices, Readout readout, const models::Model& model, models::Arena& arena)
    : backbone_(&model.backbone()), arena_(&arena), hits_(model.taxon_head() != nullptr ? slices.size() : 0) {
  const int64_t patch = backbone_->patch();
  models::check(patch == 1 || readout == Readout::mean, "patches are read by their mean");
  std::vector<int64_t> first_rows{0};
  for (const Slice& slice : slices) {
    const Carry& carry = slice.carry;
    sequences_.push_back({kernels::ceil_div(slice.length(), patch), carry.resumes ? carry.slot : kernels::kNoState,
                          carry.goes_on ? carry.slot : kernels::kNoState});
    first_rows.push_back(first_rows.back() + sequences_.back().length);
  }
  ids_ = arena.staging(backbone_->tokeniser().id_type(), first_rows.back(), patch);
  targets_ = arena.staging(models::Type::uint8, first_rows.back(), 1);
  mask_ = arena.staging(models::Type::uint8, first_rows.back(), 1);
  counts_ = arena.staging(models::Type::fp32, std::ssize(slices), 1);
  const Supervision* first_supervision = slices.empty() ? nullptr : slices[0].supervision;
  if (first_supervision != nullptr && first_supervision->value_columns() > 0)
    values_ = arena.staging(models::Type::fp32, first_rows.back(), first_supervision->value_columns());
  const auto write_some = [&](size_t first, size_t end) {
    Scratch scratch;
    for (size_t i = first; i < end; ++i) write(slices[i], i, first_rows[i], readout, model, scratch);
  };
  constexpr int64_t kBasesOfTask = 16384;
  const int64_t mean_bases = first_rows.back() * patch / std::max<int64_t>(1, std::ssize(slices));
  for_each_stretch(slices.size(), write_some, std::clamp<size_t>(kBasesOfTask / (mean_bases + 1), 1, kStretch));
}

void Batch::write(const Slice& slice, size_t index, int64_t row, Readout readout, const models::Model& model,
                  Scratch& scratch) {
  auto& [before, tokens, kmers] = scratch;
  const models::Tokeniser& tokeniser = backbone_->tokeniser();
  const int64_t patch = tokeniser.patch();
  // Without an owner, whose count all threads would contend for.
  const models::Array ids{nullptr,
                          ids_.as<std::byte>() + row * patch * bytes_of(ids_.type),
                          sequences_[index].length,
                          patch,
                          patch,
                          ids_.type,
                          {}};
  before.resize(slice.carry.resumes ? std::min(slice.carry.before, tokeniser.halo()) : 0);
  if (!before.empty()) slice.view.part(-std::ssize(before), std::ssize(before)).write_tokens(before.data());
  tokens.resize(slice.length());
  if (patch > 1) {
    write_patched_slice(slice, patch, tokens.data(), mask_.as<uint8_t>() + row);
  } else {
    write_slice(slice, readout, tokens.data(), targets_.as<io::Token>() + row, mask_.as<uint8_t>() + row);
  }
  counts_.as<float>()[index] = static_cast<float>(slice.marked(readout, patch));
  if (values_.defined()) slice.supervision->write_values(values_.as<float>() + row * values_.columns);
  const auto given = slice.supervision != nullptr ? slice.supervision->kmers() : std::nullopt;
  const bool looks_up = !hits_.empty() && !given;
  if (looks_up) model.index->sample(tokens, kmers);
  tokeniser.write_ids(before, tokens, ids);
  if (backbone_->takes_copy_hints() && slice.is_hinted) tokeniser.add_copy_hints(copy_hints_of(slice), ids);
  if (hits_.empty()) return;
  const io::Taxonomy& taxonomy = model.taxon_head()->scorer.taxonomy();
  if (looks_up) model.index->look_up(kmers, taxonomy);
  tokeniser.add_hits(given.value_or(kmers), ids);
  hits_[index] = {slice.view.known_bases(), given.value_or(kmers), taxonomy};
}

DeviceBatch Batch::upload() const {
  return {backbone_->layout(sequences_, *arena_),
          arena_->upload(ids_),
          arena_->upload(targets_),
          {arena_->upload(mask_), arena_->upload(counts_)},
          hits_,
          values_.defined() ? arena_->upload(values_) : values_};
}

void Batch::copy_into(const DeviceBatch& other) const {
  arena_->copy(ids_, other.ids);
  arena_->copy(targets_, other.targets);
  arena_->copy(mask_, other.marks.mask);
  arena_->copy(counts_, other.marks.counts);
}

}  // namespace dnamamba::pipelines
