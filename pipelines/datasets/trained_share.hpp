// How much of some data a model was trained on, so that `evaluate` can say when it measures memorisation.
#pragma once

#include <string>

#include "io/sequence/genome.hpp"
#include "models/format/card.hpp"

namespace dnamamba::pipelines {

inline constexpr const char* kTrainedRowsFile = "trained_rows.txt";
inline constexpr const char* kTrainedKmersFile = "trained_kmers.txt";

// What `kTrainedRowsFile` holds: a checksum for each row, the same on either strand.
std::string trained_rows_text(const io::Genome& table, const io::Intervals& rows);

// The share of those rows that was trained on, wherever they stand in whichever table. Empty if the model's folder
// lacks that file.
std::optional<double> trained_share_of_rows(const std::string& model, const io::Genome& table,
                                            const io::Intervals& rows);

// The same of their k-mers, which finds parts and near copies too. 0 unless it is half or more, as repeats and
// relatives share some.
double trained_share_of_kmers(const std::string& model, const io::Genome& genome, const io::Intervals& intervals);

// The same of the bases of whole files, which count only if their content is that of a file that the run read.
double trained_share_of_files(const models::Card& card, const io::Genome& genome);

}  // namespace dnamamba::pipelines
