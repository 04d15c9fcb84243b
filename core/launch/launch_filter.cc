#include "core/launch/launch_filter.h"

#include "core/launch/launch_phases.h"

namespace perfowl {

void LaunchFilter::OnThread(uint64_t tid, uint32_t pid, std::string_view) {
  AppendLe(threads_, tid);
  AppendLe<uint64_t>(threads_, pid);
}

bool LaunchFilter::Keep(const wire::KdebugRecord& record, RecordSink&) {
  if (!IsLaunchRecord(record)) return false;
  if (OpensInitialFrame(record)) drawing_.insert(record.tid);
  // Any thread that touches a layer commits, and only the one that began the frame finishes it.
  if (EndsCommit(record) && drawing_.erase(record.tid) == 0) return false;
  records_.append(reinterpret_cast<const char*>(&record), sizeof record);
  return true;
}

void LaunchFilter::EndBuffer(uint64_t last_ticks, RecordSink& out) {
  if (!threads_.empty()) out.Emit(trace::kThreadMap, threads_);
  if (!records_.empty() || (last_ticks != 0 && !said_that_records_came_)) {
    out.Emit(trace::kKernelRecords, records_);
    said_that_records_came_ = true;
  }
  threads_.clear();
  records_.clear();
}

}  // namespace perfowl
