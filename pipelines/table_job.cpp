#include "pipelines/table_job.hpp"

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <map>
#include <utility>

#include "io/log.hpp"
#include "io/output_file.hpp"
#include "io/tsv.hpp"
#include "io/units.hpp"
#include "pipelines/model_source.hpp"

namespace dnamamba::pipelines {
namespace {

// One query for each fragment, or for each of a record's windows.
class FragmentQueries {
 public:
  FragmentQueries(io::FragmentReader& reader, std::optional<int64_t> window) : reader_(reader), window_(window) {}

  std::optional<Query> operator()() {
    if (!fragment_) {
      auto next = reader_.next();
      if (!next) return std::nullopt;
      fragment_ = std::make_shared<const io::Fragment>(std::move(*next));
      start_ = 0;
    }
    const io::Bases& bases = fragment_->first.bases;
    const io::Range range{start_, std::min(bases.size(), start_ + window_.value_or(bases.size()))};
    Query query{{{&bases, range}}, fragment_};
    if (const auto& mate = fragment_->second) query.mates.push_back({&mate->bases, {0, mate->bases.size()}});
    start_ = range.end;
    if (start_ == bases.size()) fragment_.reset();
    return query;
  }

 private:
  io::FragmentReader& reader_;
  std::optional<int64_t> window_;
  std::shared_ptr<const io::Fragment> fragment_;
  int64_t start_ = 0;
};

class TableWriter {
 public:
  TableWriter(const TableSpec& spec, io::OutputFile& file) : spec_(spec), file_(file) {
    for (const std::string& column : spec.columns) unwritten_ += '\t' + io::tsv_field(column);
    unwritten_ += '\n';
  }

  void add(std::span<const std::shared_ptr<Result>> results) {
    constexpr size_t kWriteBytes = size_t{1} << 16U;
    std::vector<std::string> lines(results.size());
    tbb::parallel_for(size_t{0}, results.size(), [&](size_t i) {
      lines[i] = io::tsv_field(results[i]->query.origin->first.id);
      spec_.append_fields(*results[i], lines[i]);
    });
    for (size_t i = 0; i < results.size(); ++i) {
      unwritten_.append(lines[i]) += '\n';
      bases_ += static_cast<double>(results[i]->length());
      if (const auto reason = missing_reason(*results[i]); !reason.empty()) ++missing_[reason];
    }
    rows_ += std::ssize(results);
    if (unwritten_.size() >= kWriteBytes) file_.write(std::exchange(unwritten_, {}));
    progress_.show(status());
  }

  void finish() {
    file_.write(unwritten_);
    file_.commit();
    for (const auto& [reason, count] : missing_)
      io::note(fmt::format("{} without values: {}", io::count_of(count, "row"), reason));
    io::note(status());
  }

 private:
  [[nodiscard]] std::string status() const {
    return fmt::format("{}, {} in {} ({}/s)", io::count_of(rows_, "row"), io::format_bases(bases_),
                       io::format_duration(watch_.seconds()), io::format_bases(bases_ / watch_.seconds()));
  }

  const TableSpec& spec_;
  io::OutputFile& file_;
  std::string unwritten_ = "id";
  int64_t rows_ = 0;
  double bases_ = 0;
  std::map<std::string_view, int64_t> missing_;
  io::Stopwatch watch_;
  io::Progress progress_;
};

EngineSettings engine_settings(const InferenceOptions& options, const TableSpec& spec, const models::Card& card) {
  const bool both = options.strand == StrandChoice::from_model ? card.strands == models::Strands::both
                                                               : options.strand == StrandChoice::both;
  return {spec.output, spec.pool, both, choose_context(options.context, card), options.batch_tokens};
}

}  // namespace

std::string_view missing_reason(const Result& result) {
  if (result.known_bases() > 0) return {};
  if (result.length() > 0) return "all_n";
  return result.query.origin->first.sequence_stored ? "empty" : "sequence_not_stored";
}

void run_table_job(const InferenceOptions& options, const std::function<TableSpec(const models::Model&)>& describe) {
  check_paths(options.model, options.inputs, options.reference, options.output);
  const Runtime runtime(options.common);
  const models::Model model = open_model(options.model, runtime);
  const TableSpec spec = describe(model);
  io::FragmentReader reader(options.inputs, spec.pairing, options.reference);
  io::OutputFile file(options.output);
  const EngineSettings settings = engine_settings(options, spec, model.card);
  io::note(fmt::format(
      "running on {}: {}, {}", runtime.describe(), settings.both_strands ? "both strands" : "forward strand",
      settings.context ? fmt::format("pieces of at most {} bases", *settings.context) : "records uncut"));

  TableWriter table(spec, file);
  run_engine(model, runtime, settings, FragmentQueries(reader, options.window),
             [&](auto results) { table.add(results); });
  reader.log_summary();
  table.finish();
}

}  // namespace dnamamba::pipelines
