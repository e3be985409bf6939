#include "pipelines/classify/sample_outputs.hpp"

#include <fmt/format.h>

#include "io/base/error.hpp"
#include "io/base/units.hpp"
#include "pipelines/classify/call_format.hpp"
#include "pipelines/classify/html_report.hpp"
#include "pipelines/classify/reports.hpp"
#include "pipelines/classify/verdict.hpp"

namespace dnamamba::pipelines {
namespace {

void prefetch(const void* start, size_t bytes) {
  constexpr size_t kCacheLine = 64;
  for (size_t at = 0; at < bytes; at += kCacheLine) __builtin_prefetch(static_cast<const char*>(start) + at);
  // GCC drops the call of a function that only prefetches.
  asm volatile("");
}

// Other threads made a result's parts, long before. Each level of pointers is fetched one result ahead of the next.
void prefetch_after(std::span<const std::shared_ptr<Result>> results, size_t i) {
  if (i + 3 >= results.size()) return;
  prefetch(results[i + 3].get(), sizeof(Result));
  const Result& result = *results[i + 2];
  prefetch(result.query.origin.get(), sizeof(io::Fragment));
  prefetch(result.query.mates.data(), 1);
  prefetch(result.strands[0].values.data(), std::span(result.strands[0].values).size_bytes());
  prefetch(result.hits.clades.data(), std::span(result.hits.clades).size_bytes());
  prefetch(results[i + 1]->query.origin->first.id.data(), 1);
}

}  // namespace

SampleOutputs::SampleOutputs(const ClassifyOptions& options, const ReadSample& sample, const Classifier& classifier,
                             const ReadSelection& selection, const RunFacts& facts, int64_t threads)
    : options_(options),
      sample_(sample),
      selection_(selection),
      facts_(facts),
      composition_(classifier),
      calls_(sample.calls, io::column_names(call_columns(options, classifier)), options.inference.shard) {
  // A sheet's samples have names for these even where the model gives no composition.
  if (!classifier.chooses_taxon()) return;
  if (!sample.report.empty()) report_.emplace(sample.report);
  if (!sample.html.empty()) html_.emplace(sample.html);
  if (classifier.index) abundance_.emplace(classifier);
  if (classifier.index && !sample.abundance.empty()) shares_.emplace(sample.abundance);
  if (classifier.finds_foreign_spans() && !sample.foreign.empty()) foreign_.emplace(sample.foreign);
  if (!sample.reads.first.empty()) {
    reads_.emplace(sample.reads,
                   io::BamOptions{facts.producer, threads, sample.inputs().size() > 1, sample.files.size() > 1},
                   !selection.filters());
  }
}

void SampleOutputs::add(std::span<const std::shared_ptr<Result>> results, const models::PreparedModel& model) {
  const Classifier& classifier = composition_.classifier();
  std::vector<Call>& calls = batch_calls_;
  if (calls.size() < results.size()) calls.resize(results.size());
  calls_.add(results, [&](size_t i) {
    const Result& result = *results[i];
    prefetch_after(results, i);
    const Call call = classifier.call(result, model);
    // A copy reuses the last batch's memory, so each call is made and freed in memory that is in this thread's cache.
    calls[i] = call;
    return call_line(options_, classifier, result.query, call);
  });
  if (!classifier.chooses_taxon()) return;
  if (abundance_)
    abundance_->add(std::span(calls).first(results.size()), [&](size_t i) -> const auto& { return results[i]->hits; });
  for (size_t i = 0; i < results.size(); ++i) {
    const Result& result = *results[i];
    if (calls[i].is_duplex_parent) {
      ++duplex_parents_;
    } else {
      composition_.add(calls[i]);
    }
    if (foreign_ && !calls[i].foreign.empty())
      foreign_->write(foreign_bed_lines(classifier.taxonomy, result.query, calls[i]));
    if (reads_) copy_read(result, calls[i]);
  }
}

void SampleOutputs::settle_read_files(const io::FragmentReader& reader) {
  if (reader.has_mates() || options_.interleaved || sample_.has_two_mate_files() || sample_.reads.second.empty())
    return;
  // One command serves all of a sheet's samples, so --reads-out2 does not say that this one is paired.
  if (!options_.outdir.empty()) return reads_->use_one_file();
  if (offered_ > 0 && sample_.files.size() > 1)
    throw Error(
        "--reads-out2 is for pairs, but no read was known as a mate; give --paired if the two files hold mates");
}

void SampleOutputs::copy_read(const Result& result, const Call& call) {
  const ReadSelection::Place place = selection_.place(call, result);
  ++offered_;
  if (place == ReadSelection::Place::ambiguous) ++ambiguous_;
  if (!selection_.keeps(place)) return;
  ++copied_;
  std::optional<io::CallTags> tags;
  if (!selection_.filters()) {
    const io::Taxonomy& taxonomy = composition_.classifier().taxonomy;
    tags = {taxonomy.label(call.taxon), taxonomy.number(call.taxon)};
    if (call.taxon != io::Taxonomy::kRoot) tags->confidence = call.confidence;
  }
  reads_->write(*result.query.origin, tags);
}

SampleSummary SampleOutputs::summarise() const {
  const io::Taxonomy& taxonomy = composition_.classifier().taxonomy;
  SampleSummary summary{sample_.name, composition_.outcomes().total()};
  if (abundance_) {
    summary.profile = abundance_->estimate();
    summary.verdict =
        verdict(summary.profile, composition_.direct_calls(), taxonomy, composition_.classifier().index->sampled);
    return summary;
  }
  std::vector<double> own(taxonomy.size());
  own[io::Taxonomy::kRoot] = composition_.share(composition_.outcomes().unclassified);
  for (const Composition::Clade& clade : composition_.clades())
    own[clade.taxon] = composition_.share(clade.direct_calls);
  summary.profile = Profile::of(taxonomy, own, 0);
  return summary;
}

SampleSummary SampleOutputs::commit(const io::FragmentReader* reader) {
  if (reader != nullptr) reader->log_summary();
  const bool copies = reads_ && reader != nullptr;
  SampleSummary summary = summarise();
  if (report_) report_->write(kraken_report(composition_, options_.inference.shard));
  if (html_) html_->write(html_report(composition_, summary, facts_));
  if (shares_) shares_->write(abundance_table(summary.profile, composition_.classifier().taxonomy));
  if (copies) settle_read_files(*reader);
  if (copies) reads_->commit(reader->sam_headers());
  for (std::optional<io::OutputFile>* file : {&report_, &html_, &shares_, &foreign_}) {
    if (*file) (*file)->commit();
  }
  calls_.commit();
  if (copies) log_copies(reader->counts());
  log_summary(summary);
  return summary;
}

void SampleOutputs::log_summary(const SampleSummary& summary) const {
  if (duplex_parents_ > 0)
    io::note(io::count_of(duplex_parents_, "row") +
             " of duplex parents (dx:i:-1) not counted, as their duplex reads are");
  if (summary.rows == 0) return;
  io::note(composition_summary(composition_));
  if (const int64_t count = composition_.with_foreign_spans(); count > 0) {
    io::note(fmt::format("{} with a stretch of another organism; {}", io::count_of(count, "record"),
                         foreign_ ? foreign_->name() + " has the spans" : "--foreign FILE writes the spans as BED"));
  }
  if (!summary.verdict.empty()) io::note("verdict: " + summary.verdict);
}

void SampleOutputs::log_copies(const io::AlignmentCounts& counts) const {
  std::string message = fmt::format("wrote {} of {} to {}", copied_, io::count_of(offered_, "read"),
                                    sample_.reads.first == "-" ? "stdout" : sample_.reads.first);
  if (ambiguous_ > 0) {
    message += fmt::format("; {} may or may not belong to the taxon, and were {}", ambiguous_,
                           options_.keep_ambiguous.value_or(false) ? "kept" : "dropped (--ambiguous keep keeps them)");
  }
  io::note(message);
  for (const std::string& caveat : selection_.caveats()) io::warn(caveat);
  if (counts.skipped_secondary + counts.skipped_supplementary > 0)
    io::warn("secondary and supplementary alignments are not copied to --reads-out");
}

}  // namespace dnamamba::pipelines
