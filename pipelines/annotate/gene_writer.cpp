#include "io/base/log.hpp"
#include "io/base/units.hpp"
#include "io/formats/gff_writer.hpp"
#include "pipelines/annotate/base_writer.hpp"
#include "pipelines/genes/gene_finder.hpp"

namespace dnamamba::pipelines {
namespace {

class GeneWriter : public BaseWriter {
 public:
  GeneWriter(const std::string& path, const models::Card& card, const io::Producer& producer)
      : file_(path, producer), finder_(card.decoding) {}

  void add(const ValueRun& run) override {
    if (run.is_first()) file_.begin_contig(run.query.origin->first.id, run.bases().size());
    for (const auto& [gene, score] : finder_.add(run)) file_.write(gene, score);
  }

  void commit() override {
    file_.commit();
    io::note("found " + io::count_of(file_.genes(), "gene"));
  }

 private:
  io::GffWriter file_;
  GeneFinder finder_;
};

}  // namespace

std::unique_ptr<BaseWriter> make_gene_writer(const std::string& path, const models::Card& card,
                                             const io::Producer& producer) {
  return std::make_unique<GeneWriter>(path, card, producer);
}

}  // namespace dnamamba::pipelines
