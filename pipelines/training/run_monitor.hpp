// What lets a run be watched: a page of its curves, and TensorBoard's events. Both follow from its metrics alone.
#pragma once

#include <filesystem>
#include <fstream>

#include "pipelines/training/curves.hpp"

namespace dnamamba::pipelines {

inline constexpr const char* kRunReportFile = "report.html";
inline constexpr const char* kEventsFile = "events.out.tfevents.dnamamba";

class RunMonitor {
 public:
  // Starts the events anew. A run that resumes adds its earlier lines again.
  RunMonitor(std::filesystem::path folder, LossUnit unit);

  void add(const io::Json& line);
  // Also flushes the events. The title and the status are text.
  void write_report(const std::string& title, const std::string& status);

 private:
  void write_event(const std::string& record);

  std::filesystem::path folder_;
  LossUnit unit_;
  Curves curves_;
  std::ofstream events_;
};

}  // namespace dnamamba::pipelines
