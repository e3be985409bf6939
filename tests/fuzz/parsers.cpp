// libFuzzer's entry to the parsers that we wrote. DNAMAMBA_PARSER names one, and scripts/fuzz.sh runs them all.
// Any input may be refused with an Error. Any other exception, and any broken `require`, is a finding.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <list>
#include <map>
#include <utility>

#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "io/base/signals.hpp"
#include "io/formats/alignment_reference.hpp"
#include "io/formats/annotation_reader.hpp"
#include "io/formats/safetensors.hpp"
#include "io/formats/sheet.hpp"
#include "io/formats/table_reader.hpp"
#include "io/formats/taxdump.hpp"
#include "io/sources/genome_loader.hpp"
#include "io/sources/sequence_files.hpp"
#include "models/format/card.hpp"
#include "models/format/published.hpp"
#include "models/index_file.hpp"
#include "tests/support/open_card.hpp"

namespace dnamamba::test {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes) : descriptor_(memfd_create("input", 0)) {
    require(write(descriptor_, bytes.data(), bytes.size()) == std::ssize(bytes));
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  [[nodiscard]] std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

 private:
  int descriptor_;
};

template <class Parse>
bool accepts(const Parse& parse) {
  try {
    parse();
    return true;
  } catch (const Error&) {
    return false;
  }
}

const std::string& reference_path() {
  static const MemoryFile file(">1\nACGTNNACGTACGTTTGACCA\n>chr2\nGATTACA\n");
  static const std::string path = file.path();
  return path;
}

void check_bases(const io::Bases& bases) {
  const io::Range whole{0, bases.size()};
  const std::string letters = bases.letters(whole, io::Strand::reverse);
  require(letters.find_first_not_of("ACGTN") == std::string::npos);
  require(bases.known_bases(whole) + std::ranges::count(letters, 'N') == bases.size());
}

void parse_sequences(std::string_view bytes) {
  // htslib parses these.
  if (bytes.starts_with("CRAM") || bytes.starts_with("BAM")) return;
  const MemoryFile file(bytes);
  io::SequenceFiles files({}, bytes.size() % 2 == 0 ? io::Originals::kept : io::Originals::dropped);
  const auto reader = files.open(file.path());
  while (const auto record = reader->next()) check_bases(record->bases);
}

// Every input is given the magic number, in one byte order or the other.
void parse_two_bit(std::string_view bytes) {
  if (!bytes.empty())
    parse_sequences((bytes[0] == 'B' ? "\x1a\x41\x27\x43" : "\x43\x27\x41\x1a") + std::string(bytes.substr(1)));
}

void parse_bed(std::string_view bytes) {
  static const io::Genome genome = io::load_genome({reference_path()});
  for (const io::BedRow& row : io::read_bed_rows(MemoryFile(bytes).path(), genome)) {
    const auto [start, end] = row.interval.range;
    require(0 <= start && start < end && end <= genome.bases(row.interval).size());
  }
}

void parse_annotation(std::string_view bytes) {
  static const io::Genome genome = io::load_genome({reference_path()});
  const std::vector<io::AnnotatedContig> contigs = io::read_annotation({MemoryFile(bytes).path()}, genome);
  for (size_t i = 0; i < contigs.size(); ++i) {
    for (const io::Transcript& gene : contigs[i].genes)
      require(gene.span().start >= 0 && gene.span().end <= genome.contigs[i].bases.size() && gene.coding_length() >= 3);
  }
}

void parse_table(std::string_view bytes) {
  static io::AlignmentReference reference(reference_path());
  const MemoryFile file(bytes);
  accepts([&] { require(!io::Sheet(file.path(), {"class", "file"}, {"parent"}).rows().empty()); });
  io::TableReader table(std::make_unique<io::LineReader>(io::InputFile(file.path())), &reference);
  while (const auto row = table.next_row()) {
    check_bases(row->record.bases);
    require(row->labels.size() == table.label_columns().size());
  }
}

// Its three files, with a form feed between them.
void parse_taxdump(std::string_view bytes) {
  static const io::TemporaryPath folder(io::make_temporary_folder());
  std::list<MemoryFile> files;
  std::list<io::TemporaryPath> links;
  for (const char* name : {"nodes.dmp", "names.dmp", "merged.dmp"}) {
    const std::string_view part = bytes.substr(0, bytes.find('\f'));
    bytes.remove_prefix(std::min(bytes.size(), part.size() + 1));
    std::filesystem::create_symlink(files.emplace_back(part).path(), links.emplace_back(folder.path() / name).path());
  }
  for (const auto& [taxid, lineage] : io::read_lineages(folder.path(), {1, 2, 3, 4, 5, 9})) {
    require(!lineage.empty());
    for (const io::Taxon& taxon : lineage) require(!taxon.name.empty());
  }
}

// The checksum is skipped, as it covers only some entries of a large index. Each entry is then looked up.
void parse_index(std::string_view bytes) {
  static const models::Card card = open_card();
  static const io::Taxonomy taxonomy = card.taxonomy();
  const io::KmerIndex index = models::load_index(MemoryFile(bytes).path(), card);
  std::vector<io::Kmer> kmers;
  for (const uint64_t entry : index.tables[0].entries()) kmers.push_back({entry << 32U | entry});
  index.look_up(kmers, taxonomy);
  for (const io::Kmer& kmer : kmers) require(!kmer.is_hit() || std::cmp_less(kmer.taxon, taxonomy.size()));
}

void parse_safetensors(std::string_view bytes) {
  const io::SafetensorsFile file(MemoryFile(bytes).path());
  for (const auto& [name, array] : file.arrays()) require(bytes.find(array.bytes) != std::string_view::npos);
}

// As a card, and as a config.json. What is accepted must be written so that it reads back the same.
void parse_model_json(std::string_view bytes) {
  const io::Json json = io::parse_json(bytes, "input");
  io::Json written;
  if (accepts([&] { written = models::Card::from_json(json, "input").to_json(); }))
    require(accepts([&] { require(models::Card::from_json(written, "input").to_json() == written); }));
  written = models::Dialect(json, "input/config.json").config().to_json();
  require(accepts([&] { require(models::Config::from_json(written, "input").to_json() == written); }));
}

}  // namespace

void fuzz(std::string_view bytes) {
  static const auto parse =
      std::map<std::string, void (*)(std::string_view)>{
          {"sequences", parse_sequences},   {"2bit", parse_two_bit},    {"bed", parse_bed},
          {"annotation", parse_annotation}, {"table", parse_table},     {"safetensors", parse_safetensors},
          {"model-json", parse_model_json}, {"taxdump", parse_taxdump}, {"index", parse_index}}
          .at(std::getenv("DNAMAMBA_PARSER"));
  accepts([&] { parse(bytes); });
}

}  // namespace dnamamba::test

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  dnamamba::test::fuzz({data, size});
  return 0;
}
