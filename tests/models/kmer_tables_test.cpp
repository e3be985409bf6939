#include "models/inputs/kmer_tables.hpp"

#include <ATen/ops/tensor.h>

#include "tests/support/files.hpp"
#include "tests/support/tensors.hpp"

namespace dnamamba::test {
namespace {

using KmerTables = OnBackend;

TEST_P(KmerTables, AddTheRowOfEachWholeKmer) {
  const std::vector<int64_t> lengths{2, 10};
  std::vector<models::Parameter> parameters;
  const models::WeightSource weights = [&](const std::string&, at::IntArrayRef shape, const models::Initialiser&) {
    return random(shape).cpu();
  };
  const models::KmerTables tables({lengths, 3}, 5, {weights, GetParam().device, parameters, ""});
  const std::string dna = random_dna(30, 1) + 'N' + random_dna(12, 2);
  models::KmerCoder coder;
  std::vector<int32_t> codes;
  for (const char letter : dna) codes.push_back(coder(io::kTokenA + std::string_view("ACGTN").find(letter)));

  const at::Tensor residual = random({std::ssize(dna), 5}), expected = residual.clone();
  for (int64_t end = 1; end <= std::ssize(dna); ++end) {
    for (int64_t table = 0; table < 2; ++table) {
      const int64_t k = lengths[table];
      if (end < k || dna.substr(end - k, k).find('N') != std::string::npos) continue;
      int64_t row = 0;
      for (const char letter : dna.substr(end - k, k))
        row = 4 * row + static_cast<int64_t>(std::string_view("ACGT").find(letter));
      expected[end - 1] +=
          parameters[2].value.detach().narrow(1, 3 * table, 3).mv(parameters[table].value.detach()[row]);
    }
  }
  const at::Tensor on_device = at::tensor(codes).to(GetParam().device);
  EXPECT_LT(relative_error(tables.added_to(residual, on_device), expected), 1e-5);
  EXPECT_EQ(models::KmerTables::tokens(on_device)[30].item<int>(), io::kTokenN);
}

INSTANTIATE_TEST_SUITE_P(On, KmerTables, testing::ValuesIn(devices()), testing::PrintToStringParamName());

}  // namespace
}  // namespace dnamamba::test
