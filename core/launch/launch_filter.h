#pragma once

#include <array>
#include <set>
#include <string>

#include "core/frames/kdebug_filter.h"

namespace perfowl {

// Keeps launch markers, and which thread is whose. The launched pid is not known yet when its first
// records come, so they are kept for every process; no process's name is.
class LaunchFilter final : public KdebugFilter {
 public:
  // Threads and exec, dyld, UIKit, libSystem and Core Animation.
  static constexpr std::array<uint16_t, 5> kSubclasses{0x0700, 0x1F07, 0x2B87, 0x2BDC, 0x31CA};

  LaunchFilter() : KdebugFilter(kSubclasses) {}

 private:
  void OnThread(uint64_t tid, uint32_t pid, std::string_view process) override;
  bool Keep(const wire::KdebugRecord& record, RecordSink& out) override;
  void EndBuffer(uint64_t last_ticks, RecordSink& out) override;

  std::string threads_;
  std::string records_;
  std::set<uint64_t> drawing_;  // The threads whose initial frame is open.
  bool said_that_records_came_ = false;
};

}  // namespace perfowl
