// UCSC's 2bit, versions 0 and 1, in either byte order. It is read from start to end, so it may be a pipe.
#pragma once

#include <memory>
#include <string_view>

#include "io/base/decoded_file.hpp"
#include "io/sequence/record.hpp"

namespace dnamamba::io {

bool is_two_bit(std::string_view first_bytes);

// Records come in the order of the file's index. A gap is N, and a mask is lower case in the original.
std::unique_ptr<RecordReader> make_two_bit_reader(std::unique_ptr<DecodedFile> bytes, Originals originals);

}  // namespace dnamamba::io
