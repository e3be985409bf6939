#include "pipelines/classify/abundance.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "io/base/random.hpp"
#include "pipelines/classify/verdict.hpp"
#include "tests/support/open_card.hpp"

namespace dnamamba::test {
namespace {

using pipelines::Profile;

class Abundance : public testing::Test {
 protected:
  // A read with the probability of each outcome: of a class, or of the unknown under another taxon.
  void add(pipelines::Abundance& abundance, const std::map<std::string, double>& outcomes, int64_t bases = 150) const {
    pipelines::Call call;
    call.used_bases = bases;
    call.is_evidence = true;
    for (const auto& [name, probability] : outcomes) {
      const size_t taxon = taxonomy_.find(name).value_or(0);
      call.candidates.push_back({static_cast<uint32_t>(taxon), 0, static_cast<float>(probability)});
      if (taxonomy_.is_class(taxon) && (!call.best || probability > call.best->confidence))
        call.best = {taxon, probability};
    }
    io::HitCounts hits;
    hits.kmers.back() = static_cast<int32_t>(bases / 8);
    abundance.add({&call, 1}, [&](size_t /*call*/) -> const auto& { return hits; });
  }

  [[nodiscard]] Profile::Clade clade_of(const Profile& profile, const std::string& name) const {
    const auto found = std::ranges::find(profile.clades, taxonomy_.find(name).value(), &Profile::Clade::taxon);
    return found == profile.clades.end() ? Profile::Clade() : *found;
  }

  // Each read points to its own species of two with that probability.
  [[nodiscard]] Profile::Clade estimate_of_one(double share, double sureness, int64_t reads, int64_t seed) const {
    pipelines::Abundance abundance(classifier_);
    io::Random random{seed};
    for (int64_t i = 0; i < reads; ++i) {
      const bool is_one = random.uniform() < share;
      const double of_one = is_one == (random.uniform() < sureness) ? sureness : 1 - sureness;
      add(abundance, {{"one", of_one}, {"two", 1 - of_one}});
    }
    return clade_of(abundance.estimate(), "one");
  }

  [[nodiscard]] std::string verdict_of(const std::map<std::string, double>& shares,
                                       const std::map<std::string, int64_t>& calls = {{"Fungi", 1}}) const {
    std::vector<int64_t> direct_calls(taxonomy_.size());
    for (const auto& [name, count] : calls) direct_calls[taxonomy_.find(name).value()] = count;
    std::vector<double> own(taxonomy_.size());
    for (const auto& [name, share] : shares) own[taxonomy_.find(name).value_or(0)] = share;
    return pipelines::verdict(Profile::of(taxonomy_, own, 0), direct_calls, taxonomy_, classifier_.index->sampled);
  }

