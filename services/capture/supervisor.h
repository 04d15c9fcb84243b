#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "services/base/mutex.h"
#include "services/capture/source_runner.h"

namespace perfowl {

// What Prepare found out, for Start.
struct Preparation {
  std::shared_ptr<PhoneSlot> slot;
  std::shared_ptr<ControlLink> link;
  InstalledApp app;
  bool try_nearest_band = false;
  std::string condition;  // The profile that is in force, whoever set it.
  bool owns_condition = false;
  LaunchOptions launch;
};

// The phone's side of a session, on a thread of its own: it starts the sources, launches the app,
// follows it, and connects again when the phone is lost. All that it learns goes to the inbox.
// Thread-safe.
class Supervisor {
 public:
  struct Callbacks {
    std::function<void()> started;  // The sources stream, and the launch has been answered.
    std::function<void()> gave_up;  // The phone has stayed away for too long.
  };

  // `environment` outlives it. Once `stop` is cancelled, nothing is launched or connected. Its
  // threads
  // are made here, and wait for Begin.
  Supervisor(Preparation preparation, const SourceEnvironment& environment,
             const SourceSet& sources, Cancellation stop, Callbacks callbacks);
  // Cancels `stop`, and waits until each source has confirmed its own or run out of time.
  ~Supervisor();

  void Begin();

  // After Stop: whether every source has ended, and the app has been looked at once more.
  bool finished() const;
  // Waits for that, then undoes whatever the session's sources could not.
  void CleanUp();

  void Ask(SourceId source, SourceRequest request);

  const std::vector<std::unique_ptr<SourceRunner>>& runners() const { return runners_; }

  // Why the phone is out of reach now, or OK.
  absl::Status problem() const;

 private:
  struct Outage {
    SteadyTime since = SteadyNow();
    Duration pause = 100ms;  // Before the next attempt.
  };

  // Null if the source is not in the plan.
  SourceRunner* RunnerOf(SourceId source) const;
  void Run();
  absl::Status KeepLinked();
  void Conclude(SessionLink& link);
  // Each returns when the phone is lost, with the cause, or when Stop is called.
  absl::Status Serve(const std::shared_ptr<SessionLink>& shared);
  absl::Status Follow(SessionLink& link, DeviceClocks clocks);
  // Asks lockdown what the app's changes give cause to ask. Returns whether the phone was just
  // unlocked.
  bool Inquire(AppWatcher& app, bool was_in_front);
  // If the app has been installed afresh, posts that, and then its version.
  void NameNewBuild(AppWatcher& app, const Deadline& deadline);
  absl::Status StartApp(AppWatcher& app);
  absl::Status LaunchNewProcess(AppWatcher& app);
  absl::StatusOr<std::shared_ptr<ControlLink>> Relink(const Deadline& deadline) const;
  std::shared_ptr<ControlLink> Reconnect(Outage& outage);
  void SetProblem(const absl::Status& problem);
  Deadline Within(Duration timeout) const { return Deadline::In(timeout, stop_); }

  const Preparation preparation_;
  const SourceEnvironment& environment_;
  const Callbacks callbacks_;
  const Cancellation stop_;
  std::vector<std::unique_ptr<SourceRunner>> runners_;
  uint32_t links_ = 0;
  bool served_ = false;  // Whether this link got as far as its sources.
  bool app_started_ = false;
  bool locked_ = false;
  bool must_name_build_ = false;  // Stop can cut the question short, which is then asked again.
  mutable Mutex mutex_;
  absl::Status problem_ PROTECTED_BY(mutex_);
  std::weak_ptr<SessionLink> link_ PROTECTED_BY(mutex_);
  std::condition_variable begun_;
  bool may_begin_ PROTECTED_BY(mutex_) = false;
  std::atomic<bool> ended_ = false;
  std::thread thread_;
};

}  // namespace perfowl
