// Each command's job, with its results kept in memory. Python checks the options before it calls.
#pragma once

#include "pipelines/embed/embed.hpp"
#include "python/native/open_model.hpp"
#include "python/native/request.hpp"

namespace dnamamba::python {

using Count = std::optional<int64_t>;

// The matrix, and with `with_index` the table of its rows.
nb::tuple embed(OpenModel& model, const Request& request, const nb::callable& poll, pipelines::PoolChoice pool,
                Count layer, bool with_index);

nb::dict classify(OpenModel& model, const Request& request, const nb::callable& poll, std::optional<double> confidence,
                  Count step, bool probabilities, std::optional<bool> paired, bool screen);

nb::dict score(OpenModel& model, const Request& request, const nb::callable& poll);

// The scores, the one-hot bases, and the table of their rows.
nb::tuple explain(OpenModel& model, const Request& request, const nb::callable& poll, const std::string& class_name);

nb::list generate(OpenModel& model, const Request& request, const nb::callable& poll, int64_t length, int64_t samples,
                  double temperature, int64_t top_k, int64_t seed);

// Coding exons, or with `sites` and for other models than of genes, intervals.
nb::dict annotate(OpenModel& model, const Request& request, const nb::callable& poll, bool sites, double confidence);

// By record and by track, a value for each base.
nb::dict tracks(OpenModel& model, const Request& request, const nb::callable& poll);

// CHROM, POS from 1, REF and the ALTs.
using VariantRow = std::tuple<std::string, int64_t, std::string, std::vector<std::string>>;

// Of the file, or if that is empty of the rows. The request holds the genome.
nb::dict score_variants(OpenModel& model, const Request& request, const nb::callable& poll, const nb::bytes& file,
                        const std::vector<VariantRow>& rows, Count flank, const std::string& class_name,
                        bool skip_mismatches);

}  // namespace dnamamba::python
