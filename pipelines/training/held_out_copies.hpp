#pragma once

#include "pipelines/training/training_job.hpp"

namespace dnamamba::pipelines {

// Where a class has several files, or a run without classes does, one may copy another. Held-out contigs and stretches
// that are trained on in that way are left out. They only get a warning if the user chose them, or nothing else
// remains.
void leave_out_held_out_copies(const TrainingOptions& options, const TrainingJob& job, TrainingData& data);

}  // namespace dnamamba::pipelines
