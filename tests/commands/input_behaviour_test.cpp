// Sequence files and BED as users have them, through the real program. Many of the cases are traps in htslib 1.16.
#include <fmt/format.h>

#include "io/base/text.hpp"
#include "tests/commands/workspace.hpp"
#include "tests/support/two_bit.hpp"

namespace dnamamba::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// A likelihood on one strand tells apart any two sequences, and a sequence from its reverse complement.
constexpr const char* kScore = "dnamamba score --strand forward --precision fp32 ";

class InputBehaviour : public InFolder {
 protected:
  void SetUp() override {
    const std::string one = random_dna(200, 1), two = random_dna(100, 2), a = one.substr(0, 24), b = two.substr(10, 24);
    write("ref.fa", fmt::format(">one\n{}\n>two\n{}\n", one, two));
    write("in.fa", fmt::format(">a/1\n{}\n>b\n{}\n", a, reverse_complement(b)));
    write("in.fq", fmt::format("@a/1\n{0}\n+\n{2}\n@b\n{1}\n+\n{2}\n", a, reverse_complement(b), std::string(24, '@')));
    write("in.sam", fmt::format("@SQ\tSN:one\tLN:200\n@SQ\tSN:two\tLN:100\n"
                                "a/1\t1536\tone\t1\t30\t24M\t*\t0\t0\t{0}\t*\n"
                                "a/1\t256\tone\t1\t30\t24M\t*\t0\t0\t{0}\t*\n"
                                "b\t16\ttwo\t11\t30\t5H24M\t*\t0\t0\t{1}\t*\n"
                                "b\t2048\ttwo\t1\t30\t4M\t*\t0\t0\tACGT\t*\n",
                                a, b));
    succeed("samtools view -b -o in.bam in.sam; samtools view -C -T $PWD/ref.fa -o in.cram in.sam");
  }

  // Each script prints a file that must give the rows of in.fa. They are all read by one run, whose log is returned.
  std::string expect_same(const std::vector<std::string>& scripts, const std::string& options = "") const {  // NOLINT
    std::string forms, clean;
    for (size_t i = 0; i < scripts.size(); ++i) {
      succeed(fmt::format("({}) > form{}.txt", scripts[i], i));
      forms += fmt::format(" form{}.txt", i);
      clean += " in.fa";
    }
    const Run run = shell(kScore + options + forms);
    EXPECT_EQ(run.code, 0) << run.err;
    expect_same_table(run.out, succeed(kScore + clean), 1e-4);
    return run.err;
  }

  // Each script prints a file that must be refused by name, with that message and without an output.
  void expect_refused(const std::vector<std::pair<std::string, std::string>>& cases,
                      const std::string& arguments = "bad") const {
    for (const auto& [script, message] : cases) {
      expect_refusal(fmt::format("({}) > bad; {} {} -o out.tsv", script, kScore, arguments), 1, message);
      EXPECT_THAT(read(".err"), testing::ContainsRegex("error: (bad|stdin)")) << script;
      EXPECT_FALSE(exists("out.tsv")) << script;
    }
  }
};

TEST_F(InputBehaviour, LineEndsMarksAndCompressionChangeNothing) {
  std::vector<std::string> scripts;
  for (const char* file : {"in.fa", "in.fq", "in.sam"}) {
    for (const char* change : {R"(sed 's/$/\r/')", R"(tr '\n' '\r')", R"(printf '\xef\xbb\xbf'; cat)", "echo; sed G",
                               "head -c -1", "gzip", "bgzip", "zstd", "split -l 3 --filter gzip"})
      scripts.push_back(fmt::format("({}) < {}", change, file));
  }
  expect_same(scripts);
}

TEST_F(InputBehaviour, UntidyFastaAndFastqChangeNothing) {
  expect_same({"sed '/>/!y/ACGT/acgt/' in.fa", "sed '/>/!y/T/U/' in.fa", R"(sed '/>/!s/.\{5\}/& /g' in.fa)",
               R"(sed '/>/!s/\(...\)\(.\{9\}\)/\1\n\2\n/' in.fa)", "sed '/>/s/$/ a > description/' in.fa",
               "fold -w 10 in.fq", "sed '3s,+,+a/1,; 7s/+/+b/' in.fq"});
}

