// dnamamba as a library. It needs only C++17 and the standard library, and prints nothing but warnings.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace dnamamba {

// Results are those of `dnamamba embed` and `dnamamba score` with their defaults. Failures throw std::runtime_error.
// Use one object from one thread at a time.
class Model {
 public:
  // A model's folder or a bundled name, as -m takes it; auto, cpu, cuda or cuda:N; and 0 threads for all.
  explicit Model(const std::string& name = "@base-v2", const std::string& device = "auto", int64_t threads = 0);

  [[nodiscard]] int64_t width() const;

  // A vector of width() values for each sequence. One without any A, C, G or T gets NaN.
  [[nodiscard]] std::vector<std::vector<float>> embed(const std::vector<std::string>& sequences) const;

  // Natural logarithms, or NaN likewise. It needs a causal model without a head.
  [[nodiscard]] std::vector<double> log_likelihoods(const std::vector<std::string>& sequences) const;

 private:
  struct Loaded;

  std::shared_ptr<const Loaded> loaded_;
};

}  // namespace dnamamba
