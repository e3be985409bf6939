// Prints the bundled base model's vector for a sequence, and the sequence's log-likelihood.
#include <dnamamba/dnamamba.hpp>
#include <iostream>

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> sequences{argc > 1 ? argv[1] : "GATTACA"};
    const dnamamba::Model model("@base-v2");
    const std::vector<std::vector<float>> vectors = model.embed(sequences);
    for (const float value : vectors[0]) std::cout << value << '\t';
    std::cout << model.log_likelihoods(sequences)[0] << '\n';
  } catch (const std::exception& failure) {
    std::cerr << "error: " << failure.what() << '\n';
    return 1;
  }
}
