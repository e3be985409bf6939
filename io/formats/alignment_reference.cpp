#include "io/formats/alignment_reference.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <vector>

#include "io/base/checksum.hpp"
#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "io/formats/fastx_reader.hpp"
#include "io/formats/file_format.hpp"
#include "io/formats/two_bit_reader.hpp"

namespace dnamamba::io {
namespace {

constexpr int64_t kBasesAtOnce = int64_t{1} << 22U;

std::string canonical_letters(std::string_view text) {
  std::string letters;
  letters.reserve(text.size());
  for (char letter : text) {
    if (letter >= 'a') letter = static_cast<char>(letter - 'a' + 'A');
    if (letter > ' ') letters += letter == 'U' ? 'T' : letter;
  }
  return letters;
}

// Each contig goes on one line, which makes its index entry plain.
class IndexedFasta {
 public:
  IndexedFasta(std::string source, std::ostream& fasta, ContigNames& names)
      : source_(std::move(source)), fasta_(fasta), names_(names) {}

  void begin(const std::string& name) {
    if (names_.match(name) == name)
      throw Error(fmt::format("{}: two contigs are named '{}'; rename or remove one", source_, name));
    names_.add(name);
    fasta_ << (entries_.empty() ? ">" : "\n>") << name << '\n';
    entries_.push_back({name, fasta_.tellp()});
  }

  void append(std::string_view letters) {
    fasta_ << letters;
    entries_.back().length += std::ssize(letters);
  }

  // Returns what follows each name in the index.
  std::map<std::string, std::string> finish(std::ostream& index) const {
    fasta_ << '\n';
    std::map<std::string, std::string> places;
    for (const auto& [name, offset, length] : entries_) {
      if (length > 0)
        index << name << (places[name] = fmt::format("\t{0}\t{1}\t{0}\t{2}\n", length, offset, length + 1));
    }
    return places;
  }

 private:
  struct Entry {
    std::string name;
    int64_t offset = 0, length = 0;
  };

  std::string source_;
  std::ostream& fasta_;
  ContigNames& names_;
  std::vector<Entry> entries_;
};

// From the text, because a CRAM's checksums count each IUPAC code as itself.
void copy_fasta(LineReader& lines, IndexedFasta& copy) {
  while (!lines.done()) {
    copy.begin(take_header(lines).id);
    for (; !lines.done() && !lines.at_line_starting('>'); lines.advance()) {
      Bases checked;
      append_bases(lines, lines.part(), checked);
      copy.append(canonical_letters(lines.part()));
    }
  }
}

void copy_records(RecordReader& reader, IndexedFasta& copy) {
  while (const std::optional<Record> record = reader.next()) {
    copy.begin(record->id);
    const int64_t end = record->bases.size();
    for (int64_t start = 0; start < end; start += kBasesAtOnce)
      copy.append(record->bases.letters({start, std::min(end, start + kBasesAtOnce)}));
  }
}

}  // namespace

AlignmentReference::Copy::Copy(const std::string& source)
    : folder(make_temporary_folder()),
      fasta(folder.path() / "reference.fa"),
      index_file(folder.path() / "reference.fa.fai") {
  OpenedFile file(source);
  std::ofstream fasta_stream(fasta.path()), index_stream(index_file.path());
  IndexedFasta copy(file.name, fasta_stream, names);
  if (file.format == Format::fasta) {
    copy_fasta(*file.lines, copy);
  } else if (file.format == Format::two_bit) {
    copy_records(*make_two_bit_reader(std::move(file.bytes), Originals::dropped), copy);
  } else {
    throw Error(fmt::format("{}: --reference must be FASTA or 2bit, but it looks like {}{}{}", file.name,
                            file.description, file.conversion.empty() ? "" : "; ", file.conversion));
  }
  places = copy.finish(index_stream);
  if (fasta_stream.flush() && index_stream.flush()) index.reset(fai_load3(fasta.path().c_str(), nullptr, nullptr, 0));
  if (!index) fail_with_errno(source, "cannot make its working copy; set TMPDIR to a folder with room for it");
}

AlignmentReference::Copy& AlignmentReference::copy() { return copy_ ? *copy_ : copy_.emplace(path_); }

const std::filesystem::path& AlignmentReference::indexed_copy(const std::vector<std::string>& contigs) {
  Copy& own = copy();
  std::ofstream index(own.index_file.path(), std::ios::app);
  for (const std::string& contig : contigs) {
    const auto place = own.places.find(own.names.match(contig).value_or(contig));
    if (place != own.places.end() && own.places.emplace(contig, place->second).second) index << contig << place->second;
  }
  if (!index.flush()) fail_with_errno(path_, "cannot index its working copy; set TMPDIR to a folder with room for it");
  return own.fasta.path();
}

std::string AlignmentReference::own_name(const std::string& contig) {
  return copy().names.find(contig).value_or(contig);
}

std::string AlignmentReference::fetch(const std::string& contig, Range range) {
  // faidx would clamp the range.
  if (range.start < 0 || range.end > length(contig)) return {};
  hts_pos_t fetched = 0;
  const Owned<char, std::free> text(
      faidx_fetch_seq64(copy().index.get(), own_name(contig).c_str(), range.start, range.end - 1, &fetched));
  return text ? text.get() : "";
}

int64_t AlignmentReference::length(const std::string& contig) {
  return faidx_seq_len(copy().index.get(), own_name(contig).c_str());
}

std::string AlignmentReference::first_contig() {
  return faidx_nseq(copy().index.get()) > 0 ? faidx_iseq(copy().index.get(), 0) : "";
}

std::string AlignmentReference::checksum(const std::string& contig) {
  const int64_t end = length(contig);
  Checksum sum;
  for (int64_t start = 0; start < end; start += kBasesAtOnce)
    sum.add(fetch(contig, {start, std::min(end, start + kBasesAtOnce)}));
  return sum.finish();
}

}  // namespace dnamamba::io
