// SAM, BAM and CRAM as reads: primary records only, turned back to the strand that was sequenced.
#pragma once

#include <memory>

#include "io/base/line_reader.hpp"
#include "io/formats/alignment_reference.hpp"
#include "io/sequence/record.hpp"

namespace dnamamba::io {

// `reference` may be null. It and `counts` must outlive the reader.
std::unique_ptr<RecordReader> make_sam_reader(std::unique_ptr<LineReader> lines, AlignmentReference* reference,
                                              AlignmentCounts& counts, Originals originals);
std::unique_ptr<RecordReader> make_bam_or_cram_reader(InputFile file, AlignmentReference* reference,
                                                      AlignmentCounts& counts, Originals originals, int64_t threads);

}  // namespace dnamamba::io
