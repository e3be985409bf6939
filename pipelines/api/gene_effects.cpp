#include "pipelines/api/gene_effects.hpp"

#include <map>
#include <tuple>

#include "models/heads/base_outputs.hpp"
#include "pipelines/api/owning_query.hpp"

namespace dnamamba::pipelines {
namespace {

// One pass of the model: over a window of the reference, or with one of a locus's alleles in it.
struct AllelePass {
  Locus* locus;
  const std::string* alt;

  [[nodiscard]] std::string letters(io::Range range) const {
    if (alt == nullptr) return locus->contig->letters(range);
    return locus->contig->letters({range.start, locus->site.start}) + *alt +
           locus->contig->letters({locus->site.end, range.end});
  }
};

std::vector<AllelePass> plan_passes(std::span<Locus> loci) {
  std::map<std::tuple<const io::Bases*, int64_t, int64_t>, size_t> places;
  std::vector<std::vector<AllelePass>> by_window;
  for (Locus& locus : loci) {
    const auto [place, is_new] =
        places.try_emplace({locus.contig, locus.window.start, locus.window.end}, by_window.size());
    if (is_new) by_window.push_back({{&locus, nullptr}});
    for (const std::string& alt : locus.alts) by_window[place->second].push_back({&locus, &alt});
  }
  std::vector<AllelePass> passes;
  for (const std::vector<AllelePass>& own : by_window) passes.insert(passes.end(), own.begin(), own.end());
  return passes;
}

// What an effect can reach, with all of a repeat along which an indel can move.
io::Range reach_of(const Locus& locus, const std::string& alt) {
  int64_t end = locus.site.end;
  if (std::ssize(alt) != locus.site.length()) {
    const io::Range rest{locus.site.start, locus.window.end};
    const std::string ref = locus.contig->letters(rest), changed = alt + ref.substr(locus.site.length());
    end += std::ranges::mismatch(ref, changed).in1 - ref.begin();
  }
  return io::overlap({locus.site.start - kEffectReach, end + kEffectReach}, locus.window);
}

}  // namespace

void find_gene_effects(const models::PreparedModel& model, const Runtime& runtime, const EngineSettings& settings,
                       std::span<Locus> loci) {
  const models::BaseOutputs outputs(model.model.card);
  const std::vector<AllelePass> passes = plan_passes(loci);
  const QuerySource source = [&, next = passes.begin()]() mutable -> std::optional<Query> {
    if (next == passes.end()) return std::nullopt;
    const AllelePass& pass = *next++;
    return owning_query(io::packed(pass.letters(pass.locus->window)));
  };
  const auto probabilities = [&](const Result& result, int64_t first, size_t count) {
    const std::span<const float> logits =
        std::span(result.bins).subspan(first * outputs.width(), count * outputs.width());
    std::vector<float> rows(logits.begin(), logits.end());
    outputs.activate(rows, result.strand_count);
    return rows;
  };

  auto pass = passes.begin();
  std::shared_ptr<Result> of_reference;
  run_engine(model, runtime, settings, source, [&](auto results) {
    for (const auto& result : results) {
      const AllelePass own = *pass++;
      if (own.alt == nullptr) {
        of_reference = result;
        continue;
      }
      const io::Range reach = reach_of(*own.locus, *own.alt);
      const std::string ref = own.locus->contig->letters(reach), alt = own.letters(reach);
      const int64_t first = reach.start - own.locus->window.start;
      VariantEffect effect = largest_effect({ref, probabilities(*of_reference, first, ref.size())},
                                            {alt, probabilities(*result, first, alt.size())});
      effect.position += reach.start;
      own.locus->scores.push_back(effect.size);
      own.locus->effects.push_back(effect);
    }
  });
}

}  // namespace dnamamba::pipelines
