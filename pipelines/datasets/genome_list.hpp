// The genomes that `finetune` is given: in classes, or in a taxonomy.
#pragma once

#include <variant>

#include "io/sequence/lineage.hpp"
#include "models/format/card.hpp"
#include "pipelines/datasets/class_files.hpp"

namespace dnamamba::pipelines {

// How much a file says of its taxon.
enum class Extent : uint8_t {
  whole,    // it is all of a genome, so a read that misses the index is of something else
  sample,   // it is part of one
  example,  // it shows what the groups above it look like, and stays out of the index
};

struct TaxonFiles {
  struct File {
    std::string path;
    io::Lineage lineage;
    Extent extent = Extent::whole;
    std::optional<io::Part> part;  // where all of the file has one

    [[nodiscard]] bool is_indexed() const {
      return extent != Extent::example && part.value_or(io::Part::train) == io::Part::train;
    }
  };

  std::vector<File> files;
};

// Empty for no model, or for one without an index.
std::optional<models::Card> card_with_index(const std::string& model);

std::variant<ClassFiles, TaxonFiles> list_genomes(const FinetuneOptions& options);

}  // namespace dnamamba::pipelines
