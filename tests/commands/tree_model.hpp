#pragma once

#include "tests/commands/workspace.hpp"

namespace dnamamba::test {

// Trains `tree`, whose two AT-rich classes cannot be told apart, and writes reads of each kind.
class WithTreeModel : public Workspace {
 protected:
  void SetUp() override {
    Workspace::SetUp();
    write("twin.fa", ">twin\n" + random_dna(20000, 4, 0.2) + '\n');
    write("sheet.tsv", std::string("class\tfile\tparent\ttaxid\trank\n"
                                   "one\tat.fa\tAT-rich\t11\n"
                                   "twin\ttwin.fa\tAT-rich\t12\n"
                                   "AT-rich\t\t\t10\tgenus\n") +
                           kOddName + "\tgc.fa\n");
    succeed("dnamamba finetune --samples sheet.tsv --from-scratch --tokens 80k --lr 0.02 -o tree" + std::string(kTiny));
    write("reads.fq", at_ + gc_ + gap_);
  }

  [[nodiscard]] static std::string fastq(const std::string& header, const std::string& letters) {
    std::string qualities;
    for (size_t i = 0; i < letters.size(); ++i) qualities += static_cast<char>('#' + i % 40);
    return '@' + header + '\n' + letters + "\n+\n" + qualities + '\n';
  }

  [[nodiscard]] static std::string classify(const std::string& arguments) {
    return "dnamamba classify -m tree --precision fp32 " + arguments;
  }

  static constexpr const char* kOddName = "GC <b>&amp;";
  std::string at_letters_ = random_dna(100, 5, 0.15), gc_letters_ = "A" + random_dna(98, 6, 0.85) + "T";
  std::string at_ = fastq("at lane=1", at_letters_), gc_ = fastq("gc lane=2", gc_letters_), gap_ = fastq("gap", "NNNN");
};

}  // namespace dnamamba::test
