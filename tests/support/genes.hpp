// Random sequence with genes planted in it, and their annotation in several dialects.
#pragma once

#include <algorithm>
#include <string>

#include "io/base/random.hpp"
#include "io/sequence/transcript.hpp"
#include "tests/support/files.hpp"

namespace dnamamba::test {

struct PlantedGenes {
  std::string letters;
  std::vector<io::Transcript> genes;  // without UTRs

  PlantedGenes(int64_t count, int64_t seed) {
    io::Random random{seed};
    for (int64_t i = 0; i <= count; ++i) {
      letters += random_dna(40 + random.below(300), random.below(1 << 30));
      if (i < count) plant(random);
    }
  }

  [[nodiscard]] io::Genome genome() const { return {{"g.fa"}, {{"chr1", io::packed(letters)}}}; }

  // As Ensembl writes it: the stop codon lies outside the CDS, and `1` is chr1.
  [[nodiscard]] std::string gtf() const {
    std::string text = "#!genome-build none\n";
    for (size_t i = 0; i < genes.size(); ++i) {
      const std::string ids = "gene_id \"g" + std::to_string(i) + "\"; transcript_id \"t" + std::to_string(i) + "\";";
      std::vector<io::Range> coding = genes[i].coding;
      (genes[i].strand == io::Strand::forward ? coding.back().end -= 3 : coding.front().start += 3);
      for (const io::Range& exon : genes[i].exons) text += row("1", "exon", exon, genes[i], ids);
      for (const io::Range& part : coding) text += row("1", "CDS", part, genes[i], ids);
    }
    return text;
  }

  // As NCBI does, with a shorter second transcript for each gene.
  [[nodiscard]] std::string gff3() const {
    std::string text = "##gff-version 3\n";
    for (size_t i = 0; i < genes.size(); ++i) {
      const io::Transcript& gene = genes[i];
      const std::string id = std::to_string(i);
      for (const io::Range& part : gene.coding) {
        const bool is_first = part == (gene.strand == io::Strand::forward ? gene.coding.front() : gene.coding.back());
        text += row("chr1", "CDS", part, gene, std::string("ID=cds;Parent=b").append(id) + (is_first ? ",a" + id : ""));
      }
      for (const std::string& rna : {'a' + id, 'b' + id})
        text +=
            row("chr1", "mRNA", gene.span(), gene, std::string("ID=").append(rna).append(";Parent=gene").append(id));
    }
    return text + "##FASTA\n>chr1\nACGT\n";
  }

 private:
  static std::string row(const std::string& contig, const std::string& type, io::Range range,
                         const io::Transcript& gene, const std::string& attributes) {
    return contig + "\ttest\t" + type + '\t' + std::to_string(range.start + 1) + '\t' + std::to_string(range.end) +
           "\t.\t" + sign_of(gene.strand) + "\t.\t" + attributes + '\n';
  }

  void plant(io::Random& random) {
    std::string message = "ATG", unspliced;
    for (const int64_t length = 150 + 3 * random.below(100); std::ssize(message) < length;) {
      const std::string codon = random_dna(3, random.below(1 << 30));
      if (!io::is_stop_codon(codon)) message += codon;
    }
    message += std::array{"TAA", "TAG", "TGA"}[random.below(3)];
    io::Transcript gene{
        .strand = random.coin() ? io::Strand::forward : io::Strand::reverse, .has_start = true, .has_stop = true};
    for (size_t done = 0; done < message.size();) {
      if (done > 0)
        unspliced +=
            (random.below(8) == 0 ? "GC" : "GT") + random_dna(30 + random.below(200), random.below(1 << 30)) + "AG";
      size_t length = 4 + random.below(150);
      if (done + length + 4 > message.size()) length = message.size() - done;
      gene.coding.push_back({std::ssize(unspliced), static_cast<int64_t>(unspliced.size() + length)});
      unspliced += message.substr(done, length);
      done += length;
    }
    const int64_t start = std::ssize(letters), end = start + std::ssize(unspliced);
    for (io::Range& part : gene.coding) {
      part = gene.strand == io::Strand::forward ? io::Range{start + part.start, start + part.end}
                                                : io::Range{end - part.end, end - part.start};
    }
    gene.exons = gene.coding = io::joined_ranges(gene.coding);
    letters += gene.strand == io::Strand::forward ? unspliced : reverse_complement(unspliced);
    genes.push_back(gene);
  }
};

// For comparisons that can be read when they fail.
inline std::vector<std::string> described(std::vector<io::Transcript> genes) {
  std::ranges::sort(genes, {}, [](const io::Transcript& gene) { return std::pair(gene.span().start, gene.strand); });
  std::vector<std::string> all;
  for (const io::Transcript& gene : genes) {
    std::string& text = all.emplace_back(sign_of(gene.strand) + std::to_string(gene.phase));
    text.append(gene.has_start ? " start" : "").append(gene.has_stop ? " stop" : "");
    for (const io::Range& part : gene.coding) text += ' ' + std::to_string(part.start) + '-' + std::to_string(part.end);
  }
  return all;
}

}  // namespace dnamamba::test
