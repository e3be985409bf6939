#include "models/format/card.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/base/error.hpp"
#include "io/sequence/sampled_kmers.hpp"

namespace dnamamba::models {
namespace {

// Whether the value is the second of the two that it may be.
bool is_second(const io::Json& json, const char* key, const char* first, const char* second) {
  const io::Json& value = json.at(key);
  if (value != first && value != second) {
    throw Error(fmt::format("{} is {}, which this dnamamba does not know", key, value.dump()));
  }
  return value == second;
}

void parse_task(const io::Json& head, Card& card) {
  const auto* name = std::find(kTaskNames.begin(), kTaskNames.end(), head.at("task").get<std::string>());
  if (name == kTaskNames.end())
    throw Error(fmt::format("task is {}, which this dnamamba does not know", head.at("task").dump()));
  card.task = static_cast<Task>(name - kTaskNames.begin());
  card.takes_reads = head.value("reads", true);
  card.stranded = head.value("stranded", false);
  if (card.task == Task::genes) {
    const io::Json& decoding = head.at("decoding");
    card.decoding = {decoding.at("coding_weight"), decoding.at("intron_weight"), decoding.at("splice_bonus")};
  }
  if (!card.gives_values()) return;
  card.value_mean = head.at("mean");
  card.value_deviation = head.at("deviation");
}

void add_task(const Card& card, io::Json& head) {
  if (card.gives_values()) head.update({{"mean", card.value_mean}, {"deviation", card.value_deviation}});
  if (card.stranded) head["stranded"] = true;
  const auto [coding, intron, splice] = card.decoding;
  if (card.task == Task::genes)
    head["decoding"] = {{"coding_weight", coding}, {"intron_weight", intron}, {"splice_bonus", splice}};
}

bool suits_labels_of_bases(const Card& card) {
  if (card.classes.empty() || card.index || card.aligned_length || card.decoy || !card.context ||
      card.value_deviation <= 0)
    return false;
  if (card.task == Task::genes) return card.stranded && std::ranges::equal(card.classes, kGeneClasses);
  return card.classes.size() <= (card.task == Task::signal ? 1 : kMostIntervalClasses);
}

void parse_rates(const io::Json& json, IndexCard& index) {
  if (!json.contains("rates")) return;
  for (const io::Json& entry : json.at("rates"))
    index.rates.push_back({entry.at("whole"), entry.at("prior"), entry.at("leak"), entry.at("loss")});
  index.class_prior = json.at("class_prior");
  if (index.rates.size() != index.modelled.size() + 1)
    throw Error("its index must have rates for the root and for each modelled taxon");
}

void parse_index(const io::Json& json, const io::Taxonomy& taxonomy, Card& card) {
  IndexCard& index = *card.index;
  index.kmer_length = io::whole_number(json.at("kmer_length"));
  for (const io::Json& density : json.at("densities")) index.densities.push_back(io::whole_number(density));
  index.spot_checksum = json.at("spot_md5");
  std::map<std::string, size_t> places;
  for (size_t taxon = 1; taxon < taxonomy.size(); ++taxon) places[taxonomy[taxon].name] = taxon;
  const auto place_of = [&](const io::Json& name) {
    const auto found = places.find(name);
    if (found == places.end()) throw Error(fmt::format("its index names {}, which its tree lacks", name.dump()));
    return found->second;
  };
  std::set<size_t> listed{io::Taxonomy::kRoot};
  for (const io::Json& name : json.at("modelled")) {
    const size_t taxon = index.modelled.emplace_back(place_of(name));
    if (!listed.contains(taxonomy.parent(taxon)) || !listed.insert(taxon).second)
      throw Error("its modelled taxa must each come once, after their parent");
  }
  for (const io::Json& name : json.at("sampled")) index.sampled.push_back(place_of(name));
  parse_rates(json, index);
  if (index.kmer_length < io::kShortestIndexKmer || index.kmer_length > io::kLongestIndexKmer ||
      index.densities.empty() || !std::ranges::all_of(index.densities, io::is_index_density) || !card.context ||
      card.classes.empty() || card.task != Task::classification || card.pool != Pool::mean || card.aligned_length)
    throw Error("this dnamamba cannot run its index");
}

io::Json describe_index(const IndexCard& index, const io::Taxonomy& taxonomy) {
  const auto names_of = [&](const std::vector<size_t>& taxa) {
    io::Json names = io::Json::array();
    for (const size_t taxon : taxa) names.push_back(taxonomy[taxon].name);
    return names;
  };
  io::Json json{{"kmer_length", index.kmer_length},
                {"densities", index.densities},
                {"spot_md5", index.spot_checksum},
                {"modelled", names_of(index.modelled)},
                {"sampled", names_of(index.sampled)}};
  for (const auto& [whole, prior, leak, loss] : index.rates)
    json["rates"].push_back({{"whole", whole}, {"prior", prior}, {"leak", leak}, {"loss", loss}});
  if (!index.rates.empty()) json["class_prior"] = index.class_prior;
  return json;
}

void parse_tree(const io::Json& head, Card& card) {
  for (const io::Json& entry : head.value("taxa", io::Json::array())) {
    card.taxa.push_back({entry.at("name"), entry.value("parent", ""),
                         io::whole_number(entry.value("taxid", io::Json(0))), entry.value("rank", "")});
  }
  if (head.contains("index")) card.index.emplace();
  const io::Taxonomy taxonomy = card.taxonomy();
  if (card.index) parse_index(head.at("index"), taxonomy, card);
  for (size_t taxon = 1; taxon < taxonomy.size(); ++taxon) {
    if (const std::string fault = io::fault_in_taxon_name(taxonomy[taxon].name); !fault.empty()) throw Error(fault);
  }
  if (!head.contains("calibration")) return;
  card.both_strands = Calibration::from_json(head.at("calibration").at("both"), taxonomy.size());
  card.forward_strand = Calibration::from_json(head.at("calibration").at("forward"), taxonomy.size());
}

void add_tree(const Card& card, io::Json& head) {
  for (const auto& [name, parent, taxid, rank] : card.taxa) {
    io::Json& entry = head["taxa"].emplace_back(io::Json{{"name", name}});
    if (!parent.empty()) entry["parent"] = parent;
    if (taxid != 0) entry["taxid"] = taxid;
    if (!rank.empty()) entry["rank"] = rank;
  }
  if (card.index) head["index"] = describe_index(*card.index, card.taxonomy());
  if (card.both_strands.lengths.empty()) return;
  // The names say which taxon each false-positive rate is for. Only other programs read them.
  const io::Taxonomy taxonomy = card.taxonomy();
  io::Json& calibration = head["calibration"];
  for (size_t taxon = 0; taxon < taxonomy.size(); ++taxon) calibration["taxa"].push_back(taxonomy[taxon].name);
  calibration["both"] = card.both_strands.to_json();
  calibration["forward"] = card.forward_strand.to_json();
}

Card parse(const io::Json& json) {
  if (json.at("format_version") != 1 && json.at("format_version") != kFormatVersion) {
    throw Error(fmt::format("its format version is {}, and this dnamamba reads up to {}; install a newer dnamamba",
                            json.at("format_version").dump(), kFormatVersion));
  }
  Card card;
  card.masked = is_second(json, "objective", "causal", "masked");
  card.contrastive = json.value("contrastive", false);
  card.copy_hints = json.value("copy_hints", false);
  if (!json.at("context").is_null()) card.context = io::whole_number(json.at("context"));
  if (card.context && *card.context < 1) throw Error("its context must be at least 1");
  card.strands = is_second(json, "strand", "forward", "both") ? Strands::both : Strands::forward;
  if (json.contains("kmers")) {
    for (const io::Json& length : json.at("kmers").at("lengths"))
      card.kmers.lengths.push_back(io::whole_number(length));
    card.kmers.width = io::whole_number(json.at("kmers").at("width"));
    card.kmers.patch = io::whole_number(json.at("kmers").value("patch", io::Json(1)));
    card.kmers.frames = json.at("kmers").value("frames", false);
    if (!card.kmers.is_valid()) throw Error("this dnamamba cannot run its k-mer tables");
  }
  if (json.contains("head")) {
    const io::Json& head = json.at("head");
    parse_task(head, card);
    card.pool = is_second(head, "pool", "mean", "last") ? Pool::last : Pool::mean;
    if (head.at("classes").size() > kMostClasses) {
      throw Error(fmt::format("it has more classes than the limit of {}", kMostClasses));
    }
    for (const io::Json& entry : head.at("classes")) card.classes.push_back(entry.at("name"));
    card.decoy = head.value("decoy", false);
    if (head.contains("aligned")) card.aligned_length = io::whole_number(head.at("aligned"));
    if (card.aligned_length && *card.aligned_length < 1) throw Error("its aligned length must be at least 1");
    parse_tree(head, card);
  }
  if (card.kmers.patch > 1 && !card.index) throw Error("this dnamamba cannot run patches without an index");
  if (card.labels_bases() && !suits_labels_of_bases(card)) throw Error("its classes do not suit its task");
  card.checksums = json.at("md5");
  card.provenance = json.value("provenance", io::Json::object());
  return card;
}

}  // namespace

size_t IndexCard::place_of_group(size_t taxon, const io::Taxonomy& taxonomy) const {
  for (; taxon != io::Taxonomy::kRoot; taxon = taxonomy.parent(taxon)) {
    if (const auto found = std::ranges::find(modelled, taxon); found != modelled.end())
      return found - modelled.begin() + 1;
  }
  return 0;
}

std::string_view Card::why_it_cannot(Ability ability) const {
  if (index && ability == Ability::score_variants)
    return "it tells taxa apart by looking k-mers up, which says nothing of a variant's effect";
  if (contrastive && ability != Ability::embed) return "it was trained only to embed";
  if (ability == Ability::embed || ability == Ability::score_variants) return {};
  if (ability == Ability::annotate)
    return labels_bases() ? "" : "it has no label for each base; train one with `dnamamba finetune --annotation`";
  if (ability == Ability::classify && labels_bases()) return "it labels each base; use `dnamamba annotate`";
  if (ability == Ability::classify || ability == Ability::explain)
    return classes.empty() ? "it has no class head; train one with `dnamamba finetune`" : "";
  if (masked)
    return "that needs a causal model, and this one reads both ways; it can embed, be fine-tuned and score SNVs";
  if (!classes.empty())
    return "it was fine-tuned to give labels, and not to predict bases; use the model that it started from";
  if (ability == Ability::generate && !kmers.lengths.empty()) return "a model with k-mer tables cannot generate";
  return {};
}

Card Card::from_json(const io::Json& json, const std::string& source) {
  try {
    return parse(json);
  } catch (const Error& failure) {
    throw Error(fmt::format("{}: {}", source, failure.what()));
  } catch (const io::Json::exception& failure) {
    throw Error(fmt::format("{}: it is not a dnamamba model card ({}); copy the model again", source, failure.what()));
  }
}

io::Json Card::to_json() const {
  const bool is_newer = index || labels_bases() || alternating || copy_hints || contrastive;
  io::Json json{{"format_version", is_newer ? kFormatVersion : 1},
                {"objective", masked ? "masked" : "causal"},
                {"context", context ? io::Json(*context) : io::Json()},
                {"strand", strands == Strands::both ? "both" : "forward"}};
  if (contrastive) json["contrastive"] = true;
  if (copy_hints) json["copy_hints"] = true;
  for (size_t ability = 0; ability < kAbilityNames.size(); ++ability) {
    if (why_it_cannot(static_cast<Ability>(ability)).empty()) json["can"].push_back(kAbilityNames[ability]);
  }
  if (!kmers.lengths.empty()) json["kmers"] = {{"lengths", kmers.lengths}, {"width", kmers.width}};
  if (kmers.patch > 1) json["kmers"]["patch"] = kmers.patch;
  if (kmers.frames) json["kmers"]["frames"] = true;
  if (!classes.empty()) {
    json["head"] = {{"task", kTaskNames[static_cast<size_t>(task)]}, {"pool", pool == Pool::last ? "last" : "mean"}};
    for (const std::string& name : classes) json["head"]["classes"].push_back({{"name", name}});
    add_task(*this, json["head"]);
    if (!takes_reads) json["head"]["reads"] = false;
    if (decoy) json["head"]["decoy"] = true;
    if (aligned_length) json["head"]["aligned"] = *aligned_length;
    add_tree(*this, json["head"]);
  }
  json["md5"] = checksums;
  json["provenance"] = provenance;
  return json;
}

}  // namespace dnamamba::models
