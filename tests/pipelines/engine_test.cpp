#include "pipelines/engine/engine.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/tensor.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "tests/support/bases.hpp"
#include "tests/support/files.hpp"
#include "tests/support/models.hpp"
#include "tests/support/scarce_memory.hpp"
#include "tests/support/tensors.hpp"

namespace dnamamba::test {
namespace {

using pipelines::EngineSettings;
using pipelines::Output;

std::vector<std::string> records() {
  const std::string with_copies = random_dna(100, 3) + reverse_complement(random_dna(90, 3)) + random_dna(143, 3);
  return {random_dna(150, 1), "", "A", "NNNN", "NNAC" + random_dna(40, 2) + std::string(70, 'N') + "GTNN",
          with_copies,        "N"};
}

// Near-equal pieces, the longer ones first.
std::vector<std::string> pieces(const std::string& dna, std::optional<int64_t> context) {
  std::vector<std::string> result;
  size_t start = 0;
  for (size_t left = context ? (dna.size() + *context - 1) / *context : 1; left > 0; --left) {
    start += result.emplace_back(dna.substr(start, (dna.size() - start + left - 1) / left)).size();
  }
  return result;
}

class Engine : public OnBackend {
 protected:
  void SetUp() override {
    OnBackend::SetUp();
    if (IsSkipped()) return;
    use_classifier(false);
  }

  void use_classifier(bool with_kmer_tables) {
    models::Model model = small_model();
    model.set_head({"a", "b", "c"}, models::fresh_weights(5));
    if (with_kmer_tables) model.add_kmer_tables({{2, 5, 10}, 3}, models::fresh_weights(6));
    for (const models::Parameters* list : {&model.head_parameters(), &model.table_parameters()}) {
      for (const auto& parameter : *list) tensor_of(parameter).copy_(random(parameter.shape, 0.3));
    }
    model_ = std::make_unique<Running>(std::move(model), GetParam());
  }

  void use_copy_hints() {
    models::Model model = small_model();
    model.add_copy_tables(models::fresh_weights(6));
    for (const auto& parameter : model.table_parameters()) tensor_of(parameter).copy_(random(parameter.shape, 0.3));
    model_ = std::make_unique<Running>(std::move(model), GetParam());
  }

  template <class Input>
  void run(const EngineSettings& settings, const Input& input, const pipelines::ResultSink& sink,
           models::ArenaMaker make_arena = models::make_arena) const {
    const pipelines::Runtime runtime(GetParam().options(), make_arena);
    pipelines::run_engine(runtime.prepare(model_->model), runtime, settings, input, sink);
  }

  [[nodiscard]] at::Tensor with_hints(const std::vector<int64_t>& ids) const {
    const std::vector<io::Token> tokens(ids.begin(), ids.end());
    const models::Array codes = models::host_array(models::Type::int32, std::ssize(ids), 1);
    model_->model.backbone().tokeniser().write_ids({}, tokens, codes);
    model_->model.backbone().tokeniser().add_copy_hints(io::find_copy_hints(tokens), codes);
    return models::as_tensor(codes).flatten().clone();
  }

  // One row for each position, straight from the definitions.
  [[nodiscard]] at::Tensor per_position(const std::string& dna, Output output) const {
    std::vector<int64_t> ids;
    for (const char letter : dna) ids.push_back(7 + static_cast<int64_t>(std::string_view("ACGTN").find(letter)));
    if (model_->model.backbone().kmer_shape()) {
      models::KmerCoder coder;
      for (int64_t& id : ids) id = coder(id);
    }
    const at::Tensor features =
        model_->features(model_->model.backbone().takes_copy_hints() ? with_hints(ids) : at::tensor(ids));
    const at::Tensor hidden = model_->hidden(features);
    if (output == Output::hidden) return hidden.cpu();
    if (output == Output::class_logits) {
      return (hidden.mm(tensor_of(model_->model.head_parameters()[0]).t()) +
              tensor_of(model_->model.head_parameters()[1]))
          .cpu();
    }
    const at::Tensor chances = model_->logits(features).slice(1, 7, 11).softmax(1).cpu();
    at::Tensor result = chances.new_full({std::ssize(dna), 1}, 0.25);
    for (int64_t t = 1; t < std::ssize(dna); ++t) {
      if (dna[t] != 'N') result[t] = chances[t - 1][ids[t] - 7];
    }
    return result.log();
  }

