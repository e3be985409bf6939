#include "io/formats/sam_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <vector>

#include "io/base/line_reader.hpp"
#include "io/base/owned.hpp"

namespace dnamamba::io {
namespace {

constexpr size_t kTagPrefix = 5;  // as in ML:B:

std::string percent_encoded(std::string_view text, std::string_view also) {
  std::string encoded;
  for (const char letter : text) {
    if (letter >= ' ' && letter <= '~' && also.find(letter) == std::string_view::npos) {
      encoded += letter;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(letter));
    }
  }
  return encoded;
}

// htslib would read a word in a number's place as 0.
bool is_tag(std::string_view field) {
  const auto byte = [&](size_t at) { return static_cast<unsigned char>(field[at]); };
  if (field.size() < kTagPrefix || std::isalpha(byte(0)) == 0 || std::isalnum(byte(1)) == 0 || field[2] != ':' ||
      field[4] != ':')
    return false;
  const std::string_view value = field.substr(kTagPrefix);
  const auto is_made_of = [&](const char* letters, size_t from = 0) {
    return value.size() > from && value.find_first_not_of(letters, from) == std::string_view::npos;
  };
  if (field[3] == 'i') return is_made_of("+-0123456789");
  if (field[3] == 'f') return is_made_of("+-0123456789.eE");
  if (field[3] == 'B') return value.size() == 1 || is_made_of("+-0123456789.eE,", 1);
  if (field[3] == 'H') return is_made_of("0123456789ABCDEF");
  return field[3] == 'Z' || (field[3] == 'A' && value.size() == 1);
}

// Returns false if it is no tag, or one that the alignment already has.
bool append_tag(std::string_view field, bam1_t* alignment) {
  constexpr int kKeyAndType = 3;
  if (!is_tag(field) || field.starts_with("CO") ||
      bam_aux_get(alignment, std::string(field.substr(0, 2)).c_str()) != nullptr)
    return false;
  std::string line = "*\t4\t*\t0\t0\t*\t*\t0\t0\t*\t*\t" + sam_string(field);
  kstring_t text{line.size(), line.size() + 1, line.data()};
  const Owned<sam_hdr_t, sam_hdr_destroy> header(sam_hdr_init());
  const Owned<bam1_t, bam_destroy1> parsed(bam_init1());
  if (sam_parse1(&text, header.get(), parsed.get()) < 0 || bam_get_l_aux(parsed) <= kKeyAndType) return false;
  const uint8_t* tag = bam_get_aux(parsed);
  return bam_aux_append(alignment, reinterpret_cast<const char*>(tag), static_cast<char>(tag[2]),
                        static_cast<int>(bam_get_l_aux(parsed)) - kKeyAndType, tag + kKeyAndType) == 0;
}

}  // namespace

std::string sam_read_name(std::string_view name) { return name.empty() ? "*" : percent_encoded(name, "@ "); }

std::string sam_string(std::string_view text) { return percent_encoded(text, ""); }

bool add_comment_as_tags(std::string_view comment, bam1_t* alignment) {
  // A string tag may hold spaces. So spaces separate fields only if every word is a tag, or if the comment has no
  // tabs and does not start with a tag.
  std::vector<std::string_view> fields = split_fields(comment, kBlanks), rest;
  const bool is_one_text = comment.find('\t') != std::string_view::npos || (!fields.empty() && is_tag(fields[0]));
  if (is_one_text && !std::ranges::all_of(fields, is_tag)) fields = split_fields(comment, "\t");
  for (const std::string_view field : fields) {
    if (!append_tag(field, alignment)) rest.push_back(field.starts_with("CO:Z:") ? field.substr(kTagPrefix) : field);
  }
  const std::string text = sam_string(fmt::format("{}", fmt::join(rest, " ")));
  return text.empty() || bam_aux_update_str(alignment, "CO", -1, text.c_str()) == 0;
}

}  // namespace dnamamba::io
