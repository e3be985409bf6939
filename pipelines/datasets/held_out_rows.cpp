#include "pipelines/datasets/held_out_rows.hpp"

#include <algorithm>
#include <map>

#include "io/base/log.hpp"
#include "io/base/units.hpp"
#include "io/sequence/contig_names.hpp"
#include "io/sequence/held_out_contigs.hpp"

namespace dnamamba::pipelines {
namespace {

using io::Part;
using Rows = std::vector<size_t>;

constexpr size_t kOneIn = 10;

// Rounded up, but never all.
size_t tenth_of(size_t count) { return (count + kOneIn - 2) / kOneIn; }

// Neighbouring intervals can overlap, so whole contigs go where some make about a tenth, and else the end of each.
Rows choose_intervals(const LabelledRows& table, const Rows& rows) {
  std::map<std::string, Rows> by_contig;
  std::map<std::string, int64_t> sizes;
  for (const size_t row : rows) {
    const std::string key = io::contig_key(table.rows[row].contig);
    by_contig[key].push_back(row);
    ++sizes[key];
  }
  Rows chosen;
  for (const std::string& name : io::choose_held_out_contigs(sizes, static_cast<int64_t>(tenth_of(rows.size()))))
    chosen.insert(chosen.end(), by_contig[name].begin(), by_contig[name].end());
  if (!chosen.empty() && chosen.size() < rows.size()) return chosen;
  chosen.clear();
  for (auto& [name, own] : by_contig) {
    std::ranges::sort(own, {}, [&](size_t row) { return std::pair(-table.rows[row].start, row); });
    std::copy_n(own.begin(), tenth_of(own.size()), std::back_inserter(chosen));
  }
  return chosen;
}

// The rows of each distinct sequence, or of each set of sequences that near copies connect. Those of such a set come
// breadth first, so the last are the furthest from the first.
std::vector<Rows> groups_of(const Rows& rows, const io::Copies& copies, bool joins_near_copies) {
  std::vector<Rows> by_sequence(copies.near.size()), groups;
  for (const size_t row : rows) by_sequence[copies.distinct[row]].push_back(row);
  std::vector<bool> is_seen(by_sequence.size());
  for (size_t first = 0; first < by_sequence.size(); ++first) {
    if (is_seen[first] || by_sequence[first].empty()) continue;
    is_seen[first] = true;
    Rows& group = groups.emplace_back();
    std::vector<size_t> sequences{first};
    for (size_t next = 0; next < sequences.size(); ++next) {
      const size_t sequence = sequences[next];
      group.insert(group.end(), by_sequence[sequence].begin(), by_sequence[sequence].end());
      for (size_t i = 0; joins_near_copies && i < copies.near[sequence].size(); ++i) {
        const size_t other = copies.near[sequence][i];
        if (!is_seen[other]) sequences.push_back(other);
        is_seen[other] = true;
      }
    }
  }
  return groups;
}

// Whole groups, up to a tenth of each class, or else its first that is no more than a third.
Rows choose_groups(const std::vector<Rows>& groups, const Targets* classes) {
  using Counts = std::map<double, size_t>;
  const auto count = [&](const Rows& group, Counts& counts) {
    for (const size_t row : group) ++counts[classes != nullptr ? (*classes)[row][0] : 0];
  };
  Counts totals, taken;
  for (const Rows& group : groups) count(group, totals);
  Rows chosen;
  std::vector<bool> is_chosen(groups.size());
  for (const bool is_last_resort : {false, true}) {
    for (size_t index = 0; index < groups.size(); ++index) {
      Counts own;
      count(groups[index], own);
      const auto is_unseen = [&](const auto& each) { return taken[each.first] == 0; };
      const auto fits = [&](const auto& each) {
        return taken[each.first] + each.second <=
               (is_last_resort ? totals[each.first] / 3 : tenth_of(totals[each.first]));
      };
      if (is_chosen[index] || (is_last_resort && std::ranges::none_of(own, is_unseen)) ||
          !std::ranges::all_of(own, fits))
        continue;
      is_chosen[index] = true;
      count(groups[index], taken);
      chosen.insert(chosen.end(), groups[index].begin(), groups[index].end());
    }
  }
  return chosen;
}

// Windows that slide along a sequence form one chain, whose ends can be held out.
Rows choose_chain_ends(const std::vector<Rows>& groups) {
  Rows chosen;
  for (const Rows& group : groups) std::copy_n(group.rbegin(), tenth_of(group.size()), std::back_inserter(chosen));
  return chosen;
}

// Returns false, and leaves out none, if most of the chosen rows have a copy in training.
bool hold_out_without_leaks(const Rows& chosen, const io::Copies& copies, Parts& parts) {
  for (const size_t row : chosen) parts[row] = Part::valid;
  Rows leaking = leaking_rows(copies, parts);
  std::erase_if(leaking, [&](size_t row) { return parts[row] != Part::valid; });
  if (2 * leaking.size() > chosen.size()) return false;
  for (const size_t row : leaking) parts[row].reset();
  if (!leaking.empty())
    io::note("left out " + io::count_of(std::ssize(leaking), "held-out row") + " with a copy among the training rows");
  return true;
}

}  // namespace

void hold_out_rows(const LabelledRows& table, const Targets* classes, const io::Copies& copies, Parts& parts) {
  Rows rows;
  for (size_t row = 0; row < parts.size(); ++row) {
    if (parts[row] == Part::train) rows.push_back(row);
  }
  const auto holds_out = [&](const Rows& chosen) {
    if (!chosen.empty() && hold_out_without_leaks(chosen, copies, parts)) return true;
    for (const size_t row : chosen) parts[row] = Part::train;
    return false;
  };
  if (!table.rows[0].contig.empty() && holds_out(choose_intervals(table, rows))) return;
  const std::vector<Rows> groups = groups_of(rows, copies, /*joins_near_copies=*/true);
  if (const Rows chosen = choose_groups(groups, classes);
      4 * chosen.size() >= tenth_of(rows.size()) && holds_out(chosen))
    return;
  if (holds_out(choose_chain_ends(groups))) return;
  // All rows are variants of a few sequences, as in a mutational scan, and other variants are all there is to predict.
  for (const size_t row : choose_groups(groups_of(rows, copies, /*joins_near_copies=*/false), classes))
    parts[row] = Part::valid;
}

int64_t independent_rows(const io::Genome& table, const io::Intervals& held_out) {
  std::vector<io::Contig> sequences;
  Rows rows;
  for (const io::Interval& row : held_out) {
    rows.push_back(sequences.size());
    sequences.push_back(table.contigs[row.contig]);
  }
  int64_t count = 0;
  for (const Rows& group : groups_of(rows, io::Copies(sequences), /*joins_near_copies=*/true))
    count += 3 * group.size() > rows.size() ? std::ssize(group) : 1;
  return count;
}

std::vector<size_t> leaking_rows(const io::Copies& copies, const Parts& parts) {
  std::vector<bool> is_trained(copies.near.size());
  for (size_t row = 0; row < parts.size(); ++row) {
    if (parts[row] == Part::train) is_trained[copies.distinct[row]] = true;
  }
  Rows leaking;
  for (size_t row = 0; row < parts.size(); ++row) {
    if (!parts[row] || parts[row] == Part::train) continue;
    const size_t sequence = copies.distinct[row];
    if (is_trained[sequence] ||
        std::ranges::any_of(copies.near[sequence], [&](size_t other) { return is_trained[other]; }))
      leaking.push_back(row);
  }
  return leaking;
}

}  // namespace dnamamba::pipelines
