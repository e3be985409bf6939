// Text of the user's, in the forms that the SAM specification allows.
#pragma once

#include <htslib/sam.h>

#include <string>
#include <string_view>

namespace dnamamba::io {

// Both write a byte that is not allowed as %XX.
std::string sam_read_name(std::string_view name);
std::string sam_string(std::string_view text);

// Gives the alignment each tag in a FASTQ header's comment, and the rest of the comment as CO. Returns false if htslib
// fails.
bool add_comment_as_tags(std::string_view comment, bam1_t* alignment);

}  // namespace dnamamba::io
