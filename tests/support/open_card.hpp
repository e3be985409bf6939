#pragma once

#include "models/format/card.hpp"

namespace dnamamba::test {

// Bacteria, Eukaryota and Fungi are modelled, and the index holds only a sample of yeast.
inline models::Card open_card() {
  models::Card card{.context = 2048, .classes = {"one", "two", "three", "yeast"}};
  card.taxa = {{"Bacteria", "", 2, "superkingdom"},     {"Bacillota", "Bacteria", 1239, "phylum"},
               {"Pair", "Bacillota", 0, "genus"},       {"one", "Pair", 0, "species"},
               {"two", "Pair", 0, "species"},           {"three", "Bacteria", 0, "species"},
               {"Eukaryota", "", 2759, "superkingdom"}, {"Fungi", "Eukaryota", 4751, "kingdom"},
               {"yeast", "Fungi", 4932, "species"}};
  card.index = {.kmer_length = 21, .densities = {8}};
  const io::Taxonomy taxonomy = card.taxonomy();
  for (const char* name : {"Bacteria", "Eukaryota", "Fungi"})
    card.index->modelled.push_back(taxonomy.find(name).value());
  card.index->sampled = {taxonomy.find("yeast").value()};
  return card;
}

}  // namespace dnamamba::test
