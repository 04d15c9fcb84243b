#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "services/capture/source_runner.h"

namespace perfowl {

// What Prepare found out, for Start.
struct Preparation {
  std::shared_ptr<PhoneSlot> slot;
  std::shared_ptr<ControlLink> link;
  InstalledApp app;
  bool try_nearest_band = false;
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

  // `environment` outlives it. Once `stop` is cancelled, nothing is launched or connected.
  Supervisor(Preparation preparation, const SourceEnvironment& environment,
             const SourceSet& sources, Cancellation stop, Callbacks callbacks);
  // Cancels `stop`, and waits until each source has confirmed its own or run out of time.
  ~Supervisor();

  const std::vector<std::unique_ptr<SourceRunner>>& runners() const { return runners_; }
  // Null if the source is not in the plan.
  SourceRunner* RunnerOf(SourceId source) const;
  // Why the phone is out of reach now, or OK.
  absl::Status problem() const;

 private:
  struct Outage {
    SteadyTime since = SteadyNow();
    Duration pause = 100ms;  // Before the next attempt.
  };

  void Run();
  // Each returns when the phone is lost, with the cause, or when Stop is called.
  absl::Status Serve(const std::shared_ptr<Generation>& shared);
  absl::Status Follow(Generation& generation, DeviceClocks clocks);
  // Asks lockdown what the app's changes give cause to ask.
  void Inquire(AppWatcher& app, bool was_in_front);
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
  uint32_t generations_ = 0;
  bool served_ = false;  // Whether this generation got as far as its sources.
  bool app_started_ = false;
  bool locked_ = false;
  mutable std::mutex mutex_;
  absl::Status problem_;
  std::thread thread_;
};

}  // namespace perfowl
