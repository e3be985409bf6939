#include "io/sequence/artefacts.hpp"

#include "io/base/random.hpp"
#include "tests/support/bases.hpp"
#include "tests/support/files.hpp"

namespace dnamamba::test {
namespace {

constexpr const char* kTruSeq = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCACCGATGTATCTCGTATGCCGTCTTCTGCTTGAAAAAAAA";

std::string screen(const std::string& read) {
  const io::Screened screened = io::screen_read(bases_of(read));
  return screened.artefact.empty() ? read.substr(screened.kept.start, screened.kept.length())
                                   : std::string(screened.artefact);
}

std::string run_of(char letter, size_t length) { return std::string().append(length, letter); }

TEST(Artefacts, TheInsertIsKept) {
  const std::string insert = "TA" + random_dna(60, 1) + "ATTA";
  EXPECT_EQ(screen(insert + kTruSeq + run_of('G', 20)), insert);
  EXPECT_EQ(screen(insert + "CTGTCTCTTATACACATCT"), insert);
  EXPECT_EQ(screen(insert + "AGTTCGGAAGAGCACACGTCTGAACTCC"), insert);
  EXPECT_EQ(screen(insert + run_of('G', 30) + 'T' + run_of('G', 9)), insert);
  for (const char* end : {"TAT", "NNNNNN"}) EXPECT_EQ(screen(insert + run_of('G', 60) + end), insert);
  EXPECT_EQ(screen(random_dna(30, 3) + "AGCAATACGTAACTGAACGAAGTACATTAATGTACTTCGTTCAGTTACGTATTGCT" + insert), insert);
  EXPECT_EQ(screen(insert + run_of('G', 9)), insert + run_of('G', 9));
  EXPECT_EQ(screen("AATGTACTTCGTTCAGTTACGTATTGCT" + insert), insert);
}

TEST(Artefacts, AnNIsNoPartOfAnAdapter) {
  const std::string insert = "TA" + random_dna(60, 1) + "ATTA", barcode = random_dna(24, 2);
  EXPECT_EQ(screen(insert + "AGATCGGAAGAGCACA"), insert);
  const std::vector<std::string> reads{insert + "NGATCGGAAGAGCACA", insert + "AGATCGGAAGAGCACN",
                                       "GATCGGAAGAGCGTC" + insert, "NAGGTTAA" + barcode + "CAGCACCT" + insert,
                                       "GGTTAA" + barcode + "CAGCACCT" + insert};
  for (const std::string& read : reads) EXPECT_EQ(screen(read), read);
}

TEST(Artefacts, ATranscriptsTailIsCut) {
  const std::string insert = "CG" + random_dna(50, 1) + "TCTC";
  EXPECT_EQ(screen(insert + run_of('A', 30) + kTruSeq), insert);
  EXPECT_EQ(screen(run_of('T', 30) + insert), insert);
  EXPECT_EQ(screen(insert + run_of('A', 15)), insert + run_of('A', 15));
}

TEST(Artefacts, ConvertedAndRepeatedSequenceIsRecognised) {
  const auto kind_of = [](const std::string& dna) {
    return io::misleading_composition(bases_of(dna), {0, std::ssize(dna)});
  };
  for (int64_t seed = 0; seed < 200; ++seed) {
    std::string dna = random_dna(150 + 20 * seed, seed, 0.4), repeat;
    ASSERT_EQ(kind_of(dna), "");
    while (repeat.size() < dna.size()) repeat += dna.substr(0, 1 + seed % 7);
    ASSERT_EQ(kind_of(repeat), "low_complexity");
    ASSERT_EQ(kind_of(repeat + dna), "");
    for (size_t at = 0; at + 1 < dna.size(); ++at) dna[at] = dna[at] == 'C' && dna[at + 1] != 'G' ? 'T' : dna[at];
    ASSERT_EQ(kind_of(seed % 2 == 0 ? dna : reverse_complement(dna)), "bisulfite");
  }
}

TEST(Artefacts, AReadOfNothingElseIsNamed) {
  EXPECT_EQ(screen(kTruSeq + random_dna(60, 2)), "adapter");
  EXPECT_EQ(screen("ACGTAC" + std::string(kTruSeq)), "adapter");
  const std::string dimer = std::string(kTruSeq).substr(1) + random_dna(60, 2);
  EXPECT_EQ(screen(dimer), "adapter");
  EXPECT_EQ(screen(reverse_complement(dimer)), "adapter");
  EXPECT_EQ(screen("ACTTAGCAT" + run_of('G', 100)), "low_complexity");
  for (const char letter : {'A', 'C', 'G', 'T'}) {
    for (const size_t length : {50, 5000}) EXPECT_EQ(screen(run_of(letter, length) + "ACT"), "low_complexity");
  }
  for (const char* untouched : {"", "G", "NNNNNNNNNNNNNNNNNNNNNNNN"}) EXPECT_EQ(screen(untouched), untouched);
}

TEST(Artefacts, OrdinaryReadsStayWhole) {
  for (int64_t seed = 0; seed < 2000; ++seed) {
    const std::string read = random_dna(150, seed, 0.2 + 0.1 * static_cast<double>(seed % 4));
    ASSERT_EQ(screen(read), read);
  }
}

TEST(Artefacts, BothStrandsKeepTheSameBases) {
  for (int64_t seed = 0; seed < 500; ++seed) {
    io::Random random{seed};
    const std::vector<std::string> parts{random_dna(random.below(60), seed),
                                         kTruSeq,
                                         reverse_complement(kTruSeq),
                                         run_of('G', 15),
                                         run_of('C', 15),
                                         run_of('A', 25),
                                         run_of('T', 25),
                                         "N",
                                         random_dna(40, -seed)};
    std::string read;
    for (int i = 0; i < 3; ++i) read += parts[random.below(std::ssize(parts))];
    const io::Screened forward = io::screen_read(bases_of(read)),
                       reverse = io::screen_read(bases_of(reverse_complement(read)));
    ASSERT_EQ(forward.artefact, reverse.artefact) << read;
    ASSERT_EQ(forward.kept, (io::Range{std::ssize(read) - reverse.kept.end, std::ssize(read) - reverse.kept.start}))
        << read;
  }
}

TEST(Artefacts, NanoporesBarcodesAndMgisAdaptersAreCut) {
  const std::string insert = "TA" + random_dna(60, 1) + "ATTA", barcode = random_dna(24, 2);
  const std::string ligation = "CCTGTACTTCGTTCAGTTACGTATTGCT",
                    rapid = "GTTTTCGCATTTATCGTGAAACGCTTTCGCGTTTTTCGTGCGCCGCTTCA";
  const std::vector<std::string> starts{rapid,
                                        ligation + "GCTTGGGTGTTTAACC" + barcode + rapid,
                                        ligation + "AAGGTTAA" + barcode + "CAGCACCT",
                                        ligation + "AAGGTTAA" + barcode + "CAGTACCT",
                                        "AAGGTTAA" + barcode.substr(1) + "CAGCACCT",
                                        ligation + "GGTGCTG" + barcode + "TTAACCTTTCTGTTGGTGCTGATATTGC"};
  for (const std::string& start : starts) {
    EXPECT_EQ(screen(start + insert), insert) << start;
    EXPECT_EQ(screen(insert + reverse_complement(start)), insert) << start;
    EXPECT_EQ(screen(start), "adapter") << start;
  }
  for (const char* mgi : {"AAGTCGGAGGCCAAGCGGTCTTAGGAAGACAA", "AAGTCGGATCGTAGCCATGTCG"})
    EXPECT_EQ(screen(insert + mgi), insert);
}

}  // namespace
}  // namespace dnamamba::test
