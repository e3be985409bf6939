#pragma once

#include <htslib/faidx.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/base/owned.hpp"
#include "io/base/signals.hpp"
#include "io/sequence/bases.hpp"
#include "io/sequence/contig_names.hpp"

namespace dnamamba::io {

// The FASTA or 2bit that CRAM, bases written as `=` and tables of intervals refer to.
//
// htslib needs an indexed file, refuses many ordinary ones, and trusts a stale index. So on first use a
// clean copy and its index go into the system's temporary folder, and the user's files stay as they are.
class AlignmentReference {
 public:
  explicit AlignmentReference(std::string path) : path_(std::move(path)) {}

  [[nodiscard]] const std::string& name() const { return path_; }
  // A CRAM finds its contigs through the index, which therefore also gets the CRAM's names for them.
  const std::filesystem::path& indexed_copy(const std::vector<std::string>& contigs);

  // Upper case, with IUPAC codes kept. Empty unless the contig is there and holds all of the range.
  std::string fetch(const std::string& contig, Range range);
  // -1 if the contig is not there.
  int64_t length(const std::string& contig);
  // For messages.
  std::string first_contig();
  // As a SAM header's M5 tag gives it.
  std::string checksum(const std::string& contig);

 private:
  struct Copy {
    explicit Copy(const std::string& source);

    TemporaryPath folder, fasta, index_file;
    Owned<faidx_t, fai_destroy> index;
    ContigNames names;
    std::map<std::string, std::string> places;  // the rest of each line of the index
  };

  Copy& copy();
  std::string own_name(const std::string& contig);

  std::string path_;
  std::optional<Copy> copy_;
};

}  // namespace dnamamba::io
