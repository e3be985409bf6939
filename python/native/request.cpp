#include "python/native/request.hpp"

#include <fmt/format.h>

#include "io/base/error.hpp"
#include "io/sources/genome_loader.hpp"

namespace dnamamba::python {

io::Record Request::record(size_t index) const {
  io::Record record{ids.empty() ? std::to_string(index) : ids[index]};
  const std::string_view letters = sequences[index];
  // A pasted sequence may have several lines.
  for (size_t start = 0, taken = 0; (taken = record.bases.append(letters.substr(start))) != std::string_view::npos;) {
    const size_t place = start + taken;
    if (letters[place] != '\n' && letters[place] != '\r')
      throw Error(fmt::format("sequence '{}', index {}: {}", record.id, place, io::describe_non_base(letters[place])));
    start = place + 1;
  }
  return record;
}

void Request::read(const std::function<void(const io::FragmentSource&)>& use) const {
  read(io::each_alone(options.inputs), 1, use);
}

void Request::read(std::vector<io::ReadFiles> files, int64_t threads,
                   const std::function<void(const io::FragmentSource&)>& use) const {
  if (files.empty()) {
    size_t next = 0;
    return use([&] { return next < sequences.size() ? std::optional(io::Fragment{record(next++)}) : std::nullopt; });
  }
  io::FragmentReader reader(std::move(files), options.reference, io::Originals::dropped, threads);
  use(reader.fragments());
  reader.log_summary();
}

io::Genome Request::genome() const {
  if (!options.inputs.empty()) return io::load_genome(options.inputs, options.reference);
  io::Genome genome{.files = {"the genome"}};
  for (size_t index = 0; index < sequences.size(); ++index) {
    io::Record contig = record(index);
    genome.contigs.push_back({std::move(contig.id), std::move(contig.bases)});
  }
  return genome;
}

}  // namespace dnamamba::python
