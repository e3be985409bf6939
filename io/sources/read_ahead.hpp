// Records that are read on a thread of their own, a bounded way ahead.
#pragma once

#include <memory>
#include <string>

#include "io/sequence/record.hpp"

namespace dnamamba::io {

// The file is opened on that thread too. Two pipes that one program feeds need this: waiting on either would stall the
// program that has to fill the other.
std::unique_ptr<RecordReader> read_ahead(const std::string& path, const std::string& reference, Originals originals);

// For speed. Its destructor waits for the record that is being read.
std::unique_ptr<RecordReader> read_ahead(std::shared_ptr<RecordReader> reader);

}  // namespace dnamamba::io
