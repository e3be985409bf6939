// A few of NCBI's taxa, and some made-up ones from 90001 on, in the layout of its taxdump.
#pragma once

#include <array>
#include <string>

namespace dnamamba::test {

struct Taxdump {
  std::string nodes, names, merged = "90099\t|\t90002\t|\n";

  Taxdump() {
    using Node = std::array<const char*, 4>;
    for (const auto& [taxid, parent, rank, name] :
         {Node{"1", "1", "no rank", "root"}, Node{"131567", "1", "no rank", "cellular organisms"},
          Node{"2", "131567", "superkingdom", "Bacteria"}, Node{"1783272", "2", "clade", "Terrabacteria group"},
          Node{"1239", "1783272", "phylum", "Bacillota"}, Node{"90001", "1239", "genus", "Exemplum"},
          Node{"90002", "90001", "species", "Exemplum primum"},
          Node{"90003", "90001", "species", "Exemplum <b>alterum"},
          Node{"90004", "90002", "strain", "Exemplum primum K1"}, Node{"2759", "131567", "superkingdom", "Eukaryota"},
          Node{"9606", "2759", "species", "Homo sapiens"}, Node{"10239", "1", "acellular root", "Viruses"},
          Node{"90005", "10239", "species", "Wide virus"}, Node{"90006", "90005", "no rank", "Wide virus 2"}}) {
      nodes += std::string(taxid) + "\t|\t" + parent + "\t|\t" + rank + "\t|\t\t|\n";
      names += std::string(taxid) + "\t|\tanother name\t|\t\t|\tsynonym\t|\n" + taxid + "\t|\t" + name +
               "\t|\t\t|\tscientific name\t|\n";
    }
  }
};

}  // namespace dnamamba::test
