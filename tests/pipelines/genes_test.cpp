// Labels, the decoder and variants' effects, with a perfect model's values or random ones in place of a model's.
#include "tests/support/genes.hpp"

#include <numeric>

#include "pipelines/datasets/labelled_windows.hpp"
#include "pipelines/genes/gene_finder.hpp"
#include "pipelines/genes/variant_effect.hpp"
#include "pipelines/metrics/score_histogram.hpp"

namespace dnamamba::test {
namespace {

using io::Strand;
using namespace std::string_literals;

constexpr int64_t kWidth = int64_t{2} * models::kGeneColumns;

class Genes : public InFolder {
 protected:
  void SetUp() override { labels_ = pipelines::read_base_labels({{write("genes.gtf", planted_.gtf())}}, genome_); }

  [[nodiscard]] std::vector<float> perfect_values(io::Range range, Strand strand = Strand::forward) const {
    std::vector<float> weighted(range.length() * (kWidth + 1)), values;
    labels_->write({0, range}, strand, 1, weighted.data());
    for (auto row = weighted.begin(); row != weighted.end(); row += kWidth + 1)
      values.insert(values.end(), row, row + kWidth);
    return values;
  }

  // In the order that they are given.
  [[nodiscard]] std::vector<io::Transcript> decode(io::Range whole, std::vector<float> values, int64_t at_once) const {
    pipelines::GeneFinder finder({});
    const pipelines::Query query{.mates = {{&genome_.contigs[0].bases, whole}}, .whole = whole};
    std::vector<io::Transcript> genes;
    for (int64_t start = whole.start; start < whole.end; start += at_once) {
      const io::Range range{start, std::min(whole.end, start + at_once)};
      const std::span<float> rows = std::span(values).subspan((start - whole.start) * kWidth, range.length() * kWidth);
      for (const auto& [gene, score] : finder.add({query, range, rows})) genes.push_back(gene);
    }
    return genes;
  }

  // Of an edit that the model takes no notice of, unless `alter` says otherwise.
  [[nodiscard]] pipelines::VariantEffect effect_of(io::Range site, const std::string& letters,
                                                   const std::function<void(std::vector<float>&)>& alter = {}) const {
    static const std::vector<float> before = perfect_values(all_);
    std::vector<float> after(before.begin(), before.begin() + site.start * kWidth);
    for (int64_t i = 0; i < std::ssize(letters); ++i) {
      const auto row = before.begin() + std::min(site.start + i, site.end) * kWidth;
      after.insert(after.end(), row, row + kWidth);
    }
    after.insert(after.end(), before.begin() + site.end * kWidth, before.end());
    if (alter) alter(after);
    const std::string alt = std::string(planted_.letters).replace(site.start, site.length(), letters);
    return pipelines::largest_effect({planted_.letters, before}, {alt, after});
  }

