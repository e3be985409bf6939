#include "models/index_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/checksum.hpp"
#include "io/base/error.hpp"
#include "io/formats/safetensors.hpp"
#include "models/format/model_location.hpp"

namespace dnamamba::models {
namespace {

constexpr auto kBucketEntries = static_cast<int64_t>(io::KmerTable::kBucketEntries);
// Half of a hash chooses the bucket.
constexpr int64_t kMostBuckets = int64_t{1} << 32U;

// Of the tables' taxa and sizes, and of a mebibyte from all over each. That tells another model's index, without
// reading gigabytes.
std::string spot_checksum(const io::KmerIndex& index) {
  constexpr size_t kSpots = 64, kSpotEntries = 4096;
  io::Checksum checksum;
  for (const io::KmerTable& table : index.tables) {
    const std::span<const uint32_t> entries = table.entries();
    checksum.add(fmt::format("{} {} {}\n", index.kmer_length, table.density, entries.size()))
        .add_values<int32_t>(table.taxa);
    const size_t step = std::max(kSpotEntries, entries.size() / kSpots);
    for (size_t first = 0; first < entries.size(); first += step)
      checksum.add_values(entries.subspan(first, std::min(kSpotEntries, entries.size() - first)));
  }
  return checksum.finish();
}

// All entries sort before any taxa, so every bucket starts a cache line.
std::string entries_name(size_t table) { return fmt::format("entries.{}", table); }
std::string taxa_name(size_t table) { return fmt::format("taxa.{}", table); }

template <class Integer>
io::StoredArray stored(std::span<const Integer> values, std::vector<int64_t> shape) {
  return {"I32", std::move(shape), {reinterpret_cast<const char*>(values.data()), values.size_bytes()}};
}

// Empty if there is no such array.
template <class Integer>
std::span<const Integer> mapped(const io::SafetensorsFile& file, const std::string& name) {
  const auto found = file.arrays().find(name);
  if (found == file.arrays().end() || found->second.dtype != "I32") return {};
  const std::string_view bytes = found->second.bytes;
  if (reinterpret_cast<uintptr_t>(bytes.data()) % alignof(Integer) != 0) return {};
  return {reinterpret_cast<const Integer*>(bytes.data()), bytes.size() / sizeof(Integer)};
}

}  // namespace

void save_index(const io::KmerIndex& index, const std::filesystem::path& path, IndexCard& card) {
  io::StoredArrays arrays;
  card.kmer_length = index.kmer_length;
  card.densities.clear();
  card.spot_checksum = spot_checksum(index);
  for (const io::KmerTable& table : index.tables) {
    const size_t number = card.densities.size();
    arrays[entries_name(number)] =
        stored(table.entries(), {std::ssize(table.entries()) / kBucketEntries, kBucketEntries});
    arrays[taxa_name(number)] = stored<int32_t>(table.taxa, {std::ssize(table.taxa)});
    card.densities.push_back(table.density);
  }
  io::write_safetensors(path, arrays, /*alignment=*/kBucketEntries * sizeof(uint32_t));
}

io::KmerIndex load_index(const std::filesystem::path& path, const Card& card) {
  const auto refusal = [&] {
    return Error(
        fmt::format("{}: it is not the index that {} describes, so it was altered or damaged; copy the model again",
                    path.string(), kCardFile));
  };
  const auto file = std::make_shared<const io::SafetensorsFile>(path);
  const auto is_taxon = [count = card.taxonomy().size()](size_t taxon) { return taxon < count; };
  io::KmerIndex index{card.index->kmer_length};
  for (const int64_t density : card.index->densities) {
    const auto entries = mapped<uint32_t>(*file, entries_name(index.tables.size()));
    const auto taxa = mapped<int32_t>(*file, taxa_name(index.tables.size()));
    if (std::ssize(entries) / kBucketEntries > kMostBuckets)
      throw Error(path.string() + ": a table of it is larger than the limit of 256 GiB");
    if (entries.empty() || entries.size() % kBucketEntries != 0 || !std::ranges::all_of(taxa, is_taxon))
      throw refusal();
    index.tables.emplace_back(density, std::vector(taxa.begin(), taxa.end()), entries, file);
  }
#ifndef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
  if (spot_checksum(index) != card.index->spot_checksum) throw refusal();
#endif
  return index;
}

}  // namespace dnamamba::models
