#include <regex>

#include "io/formats/annotation_reader.hpp"
#include "io/formats/gff_writer.hpp"
#include "tests/support/genes.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;

class Annotations : public InFolder {
 protected:
  [[nodiscard]] std::vector<std::string> genes_in(const std::string& text, const io::Genome& genome) const {
    return described(io::read_annotation({write("genes", text)}, genome)[0].genes);
  }
  [[nodiscard]] std::vector<std::string> genes_in(const std::string& text) const {
    return genes_in(text, planted_.genome());
  }

  [[nodiscard]] std::string fault_in(const std::string& text) const {
    return error_of([&] { std::ignore = genes_in(text); });
  }

  PlantedGenes planted_{30, 1};
};

TEST_F(Annotations, EveryDialectGivesTheSameGenes) {
  const std::vector<std::string> wanted = described(planted_.genes);
  EXPECT_EQ(genes_in(planted_.gtf()), wanted);
  EXPECT_EQ(genes_in(planted_.gff3()), wanted);
  // As a spreadsheet on Windows saves it.
  const std::string doubled = std::regex_replace(planted_.gtf(), std::regex("\""), "\"\"");
  EXPECT_EQ(genes_in("\xef\xbb\xbf" + std::regex_replace(doubled, std::regex("\t(gene_id.*)\n"), "\t\"$1\"\t\t\r\n")),
            wanted);
}

TEST_F(Annotations, OurOwnGff3ReadsBackWithItsPhases) {
  std::vector<io::Transcript> genes = planted_.genes;
  for (size_t i = 0; i < genes.size(); ++i) {
    io::Transcript& gene = genes[i];
    const auto cut = static_cast<int64_t>(i % 3);
    gene.strand == io::Strand::forward ? gene.coding.front().start += cut : gene.coding.back().end -= cut;
    gene = {gene.strand, gene.coding, gene.coding, (3 - cut) % 3, cut == 0, true};
  }
  io::GffWriter writer(path("out.gff3"), {});
  writer.begin_contig("#odd name%", std::ssize(planted_.letters));
  for (const io::Transcript& gene : genes) writer.write(gene, 1);
  writer.commit();
  io::Genome genome = planted_.genome();
  genome.contigs[0].name = "#odd name%";
  EXPECT_EQ(genes_in(read("out.gff3"), genome), described(genes));
  EXPECT_THAT(read("out.gff3"), HasSubstr(";partial=true;"));
}

TEST_F(Annotations, AStopCodonIsFoundAcrossAnIntron) {
  const io::Genome genome{{"g.fa"}, {{"c", io::packed("ATGAAATGTCCCCAGAACC")}}};
  EXPECT_THAT(genes_in("c\t.\texon\t1\t7\t.\t+\t.\tParent=t\nc\t.\texon\t16\t19\t.\t+\t.\tParent=t\n"
                       "c\t.\tCDS\t1\t6\t.\t+\t0\tParent=t\n",
                       genome),
              testing::ElementsAre("+0 start stop 0-7 15-17"));
}

TEST_F(Annotations, FaultsAreNamed) {
  EXPECT_THAT(fault_in("chr1\t10\t20\tpeak\n"), HasSubstr("line 1: a row of GTF or GFF3 has nine columns"));
  EXPECT_THAT(fault_in("1\t.\tCDS\t1.2E+02\t200\t.\t+\t0\tID=a\n"), HasSubstr("'1.2E+02' is not a position"));
  EXPECT_THAT(fault_in("1\t.\tCDS\t0\t9\t.\t+\t0\tID=a\n"), HasSubstr("'0' is not a position"));
  EXPECT_THAT(fault_in("1\t.\tCDS\t9\t2\t.\t+\t0\tID=a\n"), HasSubstr("start 9 is after end 2"));
  EXPECT_THAT(fault_in("1\t.\tCDS\t1\t9999999\t.\t+\t0\tID=a\n"), HasSubstr("is it another assembly?"));
  EXPECT_THAT(fault_in("1\t.\tCDS\t1\t9\t.\t#NAME?\t0\tID=a\n"), HasSubstr("'#NAME?' is not a strand"));
  EXPECT_THAT(fault_in("1\t.\tCDS\t1\t9\t.\t+\t3\tID=a\n"), HasSubstr("'3' is not a phase"));
  EXPECT_THAT(fault_in("1\t.\tCDS\t1\t9\t.\t+\t0\t.\n"), HasSubstr("it names no transcript"));
  EXPECT_THAT(fault_in("1\t.\texon\t1\t9\t.\t+\t.\tParent=a\n"), HasSubstr("it has no CDS rows"));
  EXPECT_THAT(fault_in("X\t.\tCDS\t1\t9\t.\t+\t0\tID=a\n"), HasSubstr("none of its contigs, such as 'X'"));
  const std::string of_other_assembly = planted_.gtf();
  planted_.letters.insert(0, "A");
  EXPECT_THAT(fault_in(of_other_assembly), HasSubstr("have a stop codon inside; is it of another assembly?"));
}

}  // namespace
}  // namespace dnamamba::test
