#include "io/formats/taxdump.hpp"
#include "tests/support/files.hpp"
#include "tests/support/taxdump.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;

std::string text_of(const io::Lineage& lineage) {
  std::string text;
  for (const io::Taxon& taxon : lineage)
    text += (text.empty() ? "" : "; ") + taxon.name + ' ' + std::to_string(taxon.taxid);
  return text;
}

class Lineages : public InFolder {
 protected:
  void SetUp() override {
    write("nodes.dmp", dump_.nodes);
    write("names.dmp", dump_.names);
    write("merged.dmp", dump_.merged);
  }

  [[nodiscard]] std::string of(int64_t taxid, int64_t beside = 2) const {
    return text_of(io::read_lineages(path(""), {taxid, beside})[taxid]);
  }

  Taxdump dump_;
};

TEST_F(Lineages, KeepTheMainRanksAndFoldStrains) {
  for (const int64_t taxid : {90002, 90004, 90099})
    EXPECT_EQ(of(taxid), "Bacteria 2; Bacillota 1239; Exemplum 90001; Exemplum primum 90002");
  EXPECT_EQ(of(12345), "");
}

TEST_F(Lineages, AVirusStaysItselfUnlessItsSpeciesHasAGenome) {
  EXPECT_EQ(of(90006), "Viruses 10239; Wide virus 90005; Wide virus 2 90006");
  EXPECT_EQ(of(90006, 90005), "Viruses 10239; Wide virus 90005");
}

TEST_F(Lineages, ATaxonMayHaveAThousandAncestors) {
  std::string nodes = "1|1|no rank|\n";
  for (int taxid = 2; taxid <= 1002; ++taxid)
    nodes += std::to_string(taxid) + '|' + std::to_string(taxid - 1) + "|clade|\n";
  write("nodes.dmp", nodes);
  write("names.dmp", "1001|deep||scientific name|\n");
  EXPECT_EQ(of(1001, 1001), "deep 1001");
  EXPECT_THAT(error_of([&] { std::ignore = of(1002); }), HasSubstr("within 1000 steps"));
}

TEST_F(Lineages, ADamagedDumpIsNamed) {
  for (const auto& [nodes, message] :
       {std::pair{"5\t|\t6\t|\tgenus\t|\n6\t|\t5\t|\tfamily\t|\n", "do not lead to the root"},
        {"5\t|\tsix\t|\tgenus\t|\n", "'six' is not a taxid"},
        {"5,1,genus\n", "between bars"},
        {"5\t|\t1\t|\tgenus\t|\n", "no scientific name for taxid 5"}}) {
    write("nodes.dmp", nodes);
    EXPECT_THAT(error_of([&] { std::ignore = of(5); }), HasSubstr(message));
  }
  EXPECT_THAT(error_of([&] { io::read_lineages(path("nodes.dmp"), {5}); }), HasSubstr("unpack NCBI's taxdump"));
}

TEST_F(Lineages, ComeFromGtdbAndFromNames) {
  EXPECT_EQ(text_of(io::parse_gtdb_lineage("d__Bacteria; p__Bacillota_A;g__UBA1;s__")),
            "Bacteria 0; Bacillota_A 0; UBA1 0");
  EXPECT_EQ(text_of(io::parse_gtdb_lineage("s__Vibrio\u00a0 cholerae")), "Vibrio cholerae 0");
  for (const char* text : {"Bacteria;Bacillota", "p__Bacillota;d__Bacteria"})
    EXPECT_THAT(error_of([&] { io::parse_gtdb_lineage(text); }), HasSubstr("as GTDB writes them"));
  EXPECT_EQ(text_of(io::lineage_from_name("Escherichia coli O157:H7", 83334)), "Escherichia 0; Escherichia coli 0");
  EXPECT_EQ(text_of(io::lineage_from_name("Bacillus sp. X1", 7)), "Bacillus 0; Bacillus sp. X1 7");
  EXPECT_EQ(text_of(io::lineage_from_name("Escherichia phage T4", 8)), "Escherichia phage T4 8");
}

TEST_F(Lineages, CommonNamesFindTheirTaxa) {
  const io::Taxonomy taxonomy({"Homo sapiens", "Mus musculus", "mouse"},
                              {{"Homo sapiens", "", 9606}, {"Mus musculus", "", 10090}});
  EXPECT_EQ(taxonomy.find("Human"), 1);
  EXPECT_EQ(taxonomy.find("mouse"), 3);
  EXPECT_EQ(taxonomy.find("yeast"), std::nullopt);
  EXPECT_EQ(taxonomy.find(""), std::nullopt);
}

}  // namespace
}  // namespace dnamamba::test
