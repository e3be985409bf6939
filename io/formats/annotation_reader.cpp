#include "io/formats/annotation_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "io/base/error.hpp"
#include "io/base/fields.hpp"
#include "io/base/log.hpp"
#include "io/base/text.hpp"
#include "io/base/units.hpp"
#include "io/formats/bed.hpp"

namespace dnamamba::io {
namespace {

enum Column : uint8_t { kSeqid, kType = 2, kStart, kEnd, kStrand = 6, kPhase, kAttributes, kGffColumns };

// GTF's `key "value"` and GFF3's `key=value` alike. Quotes are dropped, as a spreadsheet doubles them.
class Attributes {
 public:
  explicit Attributes(std::string_view column) : text_(column) { std::erase(text_, '"'); }

  // Empty if there is none.
  [[nodiscard]] std::string operator[](std::string_view key) const {
    for (std::string_view entry : split_fields(text_, ";")) {
      entry = trim(entry);
      if (entry.substr(0, entry.find_first_of(" =")) != key) continue;
      entry.remove_prefix(std::min(entry.find_first_not_of(" =", key.size()), entry.size()));
      return std::string(entry);
    }
    return {};
  }

 private:
  std::string text_;
};

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    uint8_t byte = 0;
    const char* digits = text.data() + i + 1;
    const bool is_code =
        text[i] == '%' && i + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += is_code ? static_cast<char>(byte) : text[i];
    if (is_code) i += 2;
  }
  return decoded;
}

// Of two transcripts of one gene, the higher stands for it.
auto rank_of(const Transcript& transcript) {
  return std::tuple(transcript.has_start && transcript.has_stop, transcript.coding_length(),
                    transcript.span().length());
}

class AnnotationFile {
 public:
  AnnotationFile(const std::string& path, const Genome& genome, std::vector<AnnotatedContig>& contigs)
      : lines_(InputFile(path)), genome_(genome), names_(genome.names()), contigs_(contigs) {}

  void read() {
    for (; !lines_.done(); lines_.advance()) {
      const std::string_view line = lines_.whole_line();
      if (line.starts_with("##FASTA") || line.starts_with('>')) break;
      // A spreadsheet quotes a comment that holds a comma.
      if (!is_bed_comment(line) && !line.starts_with("\"#")) add_row(line);
    }
    if (!has_placed_rows_ && !unknown_.empty()) {
      throw Error(
          fmt::format("{}: none of its contigs, such as '{}', is in the genome, which has {}; use the same names "
                      "in both",
                      name(), *unknown_.begin(), genome_.some_names()));
    }
    if (!unknown_.empty())
      note(fmt::format("{}: skipped {} that the genome lacks", name(), count_of(std::ssize(unknown_), "contig")));
    choose_transcripts();
  }

 private:
  // The contig, the strand, GTF's gene and the transcript's id.
  using Key = std::tuple<size_t, Strand, std::string, std::string>;

  struct Draft {
    Transcript transcript;
    std::optional<int64_t> first_coding;  // in reading direction
  };

  [[nodiscard]] const std::string& name() const { return lines_.file().name; }

  std::optional<size_t> contig_named(std::string_view seqid) {
    if (seqid != last_seqid_) {
      last_seqid_ = seqid;
      last_contig_ = names_.find_index(last_seqid_);
      if (!last_contig_) last_contig_ = names_.find_index(percent_decoded(seqid));
      if (!last_contig_) unknown_.insert(last_seqid_);
    }
    return last_contig_;
  }

  [[nodiscard]] int64_t position_in(std::string_view text) const {
    const int64_t value = parse_integer(text).value_or(0);
    if (value < 1)
      lines_.fail(fmt::format("'{}' is not a position; GTF and GFF3 have plain whole numbers from 1", text));
    return value;
  }

  void add_row(std::string_view line) {
    if (line.find('\0') != std::string_view::npos)
      lines_.fail("expected GTF or GFF3 in ASCII or UTF-8, but it looks like " + lines_.file().format_description());
    const std::vector<std::string_view> columns = bed_columns(line);
    if (columns.size() < kGffColumns || line.find('\t') == std::string_view::npos)
      lines_.fail("a row of GTF or GFF3 has nine columns, separated by tabs; for BED, give --labels");
    const Range range{position_in(columns[kStart]) - 1, position_in(columns[kEnd])};
    const std::optional<size_t> contig = contig_named(columns[kSeqid]);
    if (!contig) return;
    contigs_[*contig].has_rows = has_placed_rows_ = true;

    const Attributes attributes(columns[kAttributes]);
    const std::string type = lower_case(columns[kType]);
    if (type == "cds" || type == "stop_codon" || type == "exon" || type.ends_with("utr"))
      return add_part(*contig, range, type, columns, attributes);
    if (lower_case(attributes["Is_circular"]) == "true") circular_.insert(*contig);
    if (const std::string parent = attributes["Parent"]; !parent.empty()) genes_of_ids_[attributes["ID"]] = parent;
  }

