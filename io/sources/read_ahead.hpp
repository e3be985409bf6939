#pragma once

#include <memory>
#include <string>

#include "io/sequence/record.hpp"

namespace dnamamba::io {

// Opens and reads a sequence file on a thread of its own, a bounded way ahead. Two pipes that one program feeds
// need this: waiting on either would stall the program that has to fill the other.
std::unique_ptr<RecordReader> read_ahead(const std::string& path, const std::string& reference, Originals originals);

}  // namespace dnamamba::io