  PlantedGenes planted_{60, 2};
  io::Genome genome_ = planted_.genome();
  io::Range all_{0, std::ssize(planted_.letters)};
  std::unique_ptr<pipelines::BaseLabels> labels_;
};

TEST_F(Genes, LabelsMarkEachSiteOnItsOwnStrand) {
  for (const Strand strand : {Strand::forward, Strand::reverse}) {
    const std::vector<float> values = perfect_values(all_, strand);
    const std::string letters = genome_.contigs[0].bases.letters(all_, strand);
    std::string proteins;
    int64_t starts = 0;
    for (int64_t at = 0; at < all_.end; ++at) {
      const float* row = &values[at * kWidth];
      ASSERT_EQ(std::accumulate(row, row + kWidth, 0.F), 4);
      const auto word = [&](int column, int64_t first, size_t length, const char* otherwise) {
        return row[column] == 1 ? letters.substr(at + first, length) : otherwise;
      };
      ASSERT_THAT(word(models::kDonor, 0, 2, "GT"), testing::AnyOf("GT", "GC"));
      ASSERT_EQ(word(models::kAcceptor, -1, 2, "AG"), "AG");
      ASSERT_EQ(word(models::kStart, -1, 3, "ATG"), "ATG");
      ASSERT_TRUE(io::is_stop_codon(word(models::kStop, -1, 3, "TAA")));
      starts += row[models::kStart] == 1 ? 1 : 0;
      if (row[models::kCodon + proteins.size() % 3] == 1) proteins += letters[at];
    }
    int64_t coding = 0;
    for (const io::Transcript& gene : planted_.genes) coding += gene.strand == strand ? gene.coding_length() : 0;
    EXPECT_EQ(proteins.size(), coding);
    EXPECT_EQ(starts, std::ranges::count(planted_.genes, strand, &io::Transcript::strand));
  }
}

TEST_F(Genes, PerfectValuesDecodeToTheAnnotationInRunsOfAnyLength) {
  for (const int64_t at_once : {int64_t{1}, int64_t{1000}, all_.end})
    EXPECT_EQ(described(decode(all_, perfect_values(all_), at_once)), described(planted_.genes)) << at_once;
}

TEST_F(Genes, AGeneThatIsCutOffKeepsItsFrame) {
  io::Random random{3};
  for (const io::Transcript& gene : planted_.genes) {
    // Both ends lose some coding bases.
    const int64_t lost = 20 + random.below(20), length = gene.coding_length();
    const int64_t five = gene.coding_position(lost), three = gene.coding_position(length - 30);
    const io::Range range{std::min(five, three), std::max(five, three) + 1};
    io::Transcript wanted{.strand = gene.strand, .phase = (3 - lost % 3) % 3};
    for (const io::Range& part : gene.coding) {
      if (io::overlap(part, range).length() > 0)
        wanted.exons.push_back(wanted.coding.emplace_back(io::overlap(part, range)));
    }
    const std::vector<io::Transcript> found = decode(range, perfect_values(range), 50);
    EXPECT_EQ(described(found), described({wanted}));
  }
}

TEST_F(Genes, AnyValuesGiveLegalGenesInOrder) {
  planted_.letters.replace(5000, 40, std::string(40, 'N'));
  genome_ = planted_.genome();
  io::Random random{4};
  std::vector<float> values(all_.end * kWidth);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<float>(random.uniform() * (i % models::kGeneColumns < models::kCodon ? 0.1 : 1));
  const std::vector<io::Transcript> genes = decode(all_, values, 777);
  ASSERT_GT(genes.size(), 20);
  EXPECT_EQ(described(genes), described(decode(all_, values, all_.end)));
  EXPECT_TRUE(std::ranges::is_sorted(genes, {}, [](const io::Transcript& gene) { return gene.span().start; }));
  const io::Bases& contig = genome_.contigs[0].bases;
  for (const io::Transcript& gene : genes) {
    io::Transcript checked = gene;
    ASSERT_TRUE(io::check_frame(checked, contig)) << described({gene})[0];
    EXPECT_TRUE((checked.has_start || !gene.has_start) && (checked.has_stop || !gene.has_stop)) << described({gene})[0];
    for (const io::Range& part : gene.coding) EXPECT_EQ(contig.known_bases(part), part.length());
    for (const io::Range& intron : gene.introns())
      EXPECT_THAT(contig.letters(intron, gene.strand), testing::MatchesRegex("G[TC].{16,}AG"));
  }
}

TEST_F(Genes, StopsAndFrameshiftsAreReadOffTheSequence) {
  int checked = 0;
  for (const io::Transcript& gene : planted_.genes) {
    const int64_t first = std::min(gene.coding_position(60), gene.coding_position(62));
    if (std::abs(gene.coding_position(45) - gene.coding_position(80)) != 35) continue;
    ++checked;
    const auto on_strand = [&](const std::string& dna) {
      return gene.strand == Strand::forward ? dna : reverse_complement(dna);
    };
    const pipelines::VariantEffect nonsense = effect_of({first, first + 3}, on_strand("TGA"));
    EXPECT_EQ(std::tuple(nonsense.size, nonsense.change, nonsense.position, nonsense.strand),
              std::tuple(1.F, "stop_gained", first, gene.strand));
    EXPECT_EQ(effect_of({first, first}, on_strand("CCCTAA")).change, "stop_gained");
    const char own = io::amino_acid(planted_.letters.substr(first, 3), gene.strand);
    for (const char* codon : {"CTG", "TTA", "AGC", "TCT", "CGT", "AGA", "GCC"}) {
      const pipelines::VariantEffect effect = effect_of({first, first + 3}, on_strand(codon));
      const bool is_silent = io::amino_acid(codon) == own;
      EXPECT_EQ(effect.size, is_silent ? 0 : pipelines::kInFrameEffect);
      EXPECT_EQ(effect.change, is_silent ? "" : "missense");
    }
    for (const pipelines::VariantEffect& effect : {effect_of({first, first + 3}, ""), effect_of({first, first}, "CCC")})
      EXPECT_EQ(std::pair(effect.size, std::string(effect.change)),
                std::pair(pipelines::kInFrameEffect, "inframe_indel"s));
    EXPECT_EQ(effect_of({first, first + 1}, "").change, "frameshift");
    EXPECT_EQ(effect_of({first, first}, "CC").change, "frameshift");
    const int64_t stop =
        std::min(gene.coding_position(gene.coding_length() - 1), gene.coding_position(gene.coding_length() - 3));
    for (const char* kept : {"TAA", "TGA"}) EXPECT_EQ(effect_of({stop, stop + 3}, on_strand(kept)).size, 0);
  }
  EXPECT_GT(checked, 20);
}

TEST_F(Genes, SitesAreComparedAcrossAnIndel) {
  const io::Transcript& gene = *std::ranges::find_if(planted_.genes, [](const io::Transcript& each) {
    return each.strand == Strand::forward && each.exons.size() > 1;
  });
  const io::Range intron = gene.introns()[0];
  EXPECT_EQ(effect_of({intron.start + 9, intron.start + 14}, "").size, 0);
  EXPECT_EQ(effect_of({intron.start + 9, intron.start + 9}, "ACCA").size, 0);
  const pipelines::VariantEffect lost = effect_of({intron.start - 3, intron.start + 6}, "");
  EXPECT_EQ(std::tuple(lost.size, lost.change, lost.position), std::tuple(1.F, "donor_lost", intron.start));
  const pipelines::VariantEffect gained =
      effect_of({intron.start + 9, intron.start + 11}, "", [&](std::vector<float>& values) {
        values[(intron.start + 20) * kWidth + models::kGeneColumns + models::kAcceptor] = 0.25;
      });
  EXPECT_EQ(std::tuple(gained.change, gained.position, gained.strand),
            std::tuple("acceptor_gained", intron.start + 22, Strand::reverse));
  // Odds of 1 to 3 count as 10 to 3.
  EXPECT_FLOAT_EQ(gained.size, 10.F / 13);
}

TEST(GeneticCode, TranslatesEitherStrand) {
  const std::string dna = "ATGTGGTTTCTAATAGTCAGTCCGACAGCTTACCATCAAAACAAGGATGAATGCAGGGGATAG";
  std::string protein;
  for (size_t at = 0; at < dna.size(); at += 3) {
    protein += io::amino_acid(dna.substr(at, 3));
    EXPECT_EQ(io::amino_acid(reverse_complement(dna.substr(at, 3)), Strand::reverse), protein.back());
  }
  EXPECT_EQ(protein, "MWFLIVSPTAYHQNKDECRG*");
  EXPECT_EQ(io::amino_acid("ANG"), 'X');
}

TEST_F(Genes, WeightsUndoThePlacingOfWindowsOverRareLabels) {
  const auto rare = pipelines::read_base_labels({.intervals = write("rare.bed", "chr1\t9000\t9100\n")}, genome_);
  const double share = 100 / static_cast<double>(all_.end);
  EXPECT_NEAR(pipelines::LabelledWindows(*rare, {{0, all_}}).moments()[0].mean, share, share / 6);
}

TEST(OverlappingWindows, GiveEachBaseOnceAndFadeFromOneToTheNext) {
  const io::Bases bases = io::packed(random_dna(3000, 1));
  io::Random random{5};
  for (int trial = 0; trial < 200; ++trial) {
    const io::Range whole{7, 7 + random.below(2900)};
    const int64_t length = 1 + random.below(400);
    const pipelines::QuerySource windows = pipelines::overlapping_windows(
        [&, is_given = false]() mutable {
          return std::exchange(is_given, true) ? std::nullopt : std::optional(pipelines::Query{{{&bases, whole}}});
        },
        length);
    pipelines::Stitcher stitcher(length, 2);
    std::vector<float> joined;
    float number = 0;
    for (; const auto window = windows(); ++number) {
      const io::Range range = window->mates[0].range;
      ASSERT_LE(range.length(), length);
      pipelines::Result result{*window};
      for (int64_t at = range.start; at < range.end; ++at)
        result.bins.insert(result.bins.end(), {static_cast<float>(at), number});
      std::ranges::copy(stitcher.add(result).rows, std::back_inserter(joined));
    }
    ASSERT_EQ(joined.size(), 2 * whole.length());
    for (int64_t i = 0; i < whole.length(); ++i) {
      ASSERT_EQ(joined[2 * i], whole.start + i);
      ASSERT_LE(joined[2 * i + 1] - (i > 0 ? joined[2 * i - 1] : 0),
                1.01 / static_cast<double>(std::max<int64_t>(1, length / 4)));
    }
  }
}

TEST(ScoreHistogram, AgreesWithSortingEveryCase) {
  io::Random random{6};
  std::vector<std::pair<float, bool>> cases;
  pipelines::ScoreHistogram histogram;
  for (int i = 0; i < 20000; ++i) {
    const auto probability = static_cast<float>(std::pow(random.uniform(), 8));
    histogram.add(probability, cases.emplace_back(probability, random.uniform() < probability).second);
  }
  std::ranges::sort(cases, std::greater());
  const auto trues = static_cast<double>(histogram.trues());
  double hits = 0, rank = 0, top_k = 0, precisions = 0, f1 = 0;
  for (const auto& [probability, is_true] : cases) {
    hits += is_true ? 1 : 0;
    if (++rank == trues) top_k = hits / trues;
    if (is_true) precisions += hits / rank;
    if (probability >= 0.5) f1 = 2 * hits / (rank + trues);
  }
  EXPECT_EQ(hits, trues);
  EXPECT_NEAR(histogram.top_k_accuracy(), top_k, 1e-3);
  EXPECT_NEAR(histogram.average_precision(), precisions / trues, 1e-3);
  EXPECT_DOUBLE_EQ(histogram.f1(), f1);
}

}  // namespace
}  // namespace dnamamba::test
