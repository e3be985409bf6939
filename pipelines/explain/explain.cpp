#include "pipelines/explain/explain.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "io/base/output_file.hpp"
#include "io/base/text.hpp"
#include "io/base/units.hpp"
#include "io/formats/npz_file.hpp"
#include "io/sources/fragment_reader.hpp"
#include "pipelines/api/session.hpp"
#include "pipelines/core/model_source.hpp"
#include "pipelines/explain/logo_page.hpp"

namespace dnamamba::pipelines {
namespace {

std::string index_table(const ExplainedRecords& records) {
  std::string text = fmt::format("{}\n", fmt::join(io::column_names(ExplainedRecords::index_columns()), "\t"));
  for (const ExplainedRecord& record : records.all()) {
    io::TsvLine line;
    records.add_index_cells(line, record);
    text += line.take() + '\n';
  }
  return text;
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

  io::FragmentReader reader(io::each_alone(inference.inputs), inference.reference);
  ExplainedRecords records(reader.fragments(), session.card());
  reader.log_summary();
  const io::Stopwatch watch;
  records.explain(mutagenesis);
  scores.write(io::npz_of(records.scores(), records.shape()));
  one_hot.write(io::npz_of(records.one_hot(), records.shape()));
  index.write(index_table(records));
  if (page) page->write(logo_page(records.all(), measure_of(session.card()), session.producer()));
  if (page) page->commit();
  for (io::OutputFile* file : {&index, &one_hot, &scores}) file->commit();
  io::note(fmt::format("explained {} in {}", io::count_of(std::ssize(records.all()), "sequence"),
                       io::format_duration(watch.seconds())));
}

}  // namespace dnamamba::pipelines
