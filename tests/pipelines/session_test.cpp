// A Session's jobs on sequences in memory, against the commands on the same sequences in a file.
#include "pipelines/api/session.hpp"

#include <fmt/format.h>
#include <tbb/global_control.h>

#include <utility>

#include "io/sequence/bases.hpp"
#include "pipelines/api/owning_query.hpp"
#include "pipelines/api/requests.hpp"
#include "tests/support/files.hpp"
#include "tests/support/table.hpp"

namespace dnamamba::test {
namespace {

class Sessions : public InFolder {
 protected:
  void SetUp() override {
    std::string fasta;
    for (size_t i = 0; i < sequences_.size(); ++i) fasta += fmt::format(">s{}\n{}\n", i, sequences_[i]);
    write("all.fa", fasta);
  }

  [[nodiscard]] auto rows_of(const std::string& job) const {
    return parse_table(succeed("dnamamba " + job + " all.fa"));
  }

  std::vector<std::string> sequences_{random_dna(300, 1, 0.3), "NNN", random_dna(90, 2, 0.7) + std::string(60, 'G')};
};

TEST_F(Sessions, EmbedAndScoreAsTheCommandsDo) {
  const pipelines::Session session("@base-v2", {});
  const auto vectors = session.embed(sequences_, {.pool = models::Pool::last, .layer = 2});
  const std::vector<double> scores = session.log_likelihoods(sequences_, {.strand = pipelines::StrandChoice::forward});
  const auto embedded = rows_of("embed --pool last --layer 2"), scored = rows_of("score --strand forward");
  for (const size_t i : {0, 2}) {
    EXPECT_NEAR(vectors[i][5], std::stod(embedded[i].at("e5")), 1e-4);
    EXPECT_NEAR(scores[i], std::stod(scored[i].at("log_likelihood")), 1e-4);
  }
  EXPECT_TRUE(std::isnan(vectors[1][5]) && std::isnan(scores[1]));
  EXPECT_THAT(error_of([&] { std::ignore = session.classification({}); }), testing::HasSubstr("cannot classify"));
}

TEST_F(Sessions, ClassifyAsTheCommandDoes) {
  const pipelines::Session session("@reads-v2", {});
  const pipelines::Classification how = session.classification({.confidence = 0});
  const pipelines::QuerySource queries = [&, next = sequences_.begin()]() mutable {
    return next == sequences_.end() ? std::nullopt : std::optional(pipelines::owning_query(io::packed(*next++)));
  };
  std::vector<pipelines::Call> calls;
  session.run(how.settings, queries, [&](auto results) {
    for (const auto& result : results) calls.push_back(how.classifier.call(*result, session.prepared()));
  });
  const auto rows = rows_of("classify --confidence 0");
  for (const size_t i : {0, 2}) {
    EXPECT_EQ(session.card().taxonomy()[calls[i].taxon].name, rows[i].at("label"));
    EXPECT_NEAR(calls[i].confidence, std::stod(rows[i].at("confidence")), 1e-4);
  }
  EXPECT_EQ(calls[1].reason, "all_n");
  EXPECT_LE(calls[2].used_bases, 90) << "its poly-G tail is screened out";
}

TEST_F(Sessions, GenerateAsTheCommandDoes) {
  const pipelines::Session session("@base-v2", {});
  const pipelines::GeneratorSettings settings = session.generation({.length = 30, .seed = 5});
  std::optional prompt = io::Fragment{{.bases = io::packed("GATTACA")}};
  pipelines::Requests requests([&] { return std::exchange(prompt, std::nullopt); }, 2, settings.context);
  std::string drawn;
  session.run(
      settings, [&] { return requests.next(); },
      [&](const pipelines::Request& /*request*/, std::string_view bases) { drawn.append(bases) += '\n'; });
  EXPECT_EQ(succeed("dnamamba generate --prompt GATTACA -n 2 --length 30 --seed 5 | grep -v '>'"), drawn);
}

TEST_F(Sessions, ScoreAllelesAsTheirSequencesDiffer) {
  const pipelines::Session session("@base-v1", {.precision = pipelines::Precision::fp32});
  const std::vector<std::string> both{"ACGTTGCAAGGCTTAACCGT", "ACGTTGCAAGTCTTAACCGT"};
  const io::Bases contig = io::packed(both[0]);
  std::vector<pipelines::Locus> loci{{&contig, {10, 11}, {0, 20}, {"T"}}};
  session.allele_scorer().score(loci);
  const std::vector<double> whole = session.log_likelihoods(both);
  EXPECT_NEAR(loci[0].scores.at(0), whole[1] - whole[0], 1e-4);
}

TEST_F(Sessions, LeaveTheProcessesThreadsAlone) {
  const auto allowed = [] { return tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism); };
  const size_t before = allowed();
  const pipelines::Session session("@base-v1", {.threads = 1});
  EXPECT_EQ(session.embed(sequences_).size(), 3);
  EXPECT_EQ(allowed(), before);
}

}  // namespace
}  // namespace dnamamba::test
