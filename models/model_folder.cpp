#include "models/model_folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/base/checksum.hpp"
#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "io/base/output_file.hpp"
#include "models/format/published.hpp"
#include "models/index_file.hpp"

namespace dnamamba::models {
namespace {

namespace fs = std::filesystem;

void verify(const std::optional<Card>& card, const fs::path& path, const std::string& checksum) {
  if (!card) return;
  const auto entry = card->checksums.find(path.filename());
  if (entry == card->checksums.end() || entry->second != checksum) {
    throw Error(fmt::format("{}: its checksum is not the one in {}, so it was altered or damaged; copy the model again",
                            path.string(), kCardFile));
  }
}

// Hands out a file's tensors under our names, and knows which were never asked for.
class StoredWeights {
 public:
  StoredWeights(const fs::path& path, const std::optional<Card>& card) : file_(path), checksum_(file_.checksum()) {
    verify(card, path, checksum_);
  }

  [[nodiscard]] const std::string& checksum() const { return checksum_; }

  [[nodiscard]] bool has_step_biases() const {
    return std::ranges::any_of(file_.arrays(), [](const auto& array) { return array.first.ends_with(".dt_bias"); });
  }

  // The dialect must outlive this.
  void read_as(const Dialect& dialect) { dialect_ = &dialect; }

  WeightSource source() {
    return [this](const ParameterSpec& spec) {
      const std::string stored = claim(spec.name);
      const bool has_other_tokens = spec.name == kEmbedding && !dialect_->token_rows().empty();
      return has_other_tokens ? our_rows(stored, spec.shape) : load_array(file_, stored, spec.shape);
    };
  }

  // A tensor that we would ignore, such as a bias, means that we would compute another model.
  void check_nothing_left_over() const {
    for (const auto& [name, array] : file_.arrays()) {
      if (!claimed_.contains(name) && (dialect_ == nullptr || !dialect_->is_redundant(name)))
        throw Error(fmt::format("{}: this dnamamba cannot run a model with tensor {}", file_.name(), name));
    }
  }

 private:
  std::string claim(const std::string& name) {
    const std::vector<std::string> names = dialect_ != nullptr ? dialect_->stored_names(name) : std::vector{name};
    const io::StoredArrays& arrays = file_.arrays();
    const auto first =
        std::find_if(names.begin(), names.end(), [&](const auto& each) { return arrays.contains(each); });
    if (first == names.end()) return names.front();
    for (const std::string& each : names) {
      if (arrays.contains(each) && arrays.at(each).bytes == arrays.at(*first).bytes) claimed_.insert(each);
    }
    return *first;
  }

  // Tokens that we never use get rows of zeros.
  [[nodiscard]] Array our_rows(const std::string& stored, const Shape& shape) const {
    const auto array = file_.arrays().find(stored);
    const int64_t rows = array == file_.arrays().end() || array->second.shape.empty() ? 0 : array->second.shape[0];
    const Array theirs = load_array(file_, stored, {rows, shape[1]});
    Array ours = host_floats(shape);
    std::fill_n(ours.as<float>(), ours.size(), 0.F);
    for (const auto& [token, row] : dialect_->token_rows()) {
      if (row < 0 || row >= rows)
        throw Error(fmt::format("{}: it has no row for token {} of {}; they belong to different models", file_.name(),
                                row, kTokenizerFile));
      std::copy_n(theirs.row_range(row, 1).as<float>(), shape[1], ours.row_range(token, 1).as<float>());
    }
    return ours;
  }

