#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/formats/bed.hpp"
#include "io/formats/sheet.hpp"
#include "io/sequence/taxonomy.hpp"
#include "pipelines/core/training_options.hpp"

namespace dnamamba::pipelines {

// Which files hold which classes.
struct ClassFiles {
  struct File {
    std::string path;
    size_t label = 0;
    size_t genome = 0;             // within its class; files that share one are drawn by their size
    std::optional<io::Part> part;  // where all of the file has one
  };

  std::vector<std::string> classes;
  std::vector<io::Taxon> taxa;  // what the sheet says of classes and their ancestors
  std::vector<File> files;      // those of --valid come last
};

ClassFiles number_classes(const std::vector<ClassFile>& given);
ClassFiles read_class_sheet(const std::string& path);
ClassFiles classes_of(const io::Sheet& sheet);

// Adds the files of --valid, or else holds some genomes out.
ClassFiles with_validation(ClassFiles listed, const FinetuneOptions& options);

}  // namespace dnamamba::pipelines
