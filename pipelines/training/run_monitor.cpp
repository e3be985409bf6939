#include "pipelines/training/run_monitor.hpp"

#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "io/base/html.hpp"
#include "io/base/output_file.hpp"

namespace dnamamba::pipelines {

RunMonitor::RunMonitor(std::filesystem::path folder, LossUnit unit)
    : folder_(std::move(folder)), unit_(unit), curves_(unit), events_(folder_ / kEventsFile, std::ios::binary) {
  write_event(io::first_event());
}

void RunMonitor::add(const io::Json& line) {
  curves_.add(line);
  write_event(io::event_of(line.at("step"), scalars_of(line, unit_)));
}

void RunMonitor::write_report(const std::string& title, const std::string& status) {
  if (!events_.flush()) io::fail_with_errno((folder_ / kEventsFile).string(), "cannot write it");
  io::write_file(folder_ / kRunReportFile, io::html_page(title, kPlotsStyle,
                                                         "<p>" + io::html_text(status) + "</p>" +
                                                             curves_.learning_plots() + curves_.optimiser_plots()));
}

void RunMonitor::write_event(const std::string& record) {
  if (!(events_ << record)) io::fail_with_errno((folder_ / kEventsFile).string(), "cannot write it");
}

}  // namespace dnamamba::pipelines
