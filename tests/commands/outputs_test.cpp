// What every output promises: it destroys no data, says what made it, and holds the user's text as text.
#include <fmt/format.h>

#include "io/base/output_file.hpp"
#include "tests/commands/tree_model.hpp"
#include "tests/support/two_bit.hpp"

namespace dnamamba::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Outputs : public WithTreeModel {
 protected:
  void SetUp() override {
    WithTreeModel::SetUp();
    write("ref.fa", ">c\nACGTACGTACGTAAGGCT\n");
    write("in.vcf", "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\nc\t2\t.\tC\tA\t.\t.\t.\n");
  }

  static constexpr const char* kScoreVariants = "dnamamba score -m tree ref.fa --variants in.vcf ";
};

TEST_F(Outputs, NoneOfAnyCommandReplacesReads) {
  write("calls.tsv", "id\tlength\n");
  write("samples.csv", "sample,fastq_1\ns,reads.fq\n");
  write("p.toml", "[classify]\ninputs = ['reads.fq']\n");
  succeed("mkdir out");
  // Where a command names its own outputs, `#` keeps the file off its command line.
  for (const auto& [command, victim] : std::vector<std::pair<std::string, std::string>>{
           {"classify reads.fq --html", "R1"},
           {"classify reads.fq --report", "R1"},
           {"classify reads.fq -o", "R1"},
           {"classify reads.fq --keep human --reads-out", "R1"},
           {"classify reads.fq --keep human --reads-out o.fq --reads-out2", "R1"},
           {"classify --samples samples.csv --outdir out #", "out/s.report"},
           {"embed reads.fq -o", "R1"},
           {"embed reads.fq -o v.npy --index", "R1"},
           {"score reads.fq --track", "R1"},
           {"score ref.fa --variants in.vcf -o", "R1"},
           {"evaluate -m tree --samples sheet.tsv --confusion", "R1"},
           {"generate -o", "R1"},
           {"merge calls.tsv -o", "R1"},
           {"bench -o", "R1"},
           {"info -o", "R1"},
           {"pretrain at.fa -o out #", "out/split.bed"},
           {"pipeline p.toml -o out #", "out/report.html"},
           {"experiment induction --quick -o out #", "out/induction.tsv"}}) {
    write(victim, gc_);
    expect_refusal(fmt::format("dnamamba {} {}", command, victim), 1, "it holds FASTQ");
    EXPECT_EQ(read(victim), gc_) << command;
  }
  succeed("dnamamba info -o R1 --force");
  EXPECT_THAT(read("R1"), HasSubstr("version"));
}

TEST_F(Outputs, AFileIsSparedForWhatItHolds) {
  write("g.2bit", two_bit({{"c", "ACGT"}}));
  succeed("samtools import -0 reads.fq -o r.bam");
  for (const std::string data : {"cat at.fa",
                                 "(echo; cat at.fa) | zstd",
                                 "gzip < reads.fq",
                                 "xz < reads.fq",
                                 "bzip2 < reads.fq",
                                 "cat r.bam",
                                 "samtools view r.bam",
                                 "samtools view -C r.bam",
                                 "cat g.2bit",
                                 "bgzip < in.vcf",
                                 "tar -cz reads.fq",
                                 "sed '1a##contig=<ID=c>' in.vcf | bcftools view -Ob",
                                 "echo 'LOCUS       X  60 bp'",
                                 "gzip < at.fa | head -c 99",
                                 "(echo ';note'; cat at.fa)",
                                 "grep -v '>' at.fa",
                                 "echo '##gff-version 3'",
                                 R"(printf 'H\tVN:Z:1.0\nS\t1\tACGTACGTACGGATTACAGGTT\n')",
                                 "printf '1 22\\nx   ACGTAC--GT ACGGATTACA GGTT\\n'",
                                 "cat $(dirname $(which dnamamba))/../share/dnamamba/models/base-v1/model.safetensors",
                                 "printf 'label,sequence\\na,ACGTACGTAC'"}) {
    expect_refusal(data + " > x.tsv; cp x.tsv before; dnamamba info -o x.tsv", 1, "x.tsv: it holds");
    EXPECT_EQ(read("x.tsv"), read("before")) << data;
  }
  write("bases.fa", ">ACGTACGTACGGATTACAGGTTAC\nACGT\n");
  succeed("dnamamba score bases.fa | cat > piped.tsv; dnamamba score bases.fa -o piped.tsv");
  write("named.fa", ">seq\nACGT\n>b\nGGCC\n");
  succeed("echo notes > x.fq; for run in 1 2; do " + classify("named.fa -o x.fq --html page --report report; ") +
          "dnamamba embed named.fa -o v.npy; dnamamba embed named.fa -o v.safetensors; "
          "dnamamba score named.fa --track t.bw -o s.gz; done");
}

TEST_F(Outputs, OurOwnAreKnownByTheirHeadersUntilAnotherProgramWritesThem) {
  const std::string tag = classify("reads.fq --reads-out ");
  succeed(tag + "a.bam; cp a.bam b.bam; " + tag + "b.bam");
  expect_refusal("samtools sort a.bam -o c.bam; " + tag + "c.bam", 1, "it holds BAM");
  expect_refusal(classify("reads.fq --html a.bam"), 1, "it holds BAM");
  succeed(fmt::format("{0} > a.vcf; {0} -o a.vcf; {0} -o a.bcf; cp a.bcf b.bcf; {0} -o b.bcf", kScoreVariants));
  expect_refusal(fmt::format("bcftools view a.vcf > b.vcf; {} -o b.vcf", kScoreVariants), 1, "it holds VCF");
}

