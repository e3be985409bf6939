// What classify, embed and score share: sequence files through the engine into a table.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/fragments.hpp"
#include "pipelines/engine.hpp"

namespace dnamamba::pipelines {

struct TableSpec {
  Output output = Output::hidden;
  models::Pool pool = models::Pool::mean;
  io::Pairing pairing = io::Pairing::none;
  std::vector<std::string> columns;  // after `id`
  // Appends each field with a tab before it. Called from several threads at once.
  std::function<void(const Result&, std::string&)> append_fields;
};

// Why a result has no values, or empty if it has.
std::string_view missing_reason(const Result& result);

// `describe` is given the loaded model.
void run_table_job(const InferenceOptions& options, const std::function<TableSpec(const models::Model&)>& describe);

}  // namespace dnamamba::pipelines
