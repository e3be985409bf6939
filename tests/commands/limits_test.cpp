// The limits of docs/inputs.md, and memory that does not grow with the input.
#include <fmt/format.h>

#include <algorithm>

#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

class Limits : public Workspace {
 protected:
  // A reader that kept an endless input would pass the memory limit and exit with 137. The limit is as high as it is
  // because libtorch's libraries take most of it in training.
  void expect_refused_at_once(const std::string& script, const std::string& message, int code = 1) const {
    expect_refusal(
        R"(ulimit -v 8000000; export CUDA_VISIBLE_DEVICES=; endless() { printf "$1"; tr '\0' A < /dev/zero; }; )" +
            script,
        code, message);
  }

  [[nodiscard]] double peak_bytes(const std::string& command) const {
    write("peak.py", R"(import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, close_fds=False, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
)");
    // With an arena for each thread, the peak depends on which thread happens to take which batch.
    return std::stod(succeed("MALLOC_ARENA_MAX=1 python3 peak.py " + command + " --device cpu -t 2"));
  }

  // What differs between two runs of one command.
  static constexpr double kSlackBytes = 6e6;
};

TEST_F(Limits, AnEndlessLineIsRefused) {
  expect_refused_at_once("dnamamba score <(endless '>')", "limit of 1 MiB");
  expect_refused_at_once("dnamamba score <(endless '@')", "limit of 1 MiB");
  expect_refused_at_once("dnamamba embed at.fa --regions <(endless at1)", "limit of 1 MiB");
  expect_refused_at_once(R"(dnamamba score <(endless '@HD\tVN:1.6\nr\t4\t'))", "limit of 256 MiB");
  expect_refused_at_once(R"(dnamamba score at.fa --variants <(endless '##fileformat=VCFv4.2\n##'))",
                         "limit of 256 MiB");
  expect_refused_at_once(R"(dnamamba merge <(endless 'id\tlength\n'))", "limit of 256 MiB");
  expect_refused_at_once(R"(dnamamba finetune --table <(endless 'sequence,label\n'))", "limit of 16 MiB");
  expect_refused_at_once(R"(dnamamba score <(printf 'sequence\n"'; yes ACGT))", "a quote is never closed");
  expect_refused_at_once("dnamamba score at.fa --config <(endless '#')", "16 MiB");
  expect_refused_at_once("dnamamba score at.fa --config <(yes '' | head -n 20M; echo a)", "16 MiB");
  expect_refused_at_once("dnamamba classify --outdir out --samples <(echo sample,bam; yes a,b)", "16 MiB");
}

TEST_F(Limits, TooLargeAModelOrRunIsRefused) {
  const std::string model = "rm -rf m; mkdir m; cp " + project_file("share/dnamamba/models/base-v1").string() +
                            "/{config.json,model.safetensors} m; ",
                    score = "; dnamamba score at.fa -m m";
  expect_refused_at_once(model + "truncate -s 20G m/config.json" + score, "16 MiB");
  expect_refused_at_once(model + R"(printf '\0\0\0\0\4\0\0\0' > m/model.safetensors; truncate -s 32M m/m*)" + score,
                         "16 MiB");
  expect_refused_at_once(model + R"(sed -i 's/"n_layer": 12/"n_layer": 257/' m/config.json)" + score, "takes 0 to 256");
  expect_refused_at_once(
      model + R"(sed -i 's/"n_layer": 12/"n_layer": 256/; s/"d_model": 128/"d_model": 4096/' m/config.json)" + score,
      "different models");
  expect_refused_at_once("dnamamba pretrain at.fa --width 4097", "4096", 2);
  expect_refused_at_once("dnamamba pretrain at.fa --length 1048577", "1048576", 2);
  expect_refused_at_once("WORLD_SIZE=4097 RANK=0 dnamamba pretrain at.fa", "4096", 2);
  expect_refused_at_once("truncate -s 1025M huge; dnamamba experiment bytes huge", "1 GiB");
  expect_refused_at_once("(echo class,file; seq -f c%g,at.fa 65537) > s.csv; dnamamba finetune --samples s.csv",
                         "65536");
  expect_refused_at_once(
      "(echo class,file,parent; echo a,at.fa,0; echo b,gc.fa; for i in {0..100}; do echo t$i,,t$((i + 1)); done) | "
      "sed s/,0$/,t0/ > s.csv; dnamamba finetune --samples s.csv",
      "over 100 deep");
}

TEST_F(Limits, TenTimesTheReadsTakeNoMoreMemory) {
  succeed("dnamamba finetune --from-scratch --class a=at.fa --class g=gc.fa --tokens 4k -o m" + std::string(kTiny));
  const auto peak_for = [&](int reads) {
    succeed(fmt::format(R"(seq -f '>%.0f {}' {} | tr ' ' '\n' > reads.fa)", random_dna(32, 1), reads));
    return peak_bytes("dnamamba classify -m m reads.fa --strand forward --report report --reads-out copy.bam");
  };
  // Fewer reads would not fill the BAM writer's bounded buffers, and one short run may miss their fullest.
  const double usual = std::max({peak_for(150000), peak_for(150000), peak_for(150000)});
  EXPECT_LT(peak_for(1500000) - usual, kSlackBytes);
}

// The last position's embedding runs the model on one piece, so the record can be long.
TEST_F(Limits, ALongerRecordTakesOnlyItsPackedBases) {
  constexpr int kBases = 300000000;
  const auto peak_for = [&](int bases) {
    return peak_bytes(
        fmt::format("dnamamba embed --pool last <(echo '>r'; yes {} | head -n {})", random_dna(100, 1), bases / 100));
  };
  EXPECT_LT(peak_for(kBases) - peak_for(kBases / 10), 0.9 * kBases / 4 + kSlackBytes);
}

// A mount namespace shows the program a group's files without putting it in one.
TEST_F(Limits, AJobsMemoryAndCoresAreItsOwnAndNotTheMachines) {
  write("job.sh", R"(mount -t tmpfs none /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir memory
    echo 600000000 | tee memory.max > memory/memory.limit_in_bytes; echo '100000 100000' > cpu.max; cd "$OLDPWD"; exec "$@")");
  if (shell("unshare -rm bash -e job.sh true").code != 0) GTEST_SKIP() << "no mount namespace can be made";
  const std::string job = "unshare -rm bash -e job.sh dnamamba ";
  EXPECT_THAT(succeed(job + "info"), testing::HasSubstr("cpu: 1 thread,"));
  expect_refusal(job + "pretrain at.fa --device cpu --objective masked --length 16Ki", 137, "MiB can be used");
}

}  // namespace
}  // namespace dnamamba::test
