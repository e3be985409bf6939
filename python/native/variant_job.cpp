#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "io/base/error.hpp"
#include "io/base/text.hpp"
#include "pipelines/score/variants.hpp"
#include "python/native/columns.hpp"
#include "python/native/jobs.hpp"

namespace dnamamba::python {
namespace {

pipelines::VariantSource variants_in(const std::vector<VariantRow>& rows) {
  const auto next = [&rows, taken = int64_t{0}]() mutable -> std::optional<io::Variant> {
    if (taken == std::ssize(rows)) return std::nullopt;
    const auto& [contig, position, ref, alts] = rows[taken];
    io::Variant variant{contig, position - 1, {io::upper_case(ref)}, taken++};
    for (const std::string& alt : alts) variant.alleles.push_back(io::upper_case(alt));
    return variant;
  };
  return {"the list", next, [](const io::Variant& variant, std::string_view cause) {
            throw Error(fmt::format("variants: row {}: {}", variant.number, cause));
          }};
}

// A row is one ALT, so it has no place for a field of the whole record.
bool is_for_each_alt(const io::InfoField& field) { return field.number == "A"; }

io::CellKind kind_of(const io::InfoField& field) {
  if (field.type == "Float") return io::CellKind::real;
  return field.type == "Integer" ? io::CellKind::optional_integer : io::CellKind::text;
}

io::TableColumns variant_columns(std::span<const io::InfoField> fields) {
  using enum io::CellKind;
  io::TableColumns columns{{"chrom", text}, {"pos", integer}, {"ref", text}, {"alt", text}};
  for (const io::InfoField& field : fields) {
    if (is_for_each_alt(field))
      columns.push_back({io::lower_case(field.id.substr(field.id.find('_') + 1)), kind_of(field)});
  }
  return columns;
}

void add_info_cell(Columns& table, const io::InfoField& field, const std::string& value) {
  const bool is_missing = value == ".";
  if (kind_of(field) == io::CellKind::real) {
    // Unlike stod, it reads a point in any locale that the host has set.
    double number = NAN;
    std::from_chars(value.data(), value.data() + value.size(), number);
    table.real(number);
  } else if (kind_of(field) == io::CellKind::optional_integer) {
    table.optional_integer(is_missing ? std::nullopt : Count(std::stoll(value)));
  } else {
    table.text_unless_empty(is_missing ? "" : value);
  }
}

void add_alleles(Columns& table, std::span<const io::InfoField> fields, const io::Variant& variant,
                 const io::InfoValues& values) {
  for (size_t alt = 0; alt + 1 < variant.alleles.size(); ++alt) {
    table.text(variant.contig);
    table.integer(variant.start + 1);
    table.text(variant.alleles[0]);
    table.text(variant.alleles[alt + 1]);
    for (size_t i = 0; i < fields.size(); ++i) {
      if (is_for_each_alt(fields[i])) add_info_cell(table, fields[i], values[i].empty() ? "." : values[i][alt]);
    }
  }
}

}  // namespace

nb::dict score_variants(OpenModel& model, const Request& request, const nb::callable& poll, const nb::bytes& file,
                        const std::vector<VariantRow>& rows, Count flank, const std::string& class_name,
                        bool skip_mismatches) {
  const pipelines::ScoreOptions options{.inference = request.options,
                                        .variants = {file.c_str(), file.size()},
                                        .delta_class = class_name,
                                        .flank = flank,
                                        .skip_mismatches = skip_mismatches};
  Columns table;
  model.run(poll, [&] {
    const bool needs_fp32 = pipelines::variants_need_fp32(model.session().card());
    const pipelines::VariantJob job(needs_fp32 ? model.precise_session() : model.session(), options);
    table.declare(variant_columns(job.fields()));
    std::optional<io::VariantReader> reader;
    if (!options.variants.empty()) reader.emplace(options.variants);
    job.run(request.genome(), reader ? pipelines::variants_of(*reader) : variants_in(rows),
            [&](const io::Variant& variant, const auto& values) { add_alleles(table, job.fields(), variant, values); });
  });
  return table.take();
}

}  // namespace dnamamba::python
