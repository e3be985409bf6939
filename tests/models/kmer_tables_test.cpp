#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include "tests/support/bases.hpp"
#include "tests/support/files.hpp"
#include "tests/support/models.hpp"

namespace dnamamba::test {
namespace {

using KmerTables = OnBackend;

TEST_P(KmerTables, AddTheRowOfEachWholeKmer) {
  const std::vector<int64_t> lengths{2, 10};
  models::Model source = small_model({.layers = 1, .width = 5});
  source.add_kmer_tables({lengths, 3}, models::fresh_weights(1));
  for (const models::Parameter& parameter : source.table_parameters()) tensor_of(parameter).normal_();
  const Running model(std::move(source), GetParam());
  models::Tensors values, copies;  // the embedding, the two tables and the projection
  for (const auto& parameter : model.parameters()) {
    if (parameter.name != "backbone.embedding.weight" && !parameter.name.starts_with("kmers.")) continue;
    values.push_back(parameter.value);
    copies.push_back(parameter.value.detach().cpu().clone().requires_grad_());
  }

  const std::string dna = random_dna(30, 1) + 'N' + random_dna(12, 2);
  const auto index_of = [](char letter) { return static_cast<int64_t>(std::string_view("ACGTN").find(letter)); };
  models::KmerCoder coder;
  std::vector<int32_t> codes;
  const at::Tensor expected = copies[0].new_zeros({std::ssize(dna), 5});
  for (int64_t end = 1; end <= std::ssize(dna); ++end) {
    const int64_t token = io::kTokenA + index_of(dna[end - 1]);
    codes.push_back(coder(token));
    expected[end - 1] += copies[0][token];
    for (int64_t table = 0; table < 2; ++table) {
      const int64_t k = lengths[table];
      if (end < k || dna.substr(end - k, k).find('N') != std::string::npos) continue;
      int64_t row = 0;
      for (const char letter : dna.substr(end - k, k)) row = 4 * row + index_of(letter);
      expected[end - 1] += copies[3].narrow(1, 3 * table, 3).mv(copies[1 + table][row]);
    }
  }

  const at::Tensor actual = model.features(at::tensor(codes), {}, 0), d_output = random(actual.sizes());
  EXPECT_LT(relative_error(actual, expected), 1e-5);
  actual.backward(d_output);
  expected.backward(d_output.cpu());
  for (size_t i = 0; i < values.size(); ++i) EXPECT_LT(relative_error(values[i].grad(), copies[i].grad()), 1e-5) << i;

  const c10::NoGradGuard inference;
  EXPECT_LT(relative_error(model.features(at::tensor(codes), {}, 0), expected), 1e-5);
}

TEST(KmerTokeniser, GivesTheCodersIdsAtAnyLength) {
  constexpr int64_t kPatch = 8;
  models::Model model = small_model({.layers = 1, .width = 5});
  model.add_kmer_tables({{3}, 4, kPatch}, models::fresh_weights(1));
  for (int64_t length = 1; length < 100; ++length) {
    const int64_t halo = length % 11, rows = (length + kPatch - 1) / kPatch;
    std::vector<io::Token> tokens = tokens_of(random_dna(halo + length, length));
    if (length % 7 == 0) tokens[length / 2] = io::kTokenN;
    const models::Array ids = models::host_array(models::Type::int32, rows, kPatch);
    model.backbone().tokeniser().write_ids(std::span(tokens).first(halo), std::span(tokens).subspan(halo, length), ids);

    models::KmerCoder coder;
    std::vector<int32_t> codes(halo + length + 1);
    for (int64_t i = 0; i < std::ssize(codes); ++i) codes[i] = coder(i < halo + length ? tokens[i] : io::kTokenN);
    for (int64_t i = 0; i < ids.size(); ++i)
      ASSERT_EQ(ids.as<int32_t>()[i], codes[halo + std::min(i, length)]) << length;
  }
}

TEST_P(KmerTables, APatchSumsTheRowsOfItsBasesAndHits) {
  constexpr int64_t kPatch = 8, kPatches = 6, kWide = 35;
  models::Model source = small_model({.layers = 1, .width = 5});
  source.add_kmer_tables({{3}, kWide, kPatch}, models::fresh_weights(1));
  for (const models::Parameter& parameter : source.table_parameters()) tensor_of(parameter).normal_();
  const Running model(std::move(source), GetParam());
  models::Tensors values, copies;  // the table, that of hits, and the projection
  for (const auto& parameter : model.parameters()) {
    if (!parameter.name.starts_with("kmers.")) continue;
    values.push_back(parameter.value);
    copies.push_back(parameter.value.detach().cpu().clone().requires_grad_());
  }

  // One patch is all N, and the last is not full.
  const std::string dna = random_dna(14, 1) + std::string(11, 'N') + random_dna(18, 2);
  std::vector<io::Token> tokens = tokens_of(dna);
  const std::map<int64_t, int64_t> hit_rows{{5, 1}, {7, 2}, {30, 3}, {42, 2}};
  const std::vector<io::Kmer> kmers{{.position = 5},
                                    {.position = 7, .taxon = 1},
                                    {.position = 30, .taxon = 2, .repeats = true},
                                    {.position = 42, .taxon = 0}};
  const at::Tensor ids = at::zeros({kPatches, kPatch}, at::kInt);
  const models::Tokeniser& tokeniser = model.model.backbone().tokeniser();
  tokeniser.write_ids({}, tokens, as_array(ids));
  tokeniser.add_hits(kmers, as_array(ids));

  const at::Tensor expected = copies[0].new_zeros({kPatches, 5});
  for (int64_t at = 0; at < std::ssize(dna); ++at) {
    if (dna[at] == 'N') continue;
    expected[at / kPatch] +=
        copies[2].narrow(1, kWide, kWide).mv(copies[1][hit_rows.contains(at) ? hit_rows.at(at) : 0]);
    if (at < 2 || dna.substr(at - 2, 3).find('N') != std::string::npos) continue;
    int64_t row = 0;
    for (const char letter : dna.substr(at - 2, 3)) row = 4 * row + static_cast<int64_t>(io::kBaseLetters.find(letter));
    expected[at / kPatch] += copies[2].narrow(1, 0, kWide).mv(copies[0][row]);
  }

  const at::Tensor actual = model.features(ids, {{kPatches}}, 0), d_output = random(actual.sizes());
  EXPECT_LT(relative_error(actual, expected), 1e-5);
  actual.backward(d_output);
  expected.backward(d_output.cpu());
  for (size_t i = 0; i < values.size(); ++i) EXPECT_LT(relative_error(values[i].grad(), copies[i].grad()), 1e-5) << i;

  const c10::NoGradGuard inference;
  EXPECT_LT(relative_error(model.features(ids, {{kPatches}}, 0), expected), 1e-5);
}

TEST_P(KmerTables, FramesAddARowForEachPlaceInThree) {
  models::Model source = small_model({.layers = 1, .width = 5, .bidirectional = true, .alternating = true});
  source.add_kmer_tables({.lengths = {2}, .width = 3, .frames = true}, models::fresh_weights(1));
  const Running model(std::move(source), GetParam());
  const std::vector<io::Token> tokens(12, io::kTokenN);
  const at::Tensor ids = at::zeros({12, 1}, at::kInt);
  model.model.backbone().tokeniser().write_ids({}, tokens, as_array(ids));
  const auto value_of = [&](const char* name) {
    return std::ranges::find(model.parameters(), name, &models::TrainedParameter::name)->value;
  };
  const at::Tensor frames = value_of("kmers.frames"), projection = value_of("kmers.projection").narrow(1, 3, 3);
  const at::Tensor actual = model.features(ids, {}, 0), d_output = random(actual.sizes());
  const at::Tensor expected =
      frames.narrow(0, 0, 3).mm(projection.t()).repeat({4, 1}) + value_of("backbone.embedding.weight")[io::kTokenN];
  EXPECT_LT(relative_error(actual, expected), 1e-5);
  actual.backward(d_output);
  EXPECT_LT(relative_error(frames.grad().narrow(0, 0, 3), d_output.view({4, 3, 5}).sum(0).mm(projection)), 1e-5);
}

// The tables are fp32 whatever the precision.
INSTANTIATE_TEST_SUITE_P(On, KmerTables, testing::Values(devices()[0], devices()[3]),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace dnamamba::test
