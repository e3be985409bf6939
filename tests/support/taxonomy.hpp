#pragma once

#include "io/sequence/taxonomy.hpp"

namespace dnamamba::test {

inline io::Taxonomy small_taxonomy() {
  return {{"human", "mouse", "yeast", "phage"},
          {{"human", "Mammalia", 9606},
           {"mouse", "Mammalia", 10090},
           {"yeast", "Eukaryota", 4932, "strain"},
           {"Mammalia", "Eukaryota", 40674, "class"},
           {"Eukaryota", "", 2759, "domain"}}};
}

}  // namespace dnamamba::test
