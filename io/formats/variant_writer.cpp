#include "io/formats/variant_writer.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

#include "io/base/files.hpp"
#include "io/base/text.hpp"
#include "io/base/tsv.hpp"
#include "io/formats/found_text.hpp"

namespace dnamamba::io {
namespace {

bool names_bcf(const std::string& path) { return lower_case(path).ends_with(".bcf"); }

std::string quoted(const std::string& text) {
  std::string result = "\"";
  for (const char letter : plain_field(text)) {
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter;
  }
  return result + '"';
}

// Those of the reference that the header lacks, spelt as the records spell them.
void declare_contigs(const Genome& reference, const VariantReader& reader) {
  bcf_hdr_t* header = reader.header();
  const ContigNames names = reference.names();
  std::set<std::string> declared;
  for (int id = 0; id < header->n[BCF_DT_CTG]; ++id) {
    if (const char* name = bcf_hdr_id2name(header, id)) declared.insert(names.match(name).value_or(name));
  }
  const std::string first = reader.next_contig();
  const bool respells = names.match(first).value_or(first) != first;
  for (const Contig& contig : reference.contigs) {
    const std::string name = respells ? other_spelling(contig.name) : contig.name;
    // A name that VCF cannot hold is one that no record uses.
    if (!declared.contains(contig.name) && name.find_first_of(",<>\"=") == std::string::npos)
      bcf_hdr_append(header, fmt::format("##contig=<ID={},length={}>", name, contig.bases.size()).c_str());
  }
}

}  // namespace

VariantWriter::VariantWriter(const std::string& path, const VariantReader& reader, std::vector<InfoField> fields)
    : reader_(reader),
      fields_(std::move(fields)),
      file_(path, names_bcf(path) ? OutputFile::Encoding::none : OutputFile::Encoding::by_name) {
  if (!names_bcf(path)) return;
  bcf_descriptor_ = dup(file_.descriptor());
  bcf_.reset(hts_hopen(hdopen(bcf_descriptor_, "w"), "output", "wb"));
  check(bcf_ != nullptr);
}

VariantWriter::~VariantWriter() {
  if (bcf_) discard_further_writes(bcf_descriptor_);
}

void VariantWriter::write_header(const Genome& reference, const Producer& producer, const std::string& shard) {
  bcf_hdr_t* header = reader_.header();
  const auto append = [&](const std::string& line) { return bcf_hdr_append(header, line.c_str()) == 0; };
  for (const auto& [id, number, type, description] : fields_) {
    bcf_hdr_remove(header, BCF_HL_INFO, id.c_str());
    // Another model's fields stay in the file, so each field names its own.
    check(append(fmt::format("##INFO=<ID={},Number={},Type={},Description={},Source={}>", id, number, type,
                             quoted(description), quoted(producer.describe()))));
  }
  declare_contigs(reference, reader_);
  // These come last, which is how the guard on outputs knows the file for ours.
  for (const char* key : {kShardKey, kProgram}) bcf_hdr_remove(header, BCF_HL_GEN, key);
  if (!shard.empty()) check(append(fmt::format("##{}={}", kShardKey, shard)));
  check(append(fmt::format("##{}=version {}, {}", kProgram, producer.version, plain_field(producer.describe_model()))));
  check(bcf_hdr_sync(header) == 0);
  if (bcf_) {
    check(bcf_hdr_write(bcf_.get(), header) == 0);
  } else {
    file_.write(found_text([&](kstring_t* to) { return bcf_hdr_format(header, 0, to); }));
  }
}

std::string VariantWriter::with_info(const std::string& line, const InfoValues& values) const {
  constexpr size_t kInfoColumn = 7;
  const std::string_view info = split_fields(line, "\t")[kInfoColumn];
  std::vector<std::string> entries;
  for (const std::string_view entry : split_fields(info, ";")) {
    const auto is_replaced = [&](const InfoField& field) { return entry.substr(0, entry.find('=')) == field.id; };
    if (entry != "." && std::none_of(fields_.begin(), fields_.end(), is_replaced)) entries.emplace_back(entry);
  }
  for (size_t i = 0; i < fields_.size(); ++i) {
    if (!values[i].empty()) entries.push_back(fmt::format("{}={}", fields_[i].id, fmt::join(values[i], ",")));
  }
  return std::string(line).replace(info.data() - line.data(), info.size(), fmt::format("{}", fmt::join(entries, ";")));
}

void VariantWriter::set_info(const InfoField& field, const std::vector<std::string>& values, bcf1_t* record) const {
  const auto update = [&](const void* data, int type) {
    const int count = type == BCF_HT_STR && !values.empty() ? 1 : static_cast<int>(values.size());
    check(bcf_update_info(reader_.header(), record, field.id.c_str(), count > 0 ? data : nullptr, count, type) == 0);
  };
  if (field.type == "String") {
    update(fmt::format("{}", fmt::join(values, ",")).c_str(), BCF_HT_STR);
    return;
  }
  if (field.type == "Integer") {
    std::vector<int32_t> numbers;
    numbers.reserve(values.size());
    for (const std::string& value : values) numbers.push_back(value == "." ? bcf_int32_missing : std::stoi(value));
    update(numbers.data(), BCF_HT_INT);
    return;
  }
  std::vector<float> numbers(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] == ".") {
      bcf_float_set_missing(numbers[i]);
    } else {
      numbers[i] = static_cast<float>(std::stod(values[i]));
    }
  }
  update(numbers.data(), BCF_HT_REAL);
}

void VariantWriter::write(Variant& variant, const InfoValues& values) {
  bcf1_t* record = variant.record.get();
  if (bcf_) {
    // Parsing it again forgets what the first parse found undeclared.
    const int undeclared = record->errcode;
    reader_.parse_samples(variant);
    if (undeclared != 0 || record->errcode != 0)
      reader_.fail(variant,
                   "it uses a contig or tag that the header does not declare, which BCF cannot hold; write VCF");
    for (size_t i = 0; i < fields_.size(); ++i) set_info(fields_[i], values[i], record);
    check(bcf_write(bcf_.get(), reader_.header(), record) == 0);
    return;
  }
  if (variant.line.empty()) {
    variant.line = found_text([&](kstring_t* to) { return vcf_format(reader_.header(), record, to); });
    if (variant.line.empty()) reader_.fail(variant, "it is damaged; copy the file again");
    variant.line.pop_back();
  }
  file_.write(with_info(variant.line, values) + '\n');
}

void VariantWriter::commit() {
  if (bcf_) check(hts_close(bcf_.release()) == 0);
  file_.commit();
}

void VariantWriter::check(bool succeeded) const {
  if (!succeeded) fail_with_errno(file_.name(), "cannot write it");
}

}  // namespace dnamamba::io
