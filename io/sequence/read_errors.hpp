// Sequencing errors for training windows. docs/training.md gives the rates.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "io/base/random.hpp"
#include "io/sequence/bases.hpp"

namespace dnamamba::io {

enum class ReadErrors : uint8_t { none, illumina, ont, hifi, mixed };

inline constexpr std::array<std::string_view, 5> kReadErrorNames{"none", "illumina", "ont", "hifi", "mixed"};

// That strand of the range as a sequencer might read it. It is no longer than the range, and keeps a base other than N
// if the range has one.
Bases simulate_read(const Bases& genome, Range range, Strand strand, ReadErrors errors, Random& random);

// Each base other than N becomes another with that probability, as in another strain.
void substitute(std::string& letters, double rate, Random& random);

// Nearly every C becomes T, or on the other strand every G becomes A, as in methylation sequencing.
void convert_with_bisulfite(std::string& letters, Random& random);

// Copies of a random unit of up to eight bases.
std::string tandem_repeat(int64_t length, Random& random);

// Independent bases, with a GC content drawn from 20% to 80%.
Bases random_bases(int64_t length, Random& random);

}  // namespace dnamamba::io
