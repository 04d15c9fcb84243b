#pragma once

#include <deque>
#include <optional>

#include "core/features/exits/exit_line.h"
#include "core/pipeline/app_pids.h"
#include "core/pipeline/host_event.h"
#include "services/base/listeners.h"
#include "services/base/mutex.h"

namespace perfowl {

// What a session knows of its app now, from the phone's answers and from its logs. Thread-safe.
class AppState {
 public:
  struct View {
    Target target;
    AppPids pids;
    bool active = true;  // False in the app switcher, or under a system overlay.
    // Rises whenever the app may have left the screen or come back to it.
    uint64_t changes = 0;
    // When the last question was asked whose answer said where the app is.
    SteadyTime confirmed;

    bool shown() const { return target.foreground && active; }
  };

  View Now() const;
  // Woken when the target changes, or more is known of an exit.
  Listeners& listeners() { return listeners_; }

  void SetTarget(Target target, std::optional<SteadyTime> confirmed);
  void SetActive(int32_t pid, bool active);
  void NoteChange();

  // One of the app's processes that has ended.
  struct Exit {
    int32_t pid = 0;  // 0 until the phone has named it.
    SteadyTime time;
    ExitCause cause = ExitCause::kUnknown;
    bool logged = false;    // The system's log has told of it.
    bool reported = false;  // Its crash report has been found.

    bool may_have_report() const {
      return !reported && (cause == ExitCause::kUnknown || IsDeath(cause));
    }
  };
  // Adds to what is known of that process's exit. Its `time` is not read.
  void NoteExit(Exit exit);
  // The last few.
  std::vector<Exit> Exits() const;
  bool IsLoggedAsGone(int32_t pid) const;

 private:
  Listeners listeners_;
  mutable Mutex mutex_;
  View view_ PROTECTED_BY(mutex_);
  std::vector<Exit> exits_ PROTECTED_BY(mutex_);
};

}  // namespace perfowl