TEST_F(Outputs, OurOwnReadsAreKnownByTheirStampUntilTheyChange) {
  const std::string keep = classify("reads.fq --keep 10 --reads-out kept.fq");
  succeed(keep);
  if (!io::stamp_holds(path("kept.fq"))) GTEST_SKIP() << "the temporary folder has no extended attributes";
  succeed(keep);
  expect_refusal("cat reads.fq >> kept.fq; " + keep, 1, "it holds FASTQ");
}

TEST_F(Outputs, HeadersNameTheVersionTheModelAndItsChecksums) {
  const auto word = [&](const std::string& command) { return succeed(command + " | tr -d '\\n' | head -c 32"); };
  const auto names_all =
      AllOf(HasSubstr(word("dnamamba --version")), HasSubstr("tree"),
            HasSubstr(word("md5sum < tree/model.safetensors")), HasSubstr(word("md5sum < tree/head.safetensors")));
  succeed(classify("reads.fq --html page --reads-out o.bam; dnamamba embed -m $PWD/tree/ reads.fq -o v.safetensors; ") +
          kScoreVariants + "-o o.bcf");
  EXPECT_THAT(read("page"), names_all);
  EXPECT_THAT(succeed("samtools view --no-PG -H o.bam"), names_all);
  EXPECT_THAT(read("v.safetensors"), AllOf(names_all, testing::Not(HasSubstr(path("")))));
  EXPECT_THAT(succeed("bcftools view -h o.bcf | grep ^##dnamamba"), names_all);
  EXPECT_THAT(succeed("dnamamba score ref.fa -m @base-v1 --variants o.bcf | grep ^##dnamamba"),
              testing::MatchesRegex("##dnamamba=version [0-9.]+, model @base-v1, md5 [0-9a-f]{32}\n"));
  const std::string twice = succeed("dnamamba score ref.fa -m @base-v1 --variants o.bcf");
  EXPECT_THAT(twice, testing::ContainsRegex("ID=DNAMAMBA_DELTA,[^\n]*Source=[^\n]*model tree"));
  EXPECT_THAT(twice, testing::ContainsRegex("ID=DNAMAMBA_LLR,[^\n]*Source=[^\n]*model @base-v1"));
}

TEST_F(Outputs, TextThatASpreadsheetWouldRunGetsAnApostrophe) {
  write("odd.fa", ">=1+1\nA\n>@SUM(A1)\nA\n>-x\nA\n>+1+1\nA\n>-inf\nA\n>-1.5e3\nA\n>+\nA\n>-\nA\n>a=b\nA\n");
  for (const std::string command : {"classify", "embed", "score"}) {
    EXPECT_EQ(succeed("dnamamba " + command + " odd.fa | cut -f1 | paste -sd ' '"),
              "id '=1+1 '@SUM(A1) '-x '+1+1 '-inf -1.5e3 + - a=b\n");
  }
  EXPECT_THAT(succeed("dnamamba classify odd.fa --format kraken"), HasSubstr("U\t=1+1\t"));
  succeed("dnamamba finetune --class @a=at.fa --class -b=gc.fa --from-scratch --tokens 8k -o m" + std::string(kTiny));
  EXPECT_EQ(succeed("cut -f1 m/confusion.tsv | paste -sd ' '"), "true_class '@a '-b\n");
  EXPECT_THAT(succeed("dnamamba classify -m m at.fa --confidence 0"), testing::ContainsRegex("\t'(@a|-b)\t"));
}

// A tree of more than 32,767 names has two levels. The script searches it as UCSC's programs do.
TEST_F(Outputs, ABigWigsNamesAreFoundByASortedSearch) {
  write("search.py", R"(import bisect, functools, struct, sys
import pyBigWig
data = open("t.bw", "rb").read()
tree = struct.unpack_from("<Q", data, 8)[0]
size = struct.unpack_from("<I", data, tree + 8)[0]
@functools.cache
def node(at):
    leaf, _, count = struct.unpack_from("<BBH", data, at)
    items = [data[at + 4 + i * (size + 8):at + 4 + (i + 1) * (size + 8)] for i in range(count)]
    return leaf, [item[:size] for item in items], [item[size:] for item in items]
def length(name, at=tree + 32):
    key = name.encode().ljust(size, b"\0")
    leaf, keys, values = node(at)
    index = max(0, bisect.bisect_right(keys, key) - 1)
    if not leaf:
        return length(name, struct.unpack("<Q", values[index])[0])
    return struct.unpack("<II", values[index])[1] if keys[index] == key else None
count = int(sys.argv[1])
print(sum(length(f"c{i}") == 1 + i % 3 for i in range(count)), len(pyBigWig.open("t.bw").intervals("c11")))
)");
  for (const int count : {12, 33000}) {
    std::string fasta;
    for (int i = count - 1; i >= 0; --i)
      fasta += fmt::format(">c{}\n{}\n", i, std::string(1 + i % 3, i == 11 ? 'A' : 'N'));
    write("many.fa", fasta);
    EXPECT_EQ(
        succeed(fmt::format("dnamamba score many.fa --track t.bw -o /dev/null; /usr/bin/python3 search.py {}", count)),
        fmt::format("{} 3\n", count));
  }
}

TEST_F(Outputs, AnnotateAndExplainReplaceTheirOwnResultsButNotNumPys) {
  write("one.fa", ">one\n" + random_dna(40, 1) + '\n');
  succeed(
      "for turn in 1 2; do dnamamba explain one.fa -o why.npz --html why.html; "
      "dnamamba annotate one.fa -o genes.gff3 --sites sites.bed --tracks t; done");
  succeed("/usr/bin/python3 -c 'import numpy; numpy.savez(\"theirs.npz\", [1], [2])'");
  expect_refusal("dnamamba explain one.fa -o theirs.npz", 1, "it holds a zip archive");
}

}  // namespace
}  // namespace dnamamba::test