TEST_F(InputBehaviour, OddRecordsKeepTheirRowsAndNames) {
  const std::string name(300, 'n');
  write("odd.fa", ">empty\n>" + name + "\nACRYGT\n>twice\nNN\n>twice\nACNNGT\n>\"<script>\nA\n");
  write("odd.sam", "bare\t4\t*\t0\t0\t*\t*\t0\t0\t*\t*\n");
  const auto rows = parse_table(succeed(kScore + std::string("odd.fa odd.sam")));
  ASSERT_EQ(rows.size(), 6);
  EXPECT_EQ(rows[0].at("reason"), "empty");
  EXPECT_EQ(rows[1].at("id"), name);
  EXPECT_EQ(rows[1].at("scored_bases"), "4");
  EXPECT_EQ(rows[1].at("log_likelihood"), rows[3].at("log_likelihood"));
  EXPECT_EQ(rows[2].at("reason"), "all_n");
  EXPECT_EQ(rows[4].at("id"), R"("""<script>")");
  EXPECT_EQ(rows[5].at("reason"), "sequence_not_stored");
  expect_refusal("dnamamba pretrain odd.fa", 1, "two contigs are named 'twice'");
}

TEST_F(InputBehaviour, OtherKindsOfFileAreNamed) {
  expect_refused({{"xz < in.fa", "XZ"},
                  {"bzip2 < in.fa", "bzip2"},
                  {"iconv -t UTF-16 in.fa", "ASCII or UTF-8"},
                  {"python3 -m zipfile -c book.xlsx in.fa; cat book.xlsx", "a zip archive; unpack it with `unzip`"},
                  {"tar -cz in.fq", "a tar archive; unpack it with `tar -xf`"},
                  {"echo 'LOCUS       X1  4 bp    DNA'", "GenBank; convert it"},
                  {"echo '<!DOCTYPE html><html>Not found</html>'", "expected FASTA"}});
  expect_refusal("dnamamba score .", 1, "it is a directory");
}

TEST_F(InputBehaviour, BrokenRecordsAreNamed) {
  expect_refused({{R"(printf '>p\nMKVLE\n')", "line 2: 'L'"},
                  {R"(printf '>p\n0123\n')", "line 2: '0'"},
                  {R"(printf '>p\nAC-GT\n')", "line 2: '-'"},
                  {"head -c -1 in.fa; cat in.fa", "line 4: '>'"},
                  {"sed '4s/@@//' in.fq", "record 1 (a/1)"},
                  {"head -n 6 in.fq", "record 2 (b)"}});
}

TEST_F(InputBehaviour, CutOrCorruptFilesAreErrorsFromAFileOrAPipe) {
  // The end markers of BGZF and CRAM are 28 and 38 bytes long, so those cuts fall between blocks.
  const std::vector<std::pair<std::string, std::string>> cases{
      {"gzip < in.fq | head -c -12", "truncated"}, {"gzip < in.fq | head -c -8; echo 1234567", "corrupt"},
      {"zstd < in.fq | head -c -6", "truncated"},  {"head -c -28 in.bam", "truncated"},
      {"head -c -60 in.bam", "truncated"},         {"head -c -38 in.cram", "truncated"}};
  expect_refused(cases, "--reference ref.fa -t 1 bad");
  expect_refused(cases, "--reference ref.fa -t 8 - < <(cat bad)");
}

TEST_F(InputBehaviour, AlignmentsGiveTheReadsAsSequenced) {
  // The reference is plain gzip with uneven lines, a mark and a stale index, in a folder that must stay as it is.
  succeed(R"(mkdir ref; (printf '\xef\xbb\xbf'; sed '/>/!s/.\{7\}/&\n/' ref.fa) | gzip > ref/r.gz
    printf 'one\t5\t0\t5\t6\n' > ref/r.gz.fai; chmod a-w ref)");
  EXPECT_THAT(expect_same({"cat in.bam", "cat in.cram", "grep -v ^@ in.sam", "samtools calmd -e -b in.bam ref.fa",
                           "sed 's,a/1,a/1 x,' in.fq | samtools import - | samtools view | sed 's,^a\t[0-9]*,a/1\t4,'"},
                          "--reference ref/r.gz"),
              AllOf(HasSubstr("4 secondary"), HasSubstr("4 supplementary"), HasSubstr("4 duplicate"),
                    HasSubstr("4 QC-failed"), HasSubstr("4 hard-clipped")));
  EXPECT_EQ(succeed("chmod u+w ref; ls -A ref"), "r.gz\nr.gz.fai\n");
}

