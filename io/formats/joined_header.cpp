#include "io/formats/joined_header.hpp"

#include <fmt/core.h>

#include <numeric>

#include "io/base/error.hpp"
#include "io/base/line_reader.hpp"
#include "io/formats/found_text.hpp"

namespace dnamamba::io {
namespace {

std::string line_at(sam_hdr_t* header, const char* type, int index) {
  return found_text([&](kstring_t* to) { return sam_hdr_find_line_pos(header, type, index, to); });
}

// With that id, and the new id of the program before it.
std::string relabelled(const std::string& line, const std::string& id,
                       const std::map<std::string, std::string>& renamed) {
  std::string result;
  for (const std::string_view field : split_fields(line, "\t")) {
    const auto previous = field.starts_with("PP:") ? renamed.find(std::string(field.substr(3))) : renamed.end();
    if (!result.empty()) result += '\t';
    if (field.starts_with("ID:")) {
      result += "ID:" + id;
    } else {
      result += previous == renamed.end() ? std::string(field) : "PP:" + previous->second;
    }
  }
  return result;
}

}  // namespace

void JoinedHeader::add(const std::shared_ptr<sam_hdr_t>& source) {
  const auto [entry, is_new] = translations_.try_emplace(source);
  if (!is_new) return;
  if (header_) {
    entry->second = {join_contigs(source.get()), join_lines(source.get(), "RG"), join_lines(source.get(), "PG")};
    return;
  }
  header_.reset(sam_hdr_dup(source.get()));
  check(header_ != nullptr);
  entry->second.contigs.resize(sam_hdr_nref(source.get()));
  std::iota(entry->second.contigs.begin(), entry->second.contigs.end(), 0);
}

std::vector<int> JoinedHeader::join_contigs(sam_hdr_t* source) {
  std::vector<int> ours(sam_hdr_nref(source));
  for (int theirs = 0; theirs < std::ssize(ours); ++theirs) {
    const char* name = sam_hdr_tid2name(source, theirs);
    if (sam_hdr_name2tid(header_.get(), name) < 0)
      check(sam_hdr_add_lines(header_.get(), line_at(source, "SQ", theirs).c_str(), 0) == 0);
    ours[theirs] = sam_hdr_name2tid(header_.get(), name);
    if (sam_hdr_tid2len(header_.get(), ours[theirs]) != sam_hdr_tid2len(source, theirs)) {
      throw Error(
          fmt::format("{}: contig '{}' has two lengths in the inputs, so they are aligned to different references; "
                      "classify them apart, or write FASTQ",
                      name_, name));
    }
  }
  return ours;
}

JoinedHeader::Renamed JoinedHeader::join_lines(sam_hdr_t* source, const char* type) {
  Renamed renamed;
  for (int index = 0; index < sam_hdr_count_lines(source, type); ++index) {
    const std::string old_id = sam_hdr_line_name(source, type, index);
    for (int count = 1;; ++count) {
      const std::string id = count == 1 ? old_id : fmt::format("{}-{}", old_id, count);
      const std::string line = relabelled(line_at(source, type, index), id, renamed);
      const std::string holder =
          found_text([&](kstring_t* to) { return sam_hdr_find_line_id(header_.get(), type, "ID", id.c_str(), to); });
      if (!holder.empty() && holder != line) continue;
      if (holder.empty()) check(sam_hdr_add_lines(header_.get(), line.c_str(), 0) == 0);
      if (id != old_id) renamed[old_id] = id;
      break;
    }
  }
  return renamed;
}

void JoinedHeader::translate(const std::shared_ptr<sam_hdr_t>& source, bam1_t* alignment) {
  add(source);
  const Translation& translation = translations_.at(source);
  for (int32_t* contig : {&alignment->core.tid, &alignment->core.mtid}) {
    if (*contig >= std::ssize(translation.contigs)) {
      throw Error(
          fmt::format("{}: read '{}' is aligned to a contig with no @SQ line; keep the header with `samtools view "
                      "-h`, or write FASTQ",
                      name_, bam_get_qname(alignment)));
    }
    if (*contig >= 0) *contig = translation.contigs[*contig];
  }
  for (const auto& [tag, renamed] : {std::pair{"RG", &translation.read_groups}, {"PG", &translation.programs}}) {
    const uint8_t* value = renamed->empty() ? nullptr : bam_aux_get(alignment, tag);
    if (value == nullptr || *value != 'Z') continue;
    if (const auto entry = renamed->find(bam_aux2Z(value)); entry != renamed->end())
      check(bam_aux_update_str(alignment, tag, -1, entry->second.c_str()) == 0);
  }
}

sam_hdr_t* JoinedHeader::get() {
  if (!header_) {
    header_.reset(sam_hdr_init());
    check(header_ && sam_hdr_add_line(header_.get(), "HD", "VN", "1.6", "SO", "unsorted", nullptr) == 0);
  }
  return header_.get();
}

void JoinedHeader::check(bool succeeded) const {
  if (!succeeded) throw Error(name_ + ": the inputs' SAM headers cannot be joined; write FASTQ");
}

}  // namespace dnamamba::io
