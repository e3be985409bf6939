#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

using Installation = Workspace;

TEST_F(Installation, MovedElsewhereItServesUsersAndPrograms) {
  succeed(
      "cmake --install \"$(dirname \"$(command -v dnamamba)\")/..\" --prefix first; mv first 'moved here'; chmod a+rx "
      ".");
  EXPECT_EQ(parse_table(succeed(project_file("scripts/check-installation.sh").string() + " 'moved here'")).size(), 200);

  const std::string dna = random_dna(300, 1);
  write("one.fa", ">one\n" + dna + '\n');
  succeed(
      "cmake -S moved*/share/doc/dnamamba/examples/library -B use -DCMAKE_PREFIX_PATH=\"$PWD/moved here\"; cmake "
      "--build use");
  expect_same_table(
      succeed("use/embed " + dna),
      succeed(
          "dnamamba embed one.fa | tail -1 | cut -f4- | sed 's/\\tNA$//'; dnamamba score one.fa | tail -1 | cut -f4"),
      1e-4);
  EXPECT_THAT(succeed("use/embed NNN"), testing::StartsWith("nan\tnan"));
  expect_refusal("use/embed AC7", 1, "sequence 1, character 3");
}

TEST_F(Installation, HelpStartsWithTheEverydayOptions) {
  for (const std::string command :
       {"classify", "annotate", "score", "embed", "explain", "generate", "finetune", "pretrain", "evaluate"}) {
    EXPECT_EQ(succeed("dnamamba " + command + " --help | grep -E '^[A-Z].*:$' | sed -n 2p"), "Everyday options:\n")
        << command;
  }
}

// To mend it: dnamamba manual --markdown > docs/options.md
TEST_F(Installation, TheOptionReferenceIsTheProgramsOwn) {
  succeed("dnamamba manual --markdown | diff - " + project_file("docs/options.md").string() + " >&2");
}

TEST_F(Installation, TheManPageAndCompletionKnowEveryOption) {
  const Run page = shell("dnamamba manual | groff -man -Tascii -P-cbou -ww");
  EXPECT_EQ(page.err, "");
  EXPECT_THAT(page.out, testing::AllOf(testing::HasSubstr("DNAMAMBA CLASSIFY"), testing::HasSubstr("--shard I/N")));
  EXPECT_EQ(succeed(R"sh(source <(dnamamba manual --completion)
    offer() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _dnamamba; echo "${COMPREPLY[*]}"; }
    offer dnamamba p; offer dnamamba classify --reads; offer dnamamba classify reads)sh"),
            "pretrain pipeline\n--reads-out --reads-out2\n\n");
}

}  // namespace
}  // namespace dnamamba::test