  pipelines::Classifier classifier_{.taxonomy = open_card().taxonomy(), .index = open_card().index};
  const io::Taxonomy& taxonomy_ = classifier_.taxonomy;
};

TEST_F(Abundance, UncertainReadsAddUpToTheTrueShare) {
  // `one` is the likeliest class of 32% of these reads, and there are more of them than Abundance keeps.
  const Profile::Clade one = estimate_of_one(0.2, 0.8, 100000, 1);
  EXPECT_NEAR(one.share, 0.2, 0.015);
}

TEST_F(Abundance, IntervalsCoverTheTruthAsOftenAsTheySay) {
  for (const double sureness : {1.0, 0.8}) {
    int covered = 0;
    for (int64_t seed = 0; seed < 200; ++seed) {
      const auto [low, high] = estimate_of_one(0.3, sureness, 300, seed).interval.value();
      covered += low <= 0.3 && 0.3 <= high ? 1 : 0;
    }
    EXPECT_THAT(covered, testing::AllOf(testing::Ge(182), testing::Le(198))) << sureness;
  }
}

TEST_F(Abundance, CountsBases) {
  pipelines::Abundance abundance(classifier_);
  add(abundance, {{"one", 1}}, 90000);
  for (int i = 0; i < 10; ++i) add(abundance, {{"Fungi", 1}}, 1000);
  const Profile profile = abundance.estimate();
  EXPECT_NEAR(clade_of(profile, "one").share, 0.9, 1e-6);
  EXPECT_NEAR(clade_of(profile, "Fungi").unknown, 0.1, 1e-6);
}

TEST_F(Abundance, ReadsWithoutHitsGoToASampledClassButNotToAWholeOne) {
  pipelines::Abundance abundance(classifier_);
  for (int i = 0; i < 100; ++i) {
    add(abundance, {{i < 45 ? "yeast" : "Fungi", 1}});
    add(abundance, {{i < 45 ? "three" : "Bacteria", 1}});
  }
  const Profile profile = abundance.estimate();
  EXPECT_NEAR(clade_of(profile, "yeast").share, 0.5, 0.01);
  EXPECT_NEAR(clade_of(profile, "three").share, 0.23, 0.01);
}

TEST_F(Abundance, ReadsThatSayNothingAddToNoGroup) {
  // Each has the probabilities of training's reads without a k-mer, of which many are of whole bacteria.
  classifier_.index->rates = {{0, 0.1}, {0.5, 0.1}, {0, 0.1}, {0, 0.2}};
  pipelines::Abundance abundance(classifier_);
  for (int i = 0; i < 1000; ++i) add(abundance, {{"", 0.1}, {"Bacteria", 0.6}, {"Eukaryota", 0.1}, {"Fungi", 0.2}}, 7);
  for (int i = 0; i < 200; ++i) add(abundance, {{"yeast", 1}}, 7);
  EXPECT_GT(clade_of(abundance.estimate(), "yeast").share, 0.95);
}

TEST_F(Abundance, UnknownOrganismsGetADomainOnlyIfSureReadsBearItOut) {
  // Of 1,000 reads that otherwise lean to bacteria, so many are sure of them, and so many of fungi.
  const auto estimate_with = [&](int sure, int against) {
    pipelines::Abundance abundance(classifier_);
    for (int i = 0; i < 1000; ++i) {
      double of_bacteria = i < sure ? 0.95 : 0.7;
      if (i >= 1000 - against) of_bacteria = 0.05;
      add(abundance, {{"Bacteria", of_bacteria}, {"Fungi", 1 - of_bacteria}});
      // However sure, the reads of a known species do not speak for the others.
      add(abundance, {{"three", 0.98}, {"one", 0.02}});
    }
    return abundance.estimate();
  };
  EXPECT_NEAR(clade_of(estimate_with(200, 50), "Bacteria").unknown, 0.475, 0.01);
  EXPECT_NEAR(clade_of(estimate_with(100, 5), "Bacteria").unknown, 0.5, 0.02);
  EXPECT_EQ(clade_of(estimate_with(5, 0), "Bacteria").unknown, 0);

  const Profile doubted = estimate_with(100, 25);
  const Profile::Clade bacteria = clade_of(doubted, "Bacteria");
  EXPECT_EQ(bacteria.unknown, 0);
  EXPECT_NEAR(doubted.unclassified, 0.5, 0.02);
  EXPECT_NEAR(bacteria.share + doubted.unclassified, 1, 1e-3);
  // As for half of 2,000 certain reads.
  EXPECT_NEAR(bacteria.interval.value()[1] - bacteria.interval.value()[0], 0.044, 0.005);
}

TEST_F(Abundance, AVerdictNamesAnUnknownGroupOnlyAsFarDownAsTheCallsAgree) {
  const auto named_with = [&](const std::map<std::string, int64_t>& calls) { return verdict_of({{"Pair", 1}}, calls); };
  EXPECT_THAT(named_with({{"Bacteria", 50}, {"one", 2}, {"three", 1}}), testing::EndsWith("(Pair, 100%)"));
  EXPECT_THAT(named_with({{"Bacteria", 50}, {"Bacillota", 2}}), testing::EndsWith("(Bacillota, 100%)"));
  EXPECT_THAT(named_with({{"Bacteria", 50}, {"one", 1}, {"three", 1}}), testing::EndsWith("(Bacteria, 100%)"));
  EXPECT_EQ(named_with({{"one", 1}, {"Fungi", 2}}), "mostly sequence that this model does not know (100%)");
  EXPECT_EQ(named_with({}), "mostly sequence that this model does not know (100%)");
}

TEST_F(Abundance, VerdictsSayWhatIsUnknown) {
  EXPECT_EQ(verdict_of({{"one", 0.9}, {"yeast", 0.06}, {"Bacteria", 0.04}}), "mostly one (90%), with yeast 6%");
  EXPECT_EQ(verdict_of({{"Fungi", 0.8}, {"yeast", 0.1}, {"Eukaryota", 0.1}}),
            "mostly a fungus that this model does not know (Fungi, 80%)");
  EXPECT_EQ(verdict_of({{"Fungi", 0.4}, {"Pair", 0.4}, {"two", 0.2}}),
            "mostly sequence that this model does not know (80%), with two 20%");
  EXPECT_EQ(verdict_of({{"yeast", 1}}), "mostly yeast (100%) or a close relative");
  EXPECT_EQ(verdict_of({{"", 1}}), "mostly sequence that this model does not know (100%)");
  EXPECT_EQ(verdict_of({{"one", 0.4}, {"two", 0.25}, {"three", 0.2}, {"yeast", 0.1}, {"Pair", 0.05}}),
            "a mixture of one 40%, two 25%, three 20% and 1 more; 5% is unknown to this model");
  EXPECT_EQ(verdict_of({}), "there is no sequence to judge");
}

}  // namespace
}  // namespace dnamamba::test
