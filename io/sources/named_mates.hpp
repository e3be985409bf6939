// Mates that only their names and their places show, as in FASTQ.
#pragma once

#include <string>

#include "io/sequence/fragment.hpp"

namespace dnamamba::io {

// Each record alone.
FragmentSource single_records(RecordSource records);

// Neighbours that are mates are joined, and other records stay alone.
FragmentSource neighbouring_mates(RecordSource records, MateLayout layout);

// Every two records must be mates. `name` is the file's.
FragmentSource interleaved_mates(RecordSource records, std::string name);

// The two files must hold mates in the same order.
FragmentSource mates_of_two_files(RecordSource first, RecordSource second, std::string first_name,
                                  std::string second_name);

}  // namespace dnamamba::io
