#pragma once

#include <map>
#include <vector>

#include "services/capture/inbox.h"
#include "services/capture/process_finder.h"
#include "services/sources/app_state.h"
#include "services/sources/phone_changes.h"

namespace perfowl {

// What a new process is given.
struct LaunchOptions {
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;
};

// Follows the target app over one control link, through exits and relaunches, and posts each change
// to the session. It also ends and launches the app for Start. Thread-safe.
//
// The app runs as it would with no tool attached. In particular it is not observed through process
// control, which would hold off its watchdog.
class AppWatcher {
 public:
  // All but `app` outlive it.
  AppWatcher(ControlLink& link, const InstalledApp& app, PhoneChanges& changes, Inbox& inbox);

  // Subscribes, and posts the target as it is now. If the app is `about_to_end`, where it is does
  // not matter enough to read the process list.
  absl::Status Open(bool about_to_end, const Deadline& deadline);
  // Undoes what Open did to the phone.
  void Close(const Deadline& deadline);

  // Asks the phone now, as far as that is cheap or a list is due, and posts any change.
  absl::StatusOr<Target> Refresh(const Deadline& deadline);

  // Waits for a cue or for the next routine question, then refreshes. An error other than CANCELLED
  // means that the phone is lost.
  absl::Status Follow(const Cancellation& stop);

  // At Stop: finds an exit or a reinstall that has only just happened. It waits a moment for an
  // exit's cause, and for the report of a death.
  void LookOnceMore(bool line_may_come, const Deadline& deadline);

  AppState& state() { return state_; }
  Target target() const { return state_.Now().target; }

  // Whether, since the last call, a copy of the app that was installed afresh has begun to run.
  bool TakeReinstalled();

  // Ends the app, and waits a moment for it to be gone.
  absl::Status Kill(const Deadline& deadline);

  // Sends one launch request, and posts the answer. Without `new_process`, it only brings the app
  // to the front. A refusal is the phone's own words.
  absl::Status Launch(bool new_process, const LaunchOptions& options, const Deadline& deadline);
  // The launch has been timed, so reading the process list no longer disturbs that.
  void OnLaunchTimed();

 private:
  ChannelHandlers Handlers();
  // Before iOS 17 only a list shows that a process is of a new build. Makes one due if the app's
  // may be, and returns whether it did.
  bool MakeListDue();
  // Applies the notifications that have come to `target`. Returns whether any was about the app.
  bool ReadPushes(Target& target) REQUIRES(asking_);
  void Publish(Target target, std::optional<SteadyTime> confirmed) REQUIRES(asking_);

  ControlLink& link_;
  const std::string bundle_id_;
  PhoneChanges& changes_;
  Inbox& inbox_;
  AppState state_;
  ChangeWaiter cues_{state_.listeners()};
  std::atomic<SteadyTime> quiet_until_{SteadyTime()};  // No list is read before then.

  Mutex pushes_mutex_;
  std::vector<wire::Message> pushes_ PROTECTED_BY(pushes_mutex_);

  Mutex asking_;  // Held across a question, so that answers are posted in order.
  ProcessFinder finder_ PROTECTED_BY(asking_);
  bool known_ PROTECTED_BY(asking_) = false;
  int bad_answers_ PROTECTED_BY(asking_) = 0;
  int32_t launched_pid_ PROTECTED_BY(asking_) = 0;
  int32_t killed_pid_ PROTECTED_BY(asking_) = 0;
  int32_t terminated_pid_ PROTECTED_BY(asking_) = 0;

  SteadyTime next_list_ PROTECTED_BY(asking_);
  SteadyTime next_question_ PROTECTED_BY(asking_);
  SteadyTime eager_until_ PROTECTED_BY(asking_);

  // Last, so that their handlers end before what they use.
  DtxChannel process_control_;
  DtxChannel notifications_;
};

}  // namespace perfowl
