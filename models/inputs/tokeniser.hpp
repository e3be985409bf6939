#pragma once

#include <span>

#include "io/sequence/copy_hints.hpp"
#include "io/sequence/sampled_kmers.hpp"
#include "models/arrays/array.hpp"

namespace dnamamba::models {

// From bases to the ids that an input layer takes. It runs on the host, for several batches at once.
class Tokeniser {
 public:
  Tokeniser() = default;
  Tokeniser(const Tokeniser&) = delete;
  Tokeniser& operator=(const Tokeniser&) = delete;
  virtual ~Tokeniser() = default;

  [[nodiscard]] virtual Type id_type() const = 0;
  // How many bases make one row of the model.
  [[nodiscard]] virtual int64_t patch() const { return 1; }
  // How many earlier bases an id can depend on.
  [[nodiscard]] virtual int64_t halo() const = 0;
  // One id for each token, into `ids`, which is [rows, patch]. `before` is the halo, or as much of it as the sequence
  // has.
  virtual void write_ids(std::span<const io::Token> before, std::span<const io::Token> tokens,
                         const Array& ids) const = 0;
  // Adds to those ids what an index says of the tokens' k-mers, if its input layer takes that.
  virtual void add_hits(std::span<const io::Kmer> /*kmers*/, const Array& /*ids*/) const {}
  // The same for the hints of each token.
  virtual void add_copy_hints(std::span<const io::CopyHints> /*hints*/, const Array& /*ids*/) const {}
};

}  // namespace dnamamba::models
