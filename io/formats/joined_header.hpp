#pragma once

#include <htslib/sam.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "io/base/owned.hpp"

namespace dnamamba::io {

// One SAM header with the contigs, read groups and programs of several. An id that two use differently gets a suffix.
class JoinedHeader {
 public:
  // `name` is the output's, for messages.
  explicit JoinedHeader(std::string name) : name_(std::move(name)) {}

  // The first is taken whole. Adding one again does nothing.
  void add(const std::shared_ptr<sam_hdr_t>& source);
  // Makes an alignment of that source refer to the joined header.
  void translate(const std::shared_ptr<sam_hdr_t>& source, bam1_t* alignment);
  // Without any source, that of unaligned reads.
  sam_hdr_t* get();

 private:
  using Renamed = std::map<std::string, std::string>;
  struct Translation {
    std::vector<int> contigs;
    Renamed read_groups, programs;
  };

  std::vector<int> join_contigs(sam_hdr_t* source);
  Renamed join_lines(sam_hdr_t* source, const char* type);
  void check(bool succeeded) const;

  std::string name_;
  Owned<sam_hdr_t, sam_hdr_destroy> header_;
  std::map<std::shared_ptr<sam_hdr_t>, Translation> translations_;
};

}  // namespace dnamamba::io
