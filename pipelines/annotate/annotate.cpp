#include "pipelines/annotate/annotate.hpp"

#include <fmt/format.h>

#include <cctype>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "io/base/units.hpp"
#include "pipelines/annotate/base_writer.hpp"
#include "pipelines/api/session.hpp"
#include "pipelines/core/model_source.hpp"
#include "pipelines/core/stretches.hpp"
#include "pipelines/engine/fragment_queries.hpp"
#include "pipelines/engine/track_queries.hpp"

namespace dnamamba::pipelines {
namespace {

std::string track_path(const std::string& prefix, const models::Card& card, const models::BaseTrack& track) {
  std::string name = card.classes[track.of_class];
  // A class's name is the user's text, and must not lead out of the folder.
  std::ranges::replace_if(
      name, [](unsigned char letter) { return letter < 0x80 && std::isalnum(letter) == 0 && letter != '-'; }, '_');
  return prefix + (prefix.ends_with('/') ? "" : ".") + name + track.strand_ending() + ".bw";
}

class Annotation {
 public:
  Annotation(const AnnotateOptions& options, const Session& session) : card_(session.card()) {
    const InferenceOptions& inference = options.inference;
    const std::vector<models::BaseTrack> tracks = models::BaseOutputs(card_).tracks();
    if (!options.sites.empty() && card_.task != models::Task::genes) throw UsageError("--sites is for a gene model");
    std::vector<std::string> inputs = inference.inputs, paths{inference.output, options.sites};
    inputs.push_back(inference.reference);
    for (size_t i = 0; i < tracks.size() && !options.tracks.empty(); ++i)
      paths.push_back(track_path(options.tracks, card_, tracks[i]));
    check_paths(inference.model, inputs, {.results = paths}, inference.common.force);

    if (card_.task == models::Task::genes)
      writers_.push_back(make_gene_writer(inference.output, card_, session.producer()));
    if (card_.task == models::Task::signal) add_track(inference.output, tracks[0]);
    if (const std::string& bed = card_.task == models::Task::intervals ? inference.output : options.sites; !bed.empty())
      writers_.push_back(make_interval_writer(bed, card_, options.confidence));
    for (size_t i = 0; i < tracks.size() && !options.tracks.empty(); ++i) add_track(paths[2 + i], tracks[i]);
  }

  [[nodiscard]] QuerySource prepared(const QuerySource& records) const {
    const QuerySource source = with_distinct_names(records);
    return listing_.empty() ? source : declared_to(listing_, source);
  }

  void add(const ValueRun& run) {
    for_each_stretch(writers_.size(), [&](size_t i, size_t /*end*/) { writers_[i]->add(run); }, 1);
    bases_ += static_cast<double>(run.range.length());
    progress_.show(status());
  }

  void commit() {
    for (auto writer = writers_.rbegin(); writer != writers_.rend(); ++writer) (*writer)->commit();
    io::note(status());
  }

 private:
  void add_track(const std::string& path, const models::BaseTrack& track) {
    io::TrackFile& file = *files_.emplace_back(io::open_track(path, track_decimals(card_)));
    if (file.lists_sequences()) listing_.push_back(&file);
    writers_.push_back(make_track_writer(file, card_, track));
  }

  [[nodiscard]] std::string status() const {
    return fmt::format("{} in {} ({}/s)", io::format_bases(bases_), io::format_duration(watch_.seconds()),
                       io::format_bases(bases_ / watch_.seconds()));
  }

  const models::Card& card_;
  std::vector<std::unique_ptr<io::TrackFile>> files_;
  std::vector<io::TrackFile*> listing_;
  std::vector<std::unique_ptr<BaseWriter>> writers_;
  double bases_ = 0;
  io::Stopwatch watch_;
  io::Progress progress_;
};

}  // namespace

void annotate(const AnnotateOptions& options) {
  const InferenceOptions& inference = options.inference;
  const Session session(inference.model, inference.common);
  const EngineSettings settings = session.annotation(inference.reading);
  Annotation annotation(options, session);
  io::FragmentReader reader(io::each_alone(inference.inputs), inference.reference);
  session.label_bases(settings, annotation.prepared(fragment_queries(reader.fragments(), std::nullopt)),
                      [&](const ValueRun& run) { annotation.add(run); });
  reader.log_summary();
  annotation.commit();
}

}  // namespace dnamamba::pipelines
