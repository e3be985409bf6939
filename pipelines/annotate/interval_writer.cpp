#include <fmt/format.h>

#include <cmath>

#include "io/base/output_file.hpp"
#include "io/base/tsv.hpp"
#include "pipelines/annotate/base_writer.hpp"
#include "pipelines/annotate/interval_finder.hpp"

namespace dnamamba::pipelines {
namespace {

class IntervalWriter : public BaseWriter {
 public:
  IntervalWriter(const std::string& path, const models::Card& card, double confidence)
      : file_(path), card_(card), finder_(card, confidence) {}

  void add(const ValueRun& run) override {
    const std::string name = io::plain_field(run.query.origin->first.id);
    for (const auto& [range, of_class, strand, probability] : finder_.add(run)) {
      file_.write(fmt::format("{}\t{}\t{}\t{}\t{}\t{}\n", name, range.start, range.end,
                              io::plain_field(card_.classes[of_class]), std::llround(1000 * probability),
                              strand ? sign_of(*strand) : '.'));
    }
  }

  void commit() override { file_.commit(); }

 private:
  io::OutputFile file_;
  const models::Card& card_;
  IntervalFinder finder_;
};

}  // namespace

std::unique_ptr<BaseWriter> make_interval_writer(const std::string& path, const models::Card& card, double confidence) {
  return std::make_unique<IntervalWriter>(path, card, confidence);
}

}  // namespace dnamamba::pipelines
