#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/formats/bed.hpp"
#include "io/sequence/genome.hpp"

namespace dnamamba::io {

struct SplitOptions {
  std::vector<std::string> valid_contigs, test_contigs, exclude_contigs;  // globs, perhaps joined by commas
  std::string holdout;                                                    // a BED to validate on
  std::string regions;                                                    // a BED to keep to
  bool keep_alt_contigs = false;
  // Files, by index, that are all of one part. These valid ones come on top of the rest of the validation set.
  std::map<size_t, Part> whole_files;
  // Where bases have labels, the contigs that have them. Whole ones are then held out, from all files together.
  std::optional<Intervals> labelled;

  [[nodiscard]] bool names_validation() const { return !valid_contigs.empty() || !holdout.empty(); }
};

// Each part is sorted, and no base is in two.
struct Split {
  Intervals train, valid, test;
};

// The genome's last `valid_files` files are all validation. Where nothing names a validation set, each file
// gives a tenth of its bases, at most 32 Mi, chosen without regard to seed or window length: so a run that
// continues from a model validates on what that model never saw.
Split split_genome(const Genome& genome, const SplitOptions& options, size_t valid_files = 0);

// The contigs that the globs name. One that matches none is an error of that option.
Intervals named_contigs(const Genome& genome, std::string_view option, const std::vector<std::string>& lists);

// Contig, start, end, part and file; `--regions` reads it back.
std::string split_bed(const Genome& genome, const Split& split);

}  // namespace dnamamba::io
