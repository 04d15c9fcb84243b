#pragma once

#include <cstdint>

#include "core/base/latest_ids.h"

namespace perfowl {

// The app's processes. A message comes later than what it tells of, so it can be about one that has
// ended, or whose whole life fell between two messages.
struct AppPids {
  static AppPids Only(int32_t pid) {
    AppPids pids;
    pids.Set(pid);
    return pids;
  }
  void Set(int32_t pid) {
    running = pid;
    latest.Add(pid);
  }

  int32_t running = 0;  // 0 while the app is not running.
  LatestIds latest;     // With the running one.
};

}  // namespace perfowl
