#include "pipelines/training/jobs/taxon_task.hpp"

#include <fmt/format.h>

#include "io/base/checksum.hpp"
#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "pipelines/training/jobs/kmer_options.hpp"
#include "pipelines/training/objectives/taxon_objective.hpp"

namespace dnamamba::pipelines {
namespace {

constexpr int64_t kDefaultPatch = 16, kDefaultTaxonLength = 2048, kDefaultShortestRead = 40;
constexpr double kDefaultTaxonDecoys = 0.03;

// What the sheet and the taxonomy say of the files.
std::string tree_checksum(const TaxonTree& tree, const TaxonFiles& listed) {
  io::Checksum checksum;
  for (const auto& [name, parent, taxid, rank] : tree.taxa)
    checksum.add(fmt::format("{}\t{}\t{}\t{}\n", name, parent, taxid, rank));
  for (const TaxonFiles::File& file : listed.files) checksum.add(fmt::format("{}\n", static_cast<int>(file.extent)));
  return checksum.finish();
}

// The index does most of the work, and a larger backbone costs more than it adds.
void choose_small_shape(ShapeOptions& shape) {
  if (!shape.mixer) shape.mixer = "mamba1";
  if (shape.preset) return;
  if (!shape.layers) shape.layers = 2;
  if (!shape.width) shape.width = 64;
}

}  // namespace

TaxonTask::TaxonTask(const FinetuneOptions& options, const TaxonFiles& listed, std::optional<models::KmerShape> kmers)
    : options_(options), listed_(listed), kmers_(std::move(kmers)), stock_(card_with_index(options.training.model)) {
  check_options();
  tree_ = stock_ ? graft_tree(listed, *stock_) : plant_tree(listed);
}

void TaxonTask::check_options() const {
  const TrainingOptions& training = options_.training;
  const GenomeClassOptions& genomes = options_.genomes;
  if (!options_.valid.empty())
    throw UsageError("with genomes in a taxonomy, give a file the split `valid` in place of --valid");
  if (options_.pool != PoolChoice::mean) throw UsageError("genomes in a taxonomy take --pool mean");
  if (!io::is_index_density(genomes.index_density.value_or(1)))
    throw UsageError(fmt::format("--index-density must be a power of two, and at most {}", io::kSparsestIndex));
  if (genomes.patch > models::kLongestPatch)
    throw UsageError(fmt::format("--patch must be at most {}", models::kLongestPatch));
  if (genomes.patch && !training.model.empty() && !stock_)
    throw UsageError("--patch shapes fresh weights; leave out it or -m");
  if (training.shape.masked.value_or(false) && training.model.empty())
    throw UsageError("a fresh model for genomes in a taxonomy is causal; leave out --objective");
  if (!stock_) return;
  if (training.tokens || training.epochs || training.learning_rate || training.length || training.freeze || kmers_ ||
      training.shape.any() || genomes.patch) {
    throw UsageError(training.model +
                     " has an index, so the genomes are grafted on and nothing is trained; leave out the options for "
                     "training, or give --from-scratch");
  }
  if (std::ranges::none_of(listed_.files, &TaxonFiles::File::is_indexed))
    throw Error("there is nothing to graft on: every file is an example or held out");
  if (std::ranges::any_of(listed_.files, [](const auto& file) { return file.extent == Extent::example; }))
    io::warn("a graft learns nothing from examples, so they only serve to check it");
}

void TaxonTask::set_up(TrainingOptions& training, TrainingJob& job) {
  const GenomeClassOptions& genomes = options_.genomes;
  const int64_t min_length = genomes.min_length.value_or(kDefaultShortestRead);
  const TaxonReadRecipe recipe{genomes.max_n, genomes.errors, genomes.decoys.value_or(kDefaultTaxonDecoys)};
  if (training.model.empty()) {
    choose_small_shape(training.shape);
    if (!training.length) training.length = kDefaultTaxonLength;
    // The scorer needs many reads however small the genomes are, and a large genome little more.
    const auto patch = static_cast<double>(genomes.patch.value_or(kDefaultPatch));
    job.fewest_default_tokens = patch * 0x1p22;
    job.most_default_tokens = patch * 0x1p25;
    job.fresh_learning_rate = 8e-3;
  }
  // An index gains from every haplotype, and has no test that a copy could leak into.
  training.split.keep_alt_contigs = true;
  job.keeps_weights = stock_.has_value();
  job.settings.update(
      {{"min-length", min_length},
       {"max-n", recipe.max_n},
       {"errors", recipe.errors ? io::kReadErrorNames[static_cast<size_t>(*recipe.errors)] : "by length"},
       {"decoys", recipe.decoys},
       {"index-density", genomes.index_density.value_or(kDefaultIndexDensity)},
       {"samples", tree_checksum(tree_, listed_)}});
  if (training.model.empty()) job.settings["patch"] = genomes.patch.value_or(kDefaultPatch);
  const io::Taxonomy taxonomy = tree_.taxonomy();
  for (const TaxonFiles::File& file : listed_.files) {
    if (file.part) training.split.whole_files[job.files.size()] = *file.part;
    job.file_classes.push_back(taxonomy.label(tree_.of_files[job.files.size()]));
    job.files.push_back(file.path);
  }
  job.fit_head = [this](models::Model& model, const models::WeightSource& fresh) { fit_inputs(model, fresh); };
  job.fit_index = [this](auto& model, const auto& data, const auto& fresh) { fit_index(model, data, fresh); };
  job.make_objective = [this, recipe, min_length](const models::Model& /*model*/, const TrainingData& data) {
    return make_taxon_objective({data.genome, data.split, listed_, tree_}, *index_, recipe, min_length);
  };
}

void TaxonTask::fit_inputs(models::Model& model, const models::WeightSource& fresh) const {
  if (options_.training.model.empty()) {
    models::KmerShape shape = kmers_.value_or(models::KmerShape{{3, 6, 8}});
    shape.patch = options_.genomes.patch.value_or(kDefaultPatch);
    model.add_kmer_tables(shape, fresh);
  } else if (kmers_) {
    fit_kmer_tables(model, *kmers_, fresh);
  }
}

void TaxonTask::fit_index(models::Model& model, const TrainingData& data, const models::WeightSource& fresh) {
  if (stock_) {
    for (io::KmerTable& table : model.index->tables) {
      for (int32_t& taxon : table.taxa) taxon = static_cast<int32_t>(tree_.of_stock[taxon]);
    }
  }
  index_.emplace(TaxonGenomes{data.genome, data.split, listed_, tree_},
                 options_.genomes.index_density.value_or(kDefaultIndexDensity), model.index);
  model.index = index_->index();
  models::Card& card = model.card;
  card.strands = models::Strands::forward;
  card.classes = tree_.classes;
  card.taxa = tree_.taxa;
  card.index = {.modelled = tree_.modelled, .sampled = tree_.sampled};
  if (stock_) {
    card.index->rates = stock_->index->rates;
    card.index->class_prior = stock_->index->class_prior;
  }
  const auto kept = [parameters = model.head_parameters()](const models::ParameterSpec& spec) {
    return std::ranges::find(parameters, spec.name, &models::Parameter::name)->values;
  };
  model.set_taxon_head(stock_ ? models::WeightSource(kept) : fresh);
  io::note(fmt::format("the tree has {} classes in {} taxa, of which {} can be told without a hit",
                       tree_.classes.size(), tree_.taxa.size(), tree_.modelled.size()));
}

}  // namespace dnamamba::pipelines