  void add_part(size_t contig, Range range, const std::string& type, const std::vector<std::string_view>& columns,
                const Attributes& attributes) {
    if (range.length() <= 0) lines_.fail(fmt::format("start {} is after end {}", range.start + 1, range.end));
    const int64_t length = genome_.contigs[contig].bases.size();
    if (range.end > length && !circular_.contains(contig))
      lines_.fail(past_contig_end(range.end, columns[kSeqid], length));
    const std::string_view sign = columns[kStrand], phase = columns[kPhase];
    if (sign == "." || sign == "?") return;
    if (sign != "+" && sign != "-") lines_.fail(fmt::format("'{}' is not a strand; write + or -", sign));
    if (type == "cds" && phase != "." && phase != "0" && phase != "1" && phase != "2")
      lines_.fail(fmt::format("'{}' is not a phase; write 0, 1, 2 or a dot", phase));
    const Strand strand = sign == "+" ? Strand::forward : Strand::reverse;

    const std::string parents = attributes["Parent"], gene = parents.empty() ? attributes["gene_id"] : "";
    std::string ids = parents;
    for (const std::string& other : {attributes["transcript_id"], attributes["ID"], gene}) {
      if (ids.empty()) ids = other;
    }
    if (ids.empty()) lines_.fail("it names no transcript; GTF needs transcript_id, and GFF3 Parent or ID");
    for (const std::string_view id : split_fields(ids, parents.empty() ? "" : ",")) {
      auto& [transcript, first_coding] = drafts_[{contig, strand, gene, std::string(id)}];
      transcript.strand = strand;
      transcript.exons.push_back(range);
      if (type == "cds" || type == "stop_codon") transcript.coding.push_back(range);
      const int64_t place = strand == Strand::forward ? range.start : -range.end;
      if (type != "cds" || (first_coding && *first_coding < place)) continue;
      first_coding = place;
      transcript.phase = phase == "." ? 0 : phase[0] - '0';
    }
  }

  void choose_transcripts() {
    std::map<std::tuple<size_t, Strand, std::string>, std::optional<Transcript>> genes;
    for (auto& [key, draft] : drafts_) {
      const auto& [contig, strand, gene_id, id] = key;
      Transcript& transcript = draft.transcript;
      transcript.exons = joined_ranges(transcript.exons);
      transcript.coding = joined_ranges(transcript.coding);
      const Bases& bases = genome_.contigs[contig].bases;
      if (!draft.first_coding || transcript.span().end > bases.size()) continue;
      const auto parent = genes_of_ids_.find(id);
      const std::string& own_name = gene_id.empty() ? id : gene_id;
      std::optional<Transcript>& best =
          genes[{contig, strand, parent != genes_of_ids_.end() ? parent->second : own_name}];
      if (check_frame(transcript, bases) && (!best || rank_of(transcript) > rank_of(*best)))
        best = std::move(transcript);
    }
    if (genes.empty()) throw Error(name() + ": it has no CDS rows on the genome's contigs, so no gene that codes");
    const int64_t broken = std::ranges::count_if(genes, [](const auto& gene) { return !gene.second; });
    if (4 * broken > std::ssize(genes)) {
      throw Error(
          fmt::format("{}: {} of its {} have a stop codon inside; is it of another assembly? Only the standard "
                      "genetic code is known",
                      name(), broken, count_of(std::ssize(genes), "gene")));
    }
    note(fmt::format("{}: {}{}", name(), count_of(std::ssize(genes) - broken, "coding gene"),
                     broken > 0 ? fmt::format(", and {} left out for a stop codon inside", broken) : ""));
    for (auto& [key, gene] : genes) {
      if (gene) contigs_[std::get<size_t>(key)].genes.push_back(std::move(*gene));
    }
  }

  LineReader lines_;
  const Genome& genome_;
  ContigNames names_;
  std::vector<AnnotatedContig>& contigs_;
  std::string last_seqid_;
  std::optional<size_t> last_contig_;
  bool has_placed_rows_ = false;
  std::set<std::string> unknown_;
  std::set<size_t> circular_;  // whose genes may run on past the end, and are then left out
  std::unordered_map<std::string, std::string> genes_of_ids_;
  std::map<Key, Draft> drafts_;
};

}  // namespace

std::vector<AnnotatedContig> read_annotation(const std::vector<std::string>& paths, const Genome& genome) {
  std::vector<AnnotatedContig> contigs(genome.contigs.size());
  for (const std::string& path : paths) AnnotationFile(path, genome, contigs).read();
  return contigs;
}

}  // namespace dnamamba::io
