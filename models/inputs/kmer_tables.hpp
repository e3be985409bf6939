#pragma once

#include "models/format/kmer_codes.hpp"
#include "models/inputs/input_layer.hpp"

namespace dnamamba::models {

// ProjectedTables with a table for each length k, indexed by the last k bases. A k-mer that holds an N or reaches
// before the start adds nothing. Its ids are a KmerCoder's. Without patches, fresh tables are zero, so they leave a
// trained backbone as it was.
//
// With patches, each table's rows are summed over a patch's bases, and the embedding gives way to one more table, which
// is indexed by whether an index was asked for the k-mer that ends at a base, and what it said.
//
// With frames, one more table is indexed by the position modulo 3. A state can then keep each reading frame's evidence
// apart, which decay alone cannot. It is for models that read each sequence whole.
std::unique_ptr<InputLayer> make_kmer_tables(const KmerShape& shape, WeightId embedding, int64_t residual_width,
                                             const ParameterScope& scope);

}  // namespace dnamamba::models