  [[nodiscard]] at::Tensor one_strand(const std::string& dna, const EngineSettings& settings) const {
    std::vector<at::Tensor> counted;
    for (const std::string& piece : pieces(dna, settings.context)) {
      const at::Tensor rows = per_position(piece, settings.output);
      for (size_t t = 0; t < piece.size(); ++t) {
        const bool wanted = settings.pool == models::Pool::mean ? piece[t] != 'N' : t == piece.find_last_not_of('N');
        if (wanted) counted.push_back(rows[static_cast<int64_t>(t)]);
      }
    }
    if (settings.pool == models::Pool::last && settings.output == Output::hidden) return counted.back();
    const at::Tensor mean = std::accumulate(counted.begin() + 1, counted.end(), counted[0]) / std::ssize(counted);
    return settings.output == Output::class_logits ? mean.softmax(0) : mean;
  }

  [[nodiscard]] at::Tensor expected(const std::string& dna, const EngineSettings& settings) const {
    const c10::NoGradGuard inference;
    const at::Tensor forward = one_strand(dna, settings);
    return settings.both_strands ? (forward + one_strand(reverse_complement(dna), settings)) / 2 : forward;
  }

  void check(EngineSettings settings, std::optional<size_t> largest_tensor = {}) const {
    const std::vector<std::string> texts = records();
    std::vector<io::Bases> all(texts.size());
    std::transform(texts.begin(), texts.end(), all.begin(), bases_of);
    for (const int64_t batch_tokens : {23, 200, 4096}) {
      SCOPED_TRACE(testing::Message() << "batch " << batch_tokens << ", context " << settings.context.value_or(0));
      settings.batch_tokens = batch_tokens;
      size_t sent = 0;
      std::vector<pipelines::Result> results;
      std::optional<ScarceMemory> memory;
      if (largest_tensor) memory.emplace(*largest_tensor);
      run(
          settings,
          [&]() -> std::optional<pipelines::Query> {
            if (sent == all.size()) return std::nullopt;
            const io::Bases& bases = all[sent++];
            return pipelines::Query{{{&bases, {0, bases.size()}}}, nullptr};
          },
          [&](auto batch) {
            for (const auto& result : batch) results.push_back(*result);
          },
          memory ? models::make_torch_arena : models::make_arena);
      EXPECT_EQ(memory && memory->refusals() > 0, memory && batch_tokens > 23);
      memory.reset();
      ASSERT_EQ(results.size(), texts.size());
      for (size_t i = 0; i < texts.size(); ++i) {
        EXPECT_EQ(results[i].query.mates[0].bases, &all[i]);
        if (results[i].known_bases() == 0) continue;
        const auto actual =
            settings.output == Output::class_logits ? results[i].class_probabilities() : results[i].mean();
        EXPECT_LT(relative_error(at::tensor(actual, at::kDouble), expected(texts[i], settings)),
                  GetParam().is_bf16() ? 1e-2 : 1e-5)
            << "record " << i;
      }
    }
  }

  void check_all_cuts(Output output, models::Pool pool) const {
    check({output, pool, false, std::nullopt});
    check({output, pool, true, std::nullopt});
    check({output, pool, true, 50});
  }

  // Each base's value, in bins along the reverse strand of the record, whatever the batch.
  void check_bins(Output output, int64_t bin) const {
    const c10::NoGradGuard inference;
    const std::string text = records()[4] + records()[0];
    const io::Bases bases = bases_of(reverse_complement(text));
    const auto known_rows = [&](const std::string& dna) {
      models::Tensors rows;
      for (const std::string& piece : pieces(dna, 100)) rows.push_back(per_position(piece, output));
      at::Tensor all = at::cat(rows);
      for (int64_t t = 0; t < std::ssize(dna); ++t) all[t].mul_(dna[t] == 'N' ? 0 : 1);
      return all;
    };
    models::Tensors sums;
    for (const at::Tensor& rows : (known_rows(text) + known_rows(reverse_complement(text)).flip(0)).split(bin))
      sums.push_back(rows.sum(0));
    for (const int64_t batch_tokens : {23, 4096}) {
      std::optional query = pipelines::Query{{{&bases, {0, bases.size()}, io::Strand::reverse}}};
      std::vector<float> bins;
      run(
          {.output = output, .context = 100, .batch_tokens = batch_tokens, .bin = bin},
          [&] { return std::exchange(query, std::nullopt); },
          [&](auto batch) {
            if (!batch.empty()) bins = batch[0]->bins;
          });
      EXPECT_LT(relative_error(at::tensor(bins), at::cat(sums)), GetParam().is_bf16() ? 2e-2 : 1e-5);
    }
  }