// The CRAM's header points at ref.fa, which is there to be found.
TEST_F(InputBehaviour, OnlyTheGivenReferenceIsUsed) {
  expect_refused({{"cat in.cram", "contig 'one'"}, {"samtools calmd -e -b in.bam ref.fa", "--reference"}});
  expect_refused({{"head -n 2 ref.fa > other.fa; cat in.cram", "contig 'two'"},
                  {"sed 4y/ACGT/CATG/ ref.fa > other.fa; cat in.cram", "contig 'two'"}},
                 "bad --reference other.fa");
}

TEST_F(InputBehaviour, MatesMustAgree) {
  expect_refusal("dnamamba classify --paired in.fq <(head -n 4 in.fq)", 1, "ends after 1 record, but in.fq goes on");
  expect_refusal("dnamamba classify --paired in.fq <(sed s/^@b/@c/ in.fq)", 1, "record 2 (c) is not the mate");
  expect_refusal("dnamamba classify --interleaved in.fq", 1, "record 2 (b) is not the mate");
  expect_refusal("dnamamba classify --paired in.cram in.cram --reference <(cat ref.fa)", 2, "no pipes");
}

TEST_F(InputBehaviour, BedKeepsItsOrderAndIsNeverClamped) {
  const std::string embed = "dnamamba embed --strand forward --precision fp32 ";
  write("bed.txt",
        "track name=x\r\nbrowser hide all\r\n# note\r\ntwo\t10\t34\tb\t0\t-\tmore\r\none\t0\t24\r\none\t0\t24");
  const auto rows = parse_table(succeed(embed + "ref.fa --regions bed.txt")),
             reads = parse_table(succeed(embed + "in.fa"));
  ASSERT_EQ(rows.size(), 3);
  for (const auto& [row, record] : {std::pair{0, 1}, {1, 0}, {2, 0}})
    EXPECT_NEAR(std::stod(rows[row].at("e5")), std::stod(reads[record].at("e5")), 1e-4);

  for (const auto& [line, message] : {std::pair{"one 1e+01 20", "line 1: "},
                                      {"one -1 20", "line 1: "},
                                      {"one 20 20", "line 1: "},
                                      {R"($'one\t0\t100 000')", "'100 000' is not a coordinate"},
                                      {"one 0 201", "200"},
                                      {"chr1 0 20", "one, two"}})
    expect_refusal(fmt::format("echo {} > bad.bed; {} ref.fa --regions bad.bed", line, embed), 1, message);
}

TEST_F(InputBehaviour, PeaksAreBedAndKeepTheirStrands) {
  write("peaks", "one\t0\t24\ta\t0\t.\t1\t2\t3\t4\ntwo\t10\t34\tb\t0\t-\t1\t2\t3\t4\n");
  write("ranges", "one\t0\t24\ta\t0\t*\ntwo\t10\t34\tb\t0\t-\n");
  expect_same_table(succeed(kScore + std::string("peaks ranges --reference ref.fa | cut -f 2-")),
                    succeed(kScore + std::string("in.fa in.fa | cut -f 2-")), 1e-4);
  write("ensembl", "one\t0\t24\ta\t0\t1\ntwo\t10\t34\tb\t0\t-1\n");
  EXPECT_EQ(succeed(kScore + std::string("ensembl --reference ref.fa")),
            succeed(kScore + std::string("ranges --reference ref.fa")));
  EXPECT_EQ(succeed("dnamamba embed ref.fa --regions ensembl"), succeed("dnamamba embed ref.fa --regions ranges"));
}

TEST_F(InputBehaviour, ContigsMatchWithOrWithoutChr) {
  succeed("sed 's/>/>chr/' ref.fa > chr.fa; samtools calmd -e -b in.bam ref.fa > equals.bam");
  EXPECT_THAT(expect_same({"cat in.cram", "cat equals.bam"}, "--reference chr.fa"),
              HasSubstr("contig 'one' is taken for the reference's 'chrone'"));
  succeed("sed 's/>/>Chr/' ref.fa > capital.fa");
  expect_same({"cat in.cram"}, "--reference capital.fa");
  write("bed", "two\t10\t34\n");
  for (const std::string command : {"embed --regions bed ", "score bed --reference "})
    EXPECT_EQ(succeed("dnamamba " + command + "chr.fa | cut -f 2-"),
              succeed("dnamamba " + command + "ref.fa | cut -f 2-"));
  EXPECT_EQ(succeed("dnamamba pretrain chr.fa --valid-contigs two --layers 1 --width 16 --length 32 --tokens 64; "
                    "grep valid pretrained/split.bed | cut -f 1"),
            "chrtwo\n");
}