  io::SafetensorsFile file_;
  std::string checksum_;
  const Dialect* dialect_ = nullptr;
  std::set<std::string> claimed_;
};

void refuse_other_weight_files(const fs::path& folder) {
  if (fs::exists(folder / kWeightsFile)) return;
  if (fs::exists(folder / "model.safetensors.index.json"))
    throw Error(
        fmt::format("{}: its weights are in several files; save them as one {}", folder.string(), kWeightsFile));
  if (fs::exists(folder / "pytorch_model.bin")) {
    throw Error(fmt::format("{}: its weights are a pickle, which can run code and is never opened; convert it to {}",
                            folder.string(), kWeightsFile));
  }
}

std::map<std::string, ArrayToSave> named(const Parameters& parameters, Precision precision) {
  std::map<std::string, ArrayToSave> arrays;
  for (const Parameter& parameter : parameters)
    arrays[parameter.name] = {parameter.values, parameter.shape,
                              parameter.role == Role::matrix ? precision : Precision::fp32};
  return arrays;
}

}  // namespace

std::optional<Card> read_card(const fs::path& folder) {
  const fs::path path = folder / kCardFile;
  if (fs::exists(path)) return Card::from_json(io::parse_json(io::read_file(path, kLongestCard), path), path);
  for (const char* ours : {kHeadFile, kKmersFile, kCopiesFile}) {
    if (fs::exists(folder / ours))
      throw Error(fmt::format("{}: it is missing, and {} has no meaning without it; copy the whole folder",
                              path.string(), ours));
  }
  return std::nullopt;
}

Model load_model(const fs::path& folder) {
  const std::optional<Card> card = read_card(folder);
  const fs::path config_path = folder / kConfigFile;
  const std::string config_text = io::read_file(config_path, io::kLongestJson);
  verify(card, config_path, io::Checksum().add(config_text).finish());
  const io::Json config = io::parse_json(config_text, config_path);
  refuse_other_weight_files(folder);
  StoredWeights weights(folder / kWeightsFile, card);
  const Dialect dialect(config, config_path, weights.has_step_biases());
  weights.read_as(dialect);
  Model model(dialect.config(), weights.source());
  weights.check_nothing_left_over();
  model.card = card.value_or(Card{.context = dialect.context(),
                                  .masked = model.config.bidirectional,
                                  .strands = model.config.equivariant ? Strands::forward : Strands::both,
                                  .checksums = {{kWeightsFile, weights.checksum()}}});
  model.card.alternating = model.config.alternating;
  if (card && !card->classes.empty()) {
    StoredWeights head(folder / kHeadFile, card);
    if (card->index) {
      model.set_taxon_head(head.source());
      model.index = load_index(folder / kIndexFile, *card);
    } else if (card->labels_bases()) {
      model.set_per_base_head(head.source());
    } else {
      model.set_head(card->classes, head.source(), card->decoy, card->aligned_length);
    }
    head.check_nothing_left_over();
  }
  if (card && !card->kmers.lengths.empty()) {
    if (model.config.bidirectional && !model.config.alternating)
      throw Error(folder.string() + ": k-mer tables belong to a causal or alternating model");
    StoredWeights tables(folder / kKmersFile, card);
    model.add_kmer_tables(card->kmers, tables.source());
    tables.check_nothing_left_over();
  }
  if (card && card->copy_hints) {
    StoredWeights tables(folder / kCopiesFile, card);
    model.add_copy_tables(tables.source());
    tables.check_nothing_left_over();
  }
  return model;
}

void save_model(const Model& model, const fs::path& folder, Precision precision) {
  Card card = model.card;
  card.masked = model.config.bidirectional;
  card.alternating = model.config.alternating;
  const std::string config_text = io::json_text(model.config.to_json());
  io::write_file(folder / kConfigFile, config_text);
  card.checksums = {{kConfigFile, io::Checksum().add(config_text).finish()}};

  auto backbone = named(model.backbone_parameters(), precision);
  // mamba_ssm's load_state_dict expects both names of the tied weight.
  backbone[kTiedHead] = backbone.at(kEmbedding);
  card.checksums[kWeightsFile] = save_arrays(folder / kWeightsFile, backbone);
  if (!card.classes.empty())
    card.checksums[kHeadFile] = save_arrays(folder / kHeadFile, named(model.head_parameters(), precision));
  if (const auto& shape = model.backbone().kmer_shape()) {
    card.kmers = *shape;
    card.checksums[kKmersFile] = save_arrays(folder / kKmersFile, named(model.table_parameters(), precision));
  }
  card.copy_hints = model.backbone().takes_copy_hints();
  if (card.copy_hints)
    card.checksums[kCopiesFile] = save_arrays(folder / kCopiesFile, named(model.table_parameters(), precision));
  if (model.index) save_index(*model.index, folder / kIndexFile, *card.index);
  io::sync_folder(folder);
  io::write_file(folder / kCardFile, io::json_text(card.to_json()));
  io::sync_folder(folder);
}

}  // namespace dnamamba::models
