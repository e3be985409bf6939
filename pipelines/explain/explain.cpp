#include "pipelines/explain/explain.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "io/base/output_file.hpp"
#include "io/base/text.hpp"
#include "io/base/tsv.hpp"
#include "io/base/units.hpp"
#include "io/formats/npz_file.hpp"
#include "io/sources/fragment_reader.hpp"
#include "pipelines/api/session.hpp"
#include "pipelines/core/model_source.hpp"
#include "pipelines/engine/intake.hpp"
#include "pipelines/explain/logo_page.hpp"

namespace dnamamba::pipelines {
namespace {

// Records times the longest: an array of them takes 1 GiB.
constexpr int64_t kMostExplainedBases = int64_t{1} << 26U;

struct ExplainedRecords {
  std::vector<ExplainedRecord> all;
  int64_t longest = 0;

  // A shorter one lies in the middle of its row, where TF-MoDISco looks.
  [[nodiscard]] int64_t offset_of(const ExplainedRecord& record) const {
    return (longest - std::ssize(record.letters)) / 2;
  }

  // [records, 4, longest]
  [[nodiscard]] std::string npz(const std::function<float(const ExplainedRecord&, int64_t, int64_t)>& value) const {
    std::vector<float> values(all.size() * io::kBaseCount * longest);
    auto row = values.begin();
    for (const ExplainedRecord& record : all) {
      for (int64_t base = 0; base < io::kBaseCount; ++base, row += longest) {
        for (int64_t at = 0; at < std::ssize(record.letters); ++at)
          row[offset_of(record) + at] = record.letters[at] == 'N' ? 0 : value(record, at, base);
      }
    }
    return io::npz_of(values, {std::ssize(all), io::kBaseCount, longest});
  }

  [[nodiscard]] std::string index() const {
    std::string text = "id\tlength\toffset\tclass\tanswer\n";
    for (const ExplainedRecord& record : all) {
      const auto& [class_name, answer, contributions] = record.explanation;
      text +=
          fmt::format("{}\t{}\t{}\t{}\n", io::tsv_field(record.id), record.letters.size(), offset_of(record),
                      contributions.empty() ? "NA\tNA" : fmt::format("{}\t{:.6g}", io::tsv_field(class_name), answer));
    }
    return text;
  }
};

// All of them first, so that one that is too long costs no work.
ExplainedRecords read_records(const InferenceOptions& options, const models::Card& card) {
  io::FragmentReader reader(io::each_alone(options.inputs), options.reference);
  ExplainedRecords records;
  while (const std::optional<io::Fragment> fragment = reader.next()) {
    const auto& [id, bases] = std::tie(fragment->first.id, fragment->first.bases);
    if (bases.size() > kLongestExplained)
      throw Error(fmt::format("'{}' has {} bases, and explain takes at most {}; cut out the part that matters", id,
                              bases.size(), kLongestExplained));
    check_length({&bases, {0, bases.size()}}, card.aligned_length, &*fragment);
    records.all.push_back({id, bases.letters({0, bases.size()})});
    records.longest = std::max(records.longest, bases.size());
    if (std::ssize(records.all) * records.longest > kMostExplainedBases)
      throw Error("the arrays would hold more than the limit of 64Mi bases; divide the input");
  }
  reader.log_summary();
  return records;
}

const char* measure_of(const models::Card& card) {
  if (card.labels_bases()) return "total over the sequence";
  return card.task == models::Task::regression ? "value" : "log-odds";
}

}  // namespace

void explain(ExplainOptions options) {
  InferenceOptions& inference = options.inference;
  if (!io::lower_case(inference.output).ends_with(".npz")) throw UsageError("give -o a name that ends in .npz");
  const std::string stem = inference.output.substr(0, inference.output.rfind('.'));
  const std::string one_hot_path = stem + ".ohe.npz", index_path = stem + ".index.tsv";
  std::vector<std::string> inputs = inference.inputs;
  inputs.push_back(inference.reference);
  check_paths(inference.model, inputs, {.results = {inference.output, one_hot_path, index_path, options.html}},
              inference.common.force);
  // One base changes an answer by less than bf16's rounding does.
  if (!inference.common.precision) inference.common.precision = Precision::fp32;
  const Session session(inference.model, inference.common);
  const Mutagenesis mutagenesis = session.mutagenesis(inference.reading, options.class_name);
  io::OutputFile scores(inference.output, io::OutputFile::Encoding::none),
      one_hot(one_hot_path, io::OutputFile::Encoding::none), index(index_path);
  std::optional<io::OutputFile> page;
  if (!options.html.empty()) page.emplace(options.html);

  ExplainedRecords records = read_records(inference, session.card());
  const io::Stopwatch watch;
  io::Progress progress;
  for (size_t i = 0; i < records.all.size(); ++i) {
    ExplainedRecord& record = records.all[i];
    if (record.letters.find_first_not_of('N') != std::string::npos)
      record.explanation = mutagenesis.explain(io::packed(record.letters));
    progress.show(static_cast<double>(i + 1) / static_cast<double>(records.all.size()),
                  io::count_of(static_cast<int64_t>(i + 1), "sequence"));
  }
  scores.write(records.npz([](const ExplainedRecord& record, int64_t at, int64_t base) {
    return record.explanation.contributions[at * io::kBaseCount + base];
  }));
  one_hot.write(records.npz([](const ExplainedRecord& record, int64_t at, int64_t base) {
    return record.letters[at] == io::kBaseLetters[base] ? 1.F : 0.F;
  }));
  index.write(records.index());
  if (page) page->write(logo_page(records.all, measure_of(session.card()), session.producer()));
  if (page) page->commit();
  for (io::OutputFile* file : {&index, &one_hot, &scores}) file->commit();
  io::note(fmt::format("explained {} in {}", io::count_of(std::ssize(records.all), "sequence"),
                       io::format_duration(watch.seconds())));
}

}  // namespace dnamamba::pipelines
