#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/formats/safetensors.hpp"
#include "models/autograd/derive.hpp"
#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {

// AdamW as in the Mamba paper: β 0.9 and 0.95, weight decay on matrices, gradient norm clipped at 1.
class AdamW {
 public:
  explicit AdamW(models::TrainedParameters parameters, const Recipe& recipe = {});

  // Applies the gradients and clears them. `step` counts from 1. Returns their norm before clipping.
  at::Tensor update(int64_t step, double learning_rate);
  // With those two on the device, so that a CUDA graph can change them.
  at::Tensor update(const at::Tensor& step, const at::Tensor& learning_rate);
  void clear_gradients();

  // Zeros where there are none yet.
  std::vector<at::Tensor> gradients();
  [[nodiscard]] std::vector<at::Tensor> weights_and_moments() const;

  // Returns the file's checksum.
  [[nodiscard]] std::string save(const std::filesystem::path& path) const;
  void load(const io::SafetensorsFile& file);

 private:
  template <class Rate>
  at::Tensor apply(const at::Tensor& step, const Rate& learning_rate);

  double weight_decay_, epsilon_;
  models::TrainedParameters parameters_;
  std::vector<at::Tensor> means_, squares_;
};

}  // namespace dnamamba::pipelines
