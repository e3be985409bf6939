// What the pages and the table of many samples are made from.
#pragma once

#include <string>

#include "io/base/producer.hpp"
#include "pipelines/classify/profile.hpp"

namespace dnamamba::pipelines {

struct SampleSummary {
  std::string name;
  int64_t rows = 0;
  Profile profile;      // an estimate if the model has an index, and else the shares of the calls
  std::string verdict;  // empty without an index
};

struct RunFacts {
  io::Producer producer;
  std::string model_description;
  std::vector<std::pair<std::string, std::string>> settings;
};

}  // namespace dnamamba::pipelines
