#include "io/formats/output_guard.hpp"

#include <fmt/core.h>
#include <htslib/sam.h>
#include <htslib/vcf.h>

#include <filesystem>
#include <set>
#include <span>

#include "io/base/error.hpp"
#include "io/base/output_file.hpp"
#include "io/base/producer.hpp"
#include "io/formats/file_format.hpp"
#include "io/formats/npz_file.hpp"
#include "io/formats/table_reader.hpp"
#include "io/formats/variant_reader.hpp"

namespace dnamamba::io {

namespace fs = std::filesystem;

namespace {

void check_outputs_differ(const std::vector<std::string>& outputs) {
  std::set<fs::path> seen;
  for (const std::string& output : outputs) {
    const fs::path path = fs::absolute(output == "-" ? "/dev/stdout" : output);
    std::error_code is_pipe;
    const fs::path resolved = fs::weakly_canonical(path, is_pipe);
    if (resolved != "/dev/null" && !seen.insert(is_pipe ? path : resolved).second) {
      throw UsageError(fmt::format("two outputs would go to {}; give each a name of its own (-o is stdout by default)",
                                   output == "-" ? "stdout" : output));
    }
  }
}

// bigWig, .npy, our .npz, or safetensors that holds embeddings and not a model.
bool is_binary_result(const std::string& path) {
  constexpr size_t kLengthBytes = 8;
  const DecodedFile file{InputFile(path)};
  const std::string_view start = file.start();
  return start.starts_with("\x26\xfc\x8f\x88") || start.starts_with("\x93NUMPY") || starts_own_npz(start) ||
         (start.find("{\"") == kLengthBytes && start.find("\"embeddings\":") != std::string_view::npos);
}

// Blanks and an alignment's gaps may stand among the bases.
bool has_run_of_bases(std::string_view text) {
  constexpr int kConvincingRun = 20;
  int run = 0;
  for (const char letter : text) {
    if (letter == ' ' || letter == '-') continue;
    run = std::string_view("ACGTUNacgtun").find(letter) == std::string_view::npos ? 0 : run + 1;
    if (run == kConvincingRun) return true;
  }
  return false;
}

// Such as GFA, MAF or a table without a header. In our own tables only a record's name can look like bases.
bool is_text_with_bases(const std::string& path) {
  constexpr int kPartsTried = 4096;
  LineReader lines{InputFile(path)};
  const std::string_view first = lines.part();
  if (first.starts_with("##gff-version") || first.starts_with("##maf")) return true;
  const bool starts_with_names = first.starts_with("id\t"),
             is_kraken = first.starts_with("C\t") || first.starts_with("U\t");
  for (int tried = 0; tried < kPartsTried && !is_kraken && !lines.done(); ++tried, lines.advance()) {
    const std::string_view part = lines.part();
    if (has_run_of_bases(part.substr(starts_with_names ? part.find('\t') + 1 : 0))) return true;
  }
  return false;
}

// What a regular file holds, if that is sequences, alignments, variants or something that may hide them. Else empty.
std::string data_held_in(const std::string& path) {
  try {
    OpenedFile file(path);
    if (file.format == Format::empty) return {};
    if (is_binary_result(path)) return {};
    if (file.format != Format::other_text && file.format != Format::other_binary) return file.description;
    if (file.format == Format::other_binary) return "a model or other binary data";
    if (stamp_holds(path) == true) return {};
    if (is_text_with_bases(path)) return "text with sequences or their annotation";
    return is_sequence_table(std::move(file.lines)) ? "a table of sequences" : "";
  } catch (const Error&) {
    return "data that dnamamba cannot look into";
  }
}

// Other programs add their own line after ours.
bool header_ends_with_us(const std::string& path) {
  OpenedFile file(path);
  if (file.format == Format::variants) {
    const VariantReader variants(path);
    const std::span lines(variants.header()->hrec, variants.header()->nhrec);
    return !lines.empty() && std::string_view(lines.back()->key).starts_with(kProgram);
  }
  if (file.format != Format::bam_or_cram) return false;
  const Owned<htsFile, hts_close> alignments(hts_hopen(file.raw->handle.get(), "input", "r"));
  if (!alignments) return false;
  std::ignore = file.raw->handle.release();
  const Owned<sam_hdr_t, sam_hdr_destroy> header(sam_hdr_read(alignments.get()));
  const int programs = header ? sam_hdr_count_lines(header.get(), "PG") : 0;
  return programs > 0 && std::string_view(sam_hdr_line_name(header.get(), "PG", programs - 1)).starts_with(kProgram);
}

bool is_ours(const std::string& path) {
  if (const std::optional<bool> is_unchanged = stamp_holds(path)) return *is_unchanged;
  try {
    return header_ends_with_us(path);
  } catch (const Error&) {
    return false;
  }
}

void check_nothing_is_lost(const std::string& output, bool is_data) {
  std::error_code absent;
  if (names_stream(output) || !fs::is_regular_file(output, absent)) return;
  const std::string held = data_held_in(output);
  if (held.empty() || (is_data && is_ours(output))) return;
  throw Error(fmt::format("{}: it holds {}, which this output would replace; give the output another name, or --force",
                          output, held));
}

}  // namespace

void check_output_is_no_input(const std::string& output, const std::vector<std::string>& inputs) {
  const fs::path written = output == "-" ? "/dev/stdout" : output;
  std::error_code absent;
  if (!fs::is_regular_file(written, absent)) return;
  for (const std::string& input : inputs) {
    if (fs::equivalent(written, input == "-" ? "/dev/stdin" : input, absent)) {
      throw Error(
          fmt::format("{}: the output would overwrite the input {}; choose another name", written.string(), input));
    }
  }
}

std::vector<std::string> Outputs::all() const {
  std::vector<std::string> paths = results;
  paths.insert(paths.end(), data.begin(), data.end());
  std::erase(paths, "");
  return paths;
}

void Outputs::add(const Outputs& more) {
  results.insert(results.end(), more.results.begin(), more.results.end());
  data.insert(data.end(), more.data.begin(), more.data.end());
}

void guard_outputs(const Outputs& outputs, const std::vector<std::string>& inputs, bool force) {
  const std::vector<std::string> all = outputs.all();
  for (const std::string& output : all) check_output_is_no_input(output, inputs);
  check_outputs_differ(all);
  if (force) return;
  for (const std::string& output : outputs.results) check_nothing_is_lost(output, /*is_data=*/false);
  for (const std::string& output : outputs.data) check_nothing_is_lost(output, /*is_data=*/true);
}

}  // namespace dnamamba::io
