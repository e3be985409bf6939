// Sequence files through the engine into a table.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "pipelines/engine.hpp"
#include "pipelines/fragment_queries.hpp"

namespace dnamamba::pipelines {

struct TableSpec {
  Output output = Output::hidden;
  models::Pool pool = models::Pool::mean;
  std::vector<std::string> columns;  // after `id`
  // Appends each field with a tab before it. Called from several threads at once.
  std::function<void(const Result&, std::string&)> append_fields;
};

// What the options and the model's card decide between them, which it logs.
EngineSettings choose_engine_settings(const InferenceOptions& options, const models::Card& card, const Runtime& runtime,
                                      Output output, models::Pool pool);

// `describe` is given the loaded model.
void run_table_job(const InferenceOptions& options, const std::function<TableSpec(const models::Model&)>& describe);

}  // namespace dnamamba::pipelines
