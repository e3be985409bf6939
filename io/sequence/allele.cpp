#include "io/sequence/allele.hpp"

#include <algorithm>

namespace dnamamba::io {

Allele normal_form(const Bases& contig, Allele allele) {
  const std::string ref = contig.letters(allele.site);
  std::string& alt = allele.letters;
  if (ref == alt) return {{allele.site.start, allele.site.start + 1}, alt.substr(0, 1)};

  const int64_t suffix = std::mismatch(ref.rbegin(), ref.rend(), alt.rbegin(), alt.rend()).first - ref.rbegin();
  const int64_t prefix =
      std::mismatch(ref.begin(), ref.end() - suffix, alt.begin(), alt.end() - suffix).first - ref.begin();
  Range site{allele.site.start + prefix, allele.site.end - suffix};
  alt = alt.substr(prefix, alt.size() - prefix - suffix);
  if (site.length() > 0 && !alt.empty()) return {site, alt};

  // An indel moves left by one base as long as the base before it is its own last one.
  const auto base_at = [&](int64_t position) { return contig.letters({position, position + 1})[0]; };
  const std::string moved = alt.empty() ? contig.letters(site) : alt;
  const int64_t size = std::ssize(moved);
  int64_t steps = 0;
  for (; site.start > 0; ++steps, --site.start, --site.end) {
    const char last = moved[size - 1 - steps % size];
    if (last == 'N' || base_at(site.start - 1) != last) break;
  }
  if (!alt.empty()) std::rotate(alt.begin(), alt.end() - steps % size, alt.end());
  if (site.start > 0) return {{site.start - 1, site.end}, base_at(site.start - 1) + alt};
  return {{0, site.end + 1}, alt + base_at(site.end)};
}

}  // namespace dnamamba::io
