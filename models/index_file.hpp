// A k-mer index in a model's folder. It is mapped, so a run starts at once however large it is.
#pragma once

#include <filesystem>

#include "io/sequence/kmer_table.hpp"
#include "models/format/card.hpp"

namespace dnamamba::models {

// Also describes it in the card.
void save_index(const io::KmerIndex& index, const std::filesystem::path& path, IndexCard& card);
// Throws unless it is the one that the card describes.
io::KmerIndex load_index(const std::filesystem::path& path, const Card& card);

}  // namespace dnamamba::models
