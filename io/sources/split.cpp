#include "io/sources/split.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "io/base/error.hpp"
#include "io/base/line_reader.hpp"
#include "io/base/log.hpp"
#include "io/base/units.hpp"
#include "io/formats/bed.hpp"
#include "io/sequence/held_out_contigs.hpp"

namespace dnamamba::io {
namespace {

void append(Intervals& to, const Intervals& more) { to.insert(to.end(), more.begin(), more.end()); }

Intervals merged(Intervals intervals) {
  std::sort(intervals.begin(), intervals.end(), [](const Interval& left, const Interval& right) {
    return std::tie(left.contig, left.range.start) < std::tie(right.contig, right.range.start);
  });
  Intervals result;
  for (const Interval& next : intervals) {
    if (!result.empty() && result.back().contig == next.contig && result.back().range.end >= next.range.start) {
      result.back().range.end = std::max(result.back().range.end, next.range.end);
    } else if (next.range.length() > 0) {
      result.push_back(next);
    }
  }
  return result;
}

Intervals without(const Intervals& kept, const Intervals& removed) {
  const Intervals holes = merged(removed);
  Intervals result;
  for (Interval rest : merged(kept)) {
    auto hole = std::partition_point(holes.begin(), holes.end(), [&](const Interval& other) {
      return std::tie(other.contig, other.range.end) <= std::tie(rest.contig, rest.range.start);
    });
    for (; hole != holes.end() && hole->contig == rest.contig && hole->range.start < rest.range.end; ++hole) {
      if (hole->range.start > rest.range.start) result.push_back({rest.contig, {rest.range.start, hole->range.start}});
      rest.range.start = hole->range.end;
    }
    if (rest.range.length() > 0) result.push_back(rest);
  }
  return result;
}

Intervals within(const Intervals& intervals, const Intervals& bounds) {
  return without(intervals, without(intervals, bounds));
}

template <class Predicate>
Intervals contigs_where(const Genome& genome, const Predicate& wanted) {
  Intervals result;
  for (size_t i = 0; i < genome.contigs.size(); ++i) {
    if (wanted(genome.contigs[i])) result.push_back({i, {0, genome.contigs[i].bases.size()}});
  }
  return result;
}

Intervals contigs_matching(const Genome& genome, const std::string& glob) {
  return contigs_where(genome, [&](const Contig& contig) {
    return contig.name == glob || fnmatch(glob.c_str(), contig.name.c_str(), 0) == 0;
  });
}

Intervals alt_contigs(const Genome& genome) {
  Intervals copies;
  for (const char* glob : {"*_alt", "*_fix", "*_decoy", "HLA-*"}) append(copies, contigs_matching(genome, glob));
  copies = merged(copies);
  if (!copies.empty()) {
    note(fmt::format("skipped {} ({}), which copy other regions; --keep-alt-contigs keeps them",
                     count_of(std::ssize(copies), "alt, fix, decoy or HLA contig"),
                     format_bases(static_cast<double>(genome.known_bases(copies)))));
  }
  return copies;
}

int64_t bases_to_hold_out(int64_t known) { return std::min(known / 10, int64_t{32} << 20U); }

// Lines up the bases that are not N, cuts the line into strata, and takes the end of each. The strata are
// few and long, which leaves room for training windows of a million bases.
Intervals stratum_ends(const Genome& genome, const Intervals& usable) {
  constexpr int64_t kShortestStratum = int64_t{4} << 20U;
  constexpr int64_t kMostStrata = 16;
  const int64_t known = genome.known_bases(usable);
  const int64_t strata = std::clamp<int64_t>(known / kShortestStratum, 1, kMostStrata);
  const int64_t held = bases_to_hold_out(known) / strata;

  Intervals result;
  int64_t passed = 0;
  for (const Interval& interval : usable) {
    std::map<int64_t, Range> by_stratum;
    for (const Range& stretch : genome.bases(interval).known_stretches(interval.range)) {
      for (int64_t stratum = 1; stratum <= strata; ++stratum) {
        const int64_t end = stretch.start + known * stratum / strata - passed;
        const Range taken{std::max(stretch.start, end - held), std::min(stretch.end, end)};
        if (taken.length() > 0) by_stratum.try_emplace(stratum, taken).first->second.end = taken.end;
      }
      passed += stretch.length();
    }
    for (const auto& [stratum, range] : by_stratum) result.push_back({interval.contig, range});
  }
  return result;
}

// So that neighbouring intervals of a BED stay on one side. The contigs' names must differ. Empty if no contigs suit.
Intervals whole_contigs(const Genome& genome, Intervals usable) {
  std::map<std::string, int64_t> sizes;
  for (const Interval& interval : usable) sizes[genome.contigs[interval.contig].name] += genome.known_bases(interval);
  const std::set<std::string> chosen = choose_held_out_contigs(sizes, bases_to_hold_out(genome.known_bases(usable)));
  std::erase_if(usable,
                [&](const Interval& interval) { return !chosen.contains(genome.contigs[interval.contig].name); });
  return usable;
}

Intervals own_validation(const Genome& genome, const Intervals& usable, const SplitOptions& options) {
  const bool by_contig = options.labelled || !options.regions.empty();
  std::map<size_t, Intervals> by_file;
  for (const Interval& interval : usable)
    by_file[options.labelled ? 0 : genome.contigs[interval.contig].file].push_back(interval);
  Intervals result;
  for (const auto& [file, intervals] : by_file) {
    const Intervals contigs = by_contig ? whole_contigs(genome, intervals) : Intervals{};
    append(result, contigs.empty() ? stratum_ends(genome, intervals) : contigs);
  }
  return merged(result);
}

// Adds the rows that are not for training to their parts, and returns all rows.
Intervals apply_bed(const std::string& path, const Genome& genome, Part unlabelled, Split& split) {
  Intervals all;
  for (const BedRow& row : read_bed(path, genome)) {
    all.push_back(row.interval);
    if (row.part.value_or(unlabelled) == Part::valid) split.valid.push_back(row.interval);
    if (row.part == Part::test) split.test.push_back(row.interval);
  }
  return all;
}

}  // namespace

Intervals named_contigs(const Genome& genome, std::string_view option, const std::vector<std::string>& lists) {
  Intervals result;
  for (const std::string& list : lists) {
    for (const std::string_view glob : split_fields(list, ", ")) {
      Intervals matches = contigs_matching(genome, std::string(glob));
      std::set<size_t> matched_files;
      for (const Interval& match : matches) matched_files.insert(genome.contigs[match.contig].file);
      // Each file may have a convention of its own.
      append(matches, contigs_where(genome, [&, key = contig_key(glob)](const Contig& contig) {
               if (matched_files.contains(contig.file) || contig_key(contig.name) != key) return false;
               note(fmt::format("{}: '{}' is taken for '{}'", option, glob, contig.name));
               return true;
             }));
      if (matches.empty()) matches = contigs_matching(genome, other_spelling(glob));
      if (matches.empty()) {
        throw Error(fmt::format("{}: '{}' matches no contig; the genome has {}", option, glob, genome.some_names()));
      }
      append(result, matches);
    }
  }
  return result;
}

Split split_genome(const Genome& genome, const SplitOptions& options, size_t valid_files) {
  const Intervals given_valid =
      contigs_where(genome, [&](const Contig& contig) { return contig.file + valid_files >= genome.files.size(); });
  Split split{{},
              named_contigs(genome, "--valid-contigs", options.valid_contigs),
              named_contigs(genome, "--test-contigs", options.test_contigs)};
  append(split.valid, given_valid);
  if (!options.holdout.empty()) apply_bed(options.holdout, genome, Part::valid, split);

  Intervals usable = options.regions.empty() ? contigs_where(genome, [](const Contig&) { return true; })
                                             : apply_bed(options.regions, genome, Part::train, split);
  append(usable, given_valid);
  usable = without(usable, named_contigs(genome, "--exclude-contigs", options.exclude_contigs));
  if (!options.keep_alt_contigs) usable = without(usable, alt_contigs(genome));
  if (options.labelled) usable = within(usable, *options.labelled);

  const auto whole_files = [&](Part part) {
    return contigs_where(genome, [&](const Contig& contig) {
      const auto file = options.whole_files.find(contig.file);
      return file != options.whole_files.end() && file->second == part;
    });
  };
  append(split.test, whole_files(Part::test));
  split.test = within(split.test, usable);
  usable = without(usable, split.test);
  const Intervals held = within(whole_files(Part::valid), usable);
  usable = without(usable, held);
  split.valid = split.valid.empty() ? own_validation(genome, usable, options) : within(split.valid, usable);
  split.valid = without(split.valid, whole_files(Part::train));
  split.train = without(usable, split.valid);
  append(split.valid, held);
  split.valid = merged(split.valid);
  for (const auto& [name, part] : {std::pair{"training", &split.train}, std::pair{"validation", &split.valid}}) {
    if (genome.known_bases(*part) == 0) {
      throw Error(
          fmt::format("the split leaves no bases for {}; give more sequence, or change the split options", name));
    }
  }
  return split;
}

std::string split_bed(const Genome& genome, const Split& split) {
  std::string text;
  const std::array parts{&split.train, &split.valid, &split.test};
  for (size_t part = 0; part < parts.size(); ++part) {
    for (const auto& [index, range] : *parts[part]) {
      const Contig& contig = genome.contigs[index];
      std::string file = genome.files[contig.file];
      std::replace_if(file.begin(), file.end(), [](unsigned char letter) { return letter < ' '; }, '?');
      text += fmt::format("{}\t{}\t{}\t{}\t{}\n", contig.name, range.start, range.end, kPartNames[part], file);
    }
  }
  return text;
}

}  // namespace dnamamba::io
