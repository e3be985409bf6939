#include "pipelines/classify/sample_outputs.hpp"

#include <fmt/format.h>

#include "io/base/error.hpp"
#include "io/base/units.hpp"
#include "pipelines/classify/call_format.hpp"
#include "pipelines/classify/html_report.hpp"
#include "pipelines/classify/reports.hpp"

namespace dnamamba::pipelines {

SampleOutputs::SampleOutputs(const ClassifyOptions& options, const ReadSample& sample, const Classifier& classifier,
                             const ReadSelection& selection, io::Producer producer, int64_t threads)
    : options_(options),
      sample_(sample),
      selection_(selection),
      producer_(std::move(producer)),
      composition_(classifier),
      calls_(sample.calls, call_columns(options, classifier), options.inference.shard) {
  // A sheet's samples have names for these even where the model gives no composition.
  if (!classifier.chooses_taxon()) return;
  if (!sample.report.empty()) report_.emplace(sample.report);
  if (!sample.html.empty()) html_.emplace(sample.html);
  if (!sample.reads.first.empty()) {
    reads_.emplace(sample.reads,
                   io::BamOptions{producer_, threads, sample.inputs().size() > 1, sample.files.size() > 1},
                   !selection.filters());
  }
}

void SampleOutputs::add(std::span<const std::shared_ptr<Result>> results, const models::PreparedModel& model) {
  const Classifier& classifier = composition_.classifier();
  std::vector<Call> calls(results.size());
  calls_.add(results, [&](size_t i) {
    const Result& result = *results[i];
    calls[i] = classifier.call(result, model);
    return call_line(options_, classifier, result.query, calls[i]);
  });
  if (!classifier.chooses_taxon()) return;
  for (size_t i = 0; i < results.size(); ++i) {
    const io::Fragment& fragment = *results[i]->query.origin;
    if (fragment.first.is_duplex_parent) {
      ++duplex_parents_;
    } else {
      composition_.add(calls[i]);
    }
    if (reads_) copy_read(fragment, calls[i]);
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

void SampleOutputs::copy_read(const io::Fragment& fragment, TaxonCall call) {
  ++offered_;
  if (selection_.is_ambiguous(call.taxon)) ++ambiguous_;
  if (!selection_.keeps(call.taxon)) return;
  ++copied_;
  std::optional<io::CallTags> tags;
  if (!selection_.filters()) {
    const io::Taxonomy& taxonomy = composition_.classifier().taxonomy;
    tags = {taxonomy.label(call.taxon), taxonomy.number(call.taxon)};
    if (call.taxon != io::Taxonomy::kRoot) tags->confidence = call.confidence;
  }
  reads_->write(fragment, tags);
}

void SampleOutputs::commit(const io::FragmentReader& reader) {
  reader.log_summary();
  if (report_) report_->write(kraken_report(composition_, options_.inference.shard));
  if (html_) html_->write(html_report(composition_, sample_.name, producer_));
  if (reads_) settle_read_files(reader);
  if (reads_) reads_->commit(reader.sam_headers());
  if (report_) report_->commit();
  if (html_) html_->commit();
  calls_.commit();
  if (reads_) log_copies(reader.counts());
  if (duplex_parents_ > 0)
    io::note(io::count_of(duplex_parents_, "row") +
             " of duplex parents (dx:i:-1) not counted, as their duplex reads are");
  if (composition_.outcomes().total() > 0) io::note(composition_summary(composition_));
}

void SampleOutputs::log_copies(const io::AlignmentCounts& counts) const {
  std::string message = fmt::format("wrote {} of {} to {}", copied_, io::count_of(offered_, "read"),
                                    sample_.reads.first == "-" ? "stdout" : sample_.reads.first);
  if (ambiguous_ > 0) {
    message += fmt::format("; {} were unclassified or called above the taxon, and were {}", ambiguous_,
                           options_.keep_ambiguous.value_or(false) ? "kept" : "dropped (--ambiguous keep keeps them)");
  }
  io::note(message);
  if (counts.skipped_secondary + counts.skipped_supplementary > 0)
    io::warn("secondary and supplementary alignments are not copied to --reads-out");
}

}  // namespace dnamamba::pipelines
