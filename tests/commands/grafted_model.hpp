#pragma once

#include "io/base/random.hpp"
#include "tests/commands/workspace.hpp"
#include "tests/support/taxdump.hpp"

namespace dnamamba::test {

// Two made-up sister species that share a gene, and a stand-in for a host, in `sheet.tsv` with its `taxdump`.
class WithTaxa : public Workspace {
 protected:
  void SetUp() override {
    const Taxdump dump;
    succeed("mkdir taxdump");
    write("taxdump/nodes.dmp", dump.nodes);
    write("taxdump/names.dmp", dump.names);
    write("primum.fa", ">p\n" + primum_ + shared_ + '\n');
    write("alterum.fa", ">a\n" + alterum_ + shared_ + '\n');
    write("host.fa", ">chr1\n" + host_ + '\n');
    write("sheet.tsv", "file\ttaxid\nprimum.fa\t90004\nalterum.fa\t90003\nhost.fa\t9606\n");
  }

  // As FASTA, named NAME.NUMBER, from either strand, and with a wrong base in every 200.
  static std::string reads_of(const std::string& genome, const std::string& name, int64_t count, int64_t length = 150) {
    std::string text;
    io::Random random{count, length};
    for (int64_t i = 0; i < count; ++i) {
      std::string read = genome.substr(random.below(std::ssize(genome) - length + 1), length);
      for (char& letter : read) letter = random.below(150) == 0 ? "ACGT"[random.below(4)] : letter;
      text += '>' + name + '.' + std::to_string(i) + '\n' + (random.coin() ? read : reverse_complement(read)) + '\n';
    }
    return text;
  }

  // How many rows have each label.
  [[nodiscard]] std::map<std::string, int> labels(const std::string& arguments) const {
    std::map<std::string, int> counts;
    for (const Row& row : parse_table(succeed("dnamamba classify " + arguments))) ++counts[row.at("label")];
    return counts;
  }

  static constexpr const char* kGraft = "dnamamba finetune --samples sheet.tsv --taxonomy taxdump ";
  static constexpr const char *kPrimum = "Exemplum primum", *kAlterum = "Exemplum <b>alterum";
  std::string primum_ = random_dna(40000, 1, 0.4), alterum_ = random_dna(40000, 2, 0.4),
              shared_ = random_dna(3000, 3, 0.4), host_ = random_dna(40000, 4, 0.4);
};

// With those grafted on the bundled model, as `own`.
class WithGraftedModel : public WithTaxa {
 protected:
  void SetUp() override {
    WithTaxa::SetUp();
    succeed(kGraft + std::string("-o own"));
  }
};

}  // namespace dnamamba::test