TEST_F(InputBehaviour, TwoBitServesWhereverFastaDoes) {
  const std::string one = random_dna(200, 1), two = random_dna(100, 2);
  write("ref.2bit", two_bit({{"one", one}, {"two", io::lower_case(two)}}, {.is_big_endian = true}));
  write("bed", "two\t10\t34\n");
  write("in.vcf", "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\none\t9\t.\t" + one.substr(8, 2) + "\tAAA\t.\t.\t.\n");
  for (const std::string command : {"classify ", "embed --regions bed ", "score --variants in.vcf ",
                                    "generate --length 5 ", "score in.cram bed --reference ", "evaluate "})
    EXPECT_EQ(succeed("dnamamba " + command + "ref.2bit"), succeed("dnamamba " + command + "ref.fa")) << command;
  EXPECT_EQ(succeed("gzip < ref.2bit | dnamamba score -"), succeed("dnamamba score ref.fa"));
  succeed("for f in fa 2bit; do dnamamba pretrain ref.$f -o $f --layers 1 --width 16 --length 32 --tokens 64; done");
  EXPECT_EQ(read("2bit/model.safetensors"), read("fa/model.safetensors"));
}

TEST_F(InputBehaviour, EmptySamplesWarnAndGiveEveryOutput) {
  const Run run = shell(
      ": > a; gzip < a > b; samtools view -bH in.bam > c; "
      "dnamamba classify a b c -o calls.tsv --report report --html page.html");
  EXPECT_EQ(run.code, 0);
  EXPECT_THAT(run.err, AllOf(HasSubstr("a holds no"), HasSubstr("b holds no"), HasSubstr("c holds no")));
  EXPECT_THAT(read("calls.tsv"), testing::MatchesRegex("id\t[^\n]*\n"));
  EXPECT_THAT(read("report"), HasSubstr("unclassified"));
  EXPECT_THAT(read("page.html"), HasSubstr("</html>"));
}

TEST_F(InputBehaviour, PipesLinksAndParallelJobsChangeNothing) {
  const std::string four = succeed(kScore + std::string("in.fa in.fa in.fa in.fa"));
  succeed(fmt::format(R"sh(mkdir in; ln -s ../in.bam in/link; chmod a-w in; mkfifo fifo; cat in.cram > fifo &
    env -u HOME {0} in/link in/link in/link in/link > beside & job=$!
    env -u HOME {0} --reference ref.fa in/link fifo <(gzip < in.fq) - < in.bam > piped
    wait $job; chmod u+w in; test "$(ls -A in)" = link)sh",
                      kScore));
  for (const char* name : {"beside", "piped"}) expect_same_table(read(name), four, 1e-4);
}

// Every place where htslib or libBigWig would take a URL is pointed at a server that counts its visitors.
TEST_F(InputBehaviour, NothingReachesTheNetwork) {
  write("server.py", R"(import socket
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
while True:
    visitor = server.accept()[0]
    print("visit", flush=True)
    visitor.close()
)");
  const Run run = shell(R"sh(
    python3 server.py > visits &
    until [ -s visits ]; do sleep 0.05; done
    url=http://127.0.0.1:$(cat visits)
    export no_proxy='*'
    samtools view -H --no-PG in.cram | sed "s,UR:[^\t]*,UR:$url/ref.fa\tUR:$url/again.fa," > header
    samtools reheader header in.cram > far.cram
    head -n 2 ref.fa > lacking.fa
    printf '##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n' > in.vcf
    for arguments in "$url/in.fa" far.cram "far.cram --reference lacking.fa" "in.cram --reference $url/ref.fa" \
      "in.fa -o $url/out.gz" "in.fa --track $url/out.bw" "ref.fa --variants $url/in.vcf" \
      "ref.fa --variants in.vcf -o $url/out.bcf"; do
      REF_PATH=$url/%s dnamamba score $arguments; echo $?
    done
    dnamamba classify in.bam --reads-out $url/out.bam; echo $?
    grep -c visit visits
    samtools view $url/in.bam
    grep -m 1 visit visits
    kill $!)sh");
  EXPECT_EQ(run.out, "1\n1\n1\n1\n1\n1\n1\n1\n1\n0\nvisit\n") << run.err;
}

}  // namespace
}  // namespace dnamamba::test