  void check_forks(EngineSettings settings) const {
    settings.both_strands = false;
    std::vector<std::string> texts;
    const std::vector<int64_t> shared{70, 0, 1, 2, 33};
    for (const int64_t count : shared) {
      for (const int64_t own : {1, 20, 45})
        texts.push_back(random_dna(count, count) + random_dna(own, own == 45 ? count : own) + (own > 1 ? "N" : ""));
    }
    std::vector<io::Bases> all(texts.size());
    std::transform(texts.begin(), texts.end(), all.begin(), bases_of);
    std::vector<pipelines::Fork> forks(shared.size());
    for (size_t i = 0; i < all.size(); ++i) {
      forks[i / 3].sequences.push_back({&all[i], {0, all[i].size()}});
      forks[i / 3].shared = shared[i / 3];
    }
    for (const int64_t batch_tokens : {23, 65536}) {
      settings.batch_tokens = batch_tokens;
      size_t done = 0;
      run(settings, forks, [&](auto batch) {
        for (const auto& result : batch) {
          const auto actual = settings.output == Output::class_logits ? result->class_probabilities() : result->mean();
          EXPECT_LT(relative_error(at::tensor(actual, at::kDouble), expected(texts[done++], settings)),
                    GetParam().is_bf16() ? 2e-2 : 1e-5)
              << "sequence " << done << ", batch " << batch_tokens;
        }
      });
      EXPECT_EQ(done, texts.size());
    }
  }

  void use(const models::Config& config) { model_ = std::make_unique<Running>(small_model(config), GetParam()); }

 private:
  std::unique_ptr<Running> model_;
};

TEST_P(Engine, ScoresAsDefined) { check_all_cuts(Output::log_likelihood, models::Pool::mean); }

TEST_P(Engine, EmbedsAsDefined) {
  check_all_cuts(Output::hidden, models::Pool::mean);
  check_all_cuts(Output::hidden, models::Pool::last);
}

TEST_P(Engine, ClassifiesAsDefined) {
  check_all_cuts(Output::class_logits, models::Pool::mean);
  check_all_cuts(Output::class_logits, models::Pool::last);
}

TEST_P(Engine, KmersReachAcrossBatchesButNotPieces) {
  use_classifier(true);
  check_all_cuts(Output::hidden, models::Pool::mean);
}

TEST_P(Engine, CopyHintsReachAcrossBatchesAndForksButNotPieces) {
  use_copy_hints();
  check_all_cuts(Output::hidden, models::Pool::mean);
  check_forks({.output = Output::hidden});
}

TEST_P(Engine, BinsHoldEachBasesOwnValue) {
  check_bins(Output::log_likelihood, 1);
  check_bins(Output::log_likelihood, 37);
  check_bins(Output::hidden, 1);
}

TEST_P(Engine, AForkGivesWhatEachSequenceGetsAlone) {
  check_forks({.output = Output::class_logits, .pool = models::Pool::last});
  use_classifier(true);
  check_forks({.output = Output::class_logits});
  for (const models::Config& config : small_configs()) {
    SCOPED_TRACE(config.ssm.dump());
    use(config);
    check_forks({.output = Output::log_likelihood, .bin = 1});
  }
}

// On several CPU threads it goes through the blocks as a wavefront.
TEST_P(Engine, ALoneLongSequenceGivesWhatItDoesInOnePass) {
  for (const models::Config& config : small_configs()) {
    SCOPED_TRACE(config.to_json().dump());
    use(config);
    const std::string text = random_dna(2600, 1);
    const io::Bases bases = bases_of(text);
    const EngineSettings settings{.output = Output::hidden, .both_strands = false, .batch_tokens = 1500};
    std::optional query = pipelines::Query{{{&bases, {0, bases.size()}}}};
    std::vector<double> mean;
    run(
        settings, [&] { return std::exchange(query, std::nullopt); },
        [&](auto batch) {
          if (!batch.empty()) mean = batch[0]->mean();
        });
    EXPECT_LT(relative_error(at::tensor(mean), expected(text, settings)), GetParam().is_bf16() ? 1e-2 : 1e-5);
  }
}

TEST_P(Engine, NeverDividesAPieceOfABidirectionalModel) {
  use({.layers = 2, .width = 21, .bidirectional = true});
  check_all_cuts(Output::hidden, models::Pool::mean);
  check_forks({.output = Output::hidden});
}

TEST_P(Engine, GoesOnInSmallerPartsWhenMemoryRunsShort) {
  if (GetParam().device.is_cuda()) GTEST_SKIP() << "the shortage is staged on the CPU";
  constexpr size_t kBytes = 24000;
  check({Output::log_likelihood}, kBytes);
  check({Output::hidden, models::Pool::last}, kBytes);
  check({Output::class_logits, models::Pool::mean}, kBytes);
}

INSTANTIATE_TEST_SUITE_P(On, Engine, testing::ValuesIn(devices()), testing::PrintToStringParamName());

}  // namespace
}  // namespace dnamamba::test
