#include "services/capture/supervisor.h"

#include <algorithm>

#include "core/base/error.h"
#include "services/device/errors.h"

namespace perfowl {
namespace {

constexpr Duration kAnswerTime = 5s;
constexpr Duration kLaunchTime = 30s;
// How long Starting waits for a slow source, and the launch for its trace.
constexpr Duration kSourceTime = 5s;
constexpr Duration kReconnectTime = 10min;
constexpr Duration kSteadyTime = 30s;
constexpr Duration kClockPeriod = 30s;
// The clocks drift by a few parts in 100,000, and the phone's stops when it sleeps.
constexpr Duration kClockTolerance = 250ms;

}  // namespace

Supervisor::Supervisor(Preparation preparation, const SourceEnvironment& environment,
                       const SourceSet& sources, Cancellation stop, Callbacks callbacks)
    : preparation_(std::move(preparation)),
      environment_(environment),
      callbacks_(std::move(callbacks)),
      stop_(std::move(stop)) {
  for (const SourceId source : sources.Values()) {
    if (const SourceRow* row = FindSourceRow(source)) {
      runners_.push_back(std::make_unique<SourceRunner>(*row, environment));
    }
  }
  thread_ = std::thread(&Supervisor::Run, this);
}

Supervisor::~Supervisor() {
  stop_.Cancel();
  thread_.join();
}

SourceRunner* Supervisor::RunnerOf(SourceId source) const {
  const auto found = std::ranges::find(runners_, source, &SourceRunner::id);
  return found == runners_.end() ? nullptr : found->get();
}

absl::Status Supervisor::problem() const {
  const std::lock_guard lock(mutex_);
  return problem_;
}

void Supervisor::SetProblem(const absl::Status& problem) {
  const std::lock_guard lock(mutex_);
  problem_ = problem;
}

void Supervisor::Run() {
  // A link that died before Start is no loss of this session's, if it can be made again at once.
  std::shared_ptr<ControlLink> link = preparation_.link;
  if (!link->connection().alive()) link = Relink(Within(kAnswerTime)).value_or(link);
  for (Outage outage; link; link = Reconnect(outage)) {
    const SteadyTime linked = SteadyNow();
    const auto generation = std::make_shared<Generation>(preparation_.slot->phone(), link,
                                                         preparation_.app, environment_.inbox);
    const absl::Status lost = device::NameTimeout(Serve(generation));
    // The runners keep the generation, over which they stop their sources.
    if (stop_.cancelled()) return;

    SetProblem(lost);
    environment_.inbox.Post(host::Disconnected{ReasonOf(lost)});
    generation->lost().Cancel();
    for (const auto& runner : runners_) runner->SetGeneration(nullptr);
    link->connection().Close();
    // A phone that takes a connection and then fails is still in the same outage.
    if (std::exchange(served_, false)) outage.since = SteadyNow();
    if (SteadyNow() - linked >= kSteadyTime) outage.pause = Outage().pause;
  }
  if (!stop_.cancelled()) callbacks_.gave_up();
}

absl::Status Supervisor::Serve(const std::shared_ptr<Generation>& shared) {
  Generation& generation = *shared;
  const ControlLink& link = generation.link();
  ASSIGN_OR_RETURN(const DeviceClocks clocks,
                   link.ReadClocks(environment_.inbox.stopwatch(), Within(kAnswerTime)));
  environment_.inbox.Post(host::Connected{++generations_, link.profile().facts, clocks});
  SetProblem(absl::OkStatus());
  RETURN_IF_ERROR(generation.app().Open(Within(kAnswerTime)));
  served_ = true;
  for (const auto& runner : runners_) runner->SetGeneration(shared);

  // A launch is never sent twice, even if the phone was lost before it answered.
  if (!std::exchange(app_started_, true)) {
    const Deadline patience = Within(kSourceTime);
    if (const absl::Status refused = StartApp(generation.app()); !refused.ok()) {
      if (stop_.cancelled()) return refused;
      environment_.inbox.Post(host::LaunchAnswered{.refusal = CauseOf(refused)});
    }
    // The app is followed meanwhile: the times of its launch depend on that.
    for (const auto& runner : runners_) {
      while (!runner->AwaitOutcome(patience.Within(50ms)) && patience.Check().ok() &&
             generation.app().Refresh(Within(kAnswerTime)).ok()) {
      }
    }
    callbacks_.started();
  }
  return Follow(generation, clocks);
}

absl::Status Supervisor::Follow(Generation& generation, DeviceClocks clocks) {
  const SessionStopwatch& stopwatch = environment_.inbox.stopwatch();
  SessionTime next_clock_check = stopwatch.Now() + kClockPeriod;
  for (bool was_in_front = generation.app().target().foreground;;) {
    RETURN_IF_ERROR(generation.app().Follow(stop_));
    Inquire(generation.app(), std::exchange(was_in_front, generation.app().target().foreground));
    if (stopwatch.Now() < next_clock_check) continue;
    next_clock_check = stopwatch.Now() + kClockPeriod;
    const SessionTime asked = stopwatch.Now();
    ASSIGN_OR_RETURN(const DeviceClocks now,
                     generation.link().ReadClocks(stopwatch, Within(kAnswerTime)));
    const Duration error = abs(clocks.absolute.Place(now.absolute.ticks) - now.absolute.time);
    if (error > kClockTolerance + (stopwatch.Now() - asked)) {
      clocks = now;
      environment_.inbox.Post(host::ClockChanged{clocks});
    }
  }
}

void Supervisor::Inquire(AppWatcher& app, bool was_in_front) {
  Phone& phone = preparation_.slot->phone();
  const Target target = app.target();
  // A lock need not close any connection: the app only leaves the front.
  bool locked = false;
  if (!target.foreground && (locked_ || (was_in_front && target.pid != 0))) {
    const auto answer = phone.GetValue("", "PasswordProtected", Within(1s));
    locked = answer.ok() ? answer->AsBool().value_or(false) : locked_;
  }
  if (std::exchange(locked_, locked) != locked) environment_.inbox.Post(host::LockChanged{locked});

  // Listing apps costs the phone CPU, so it waits until the launch is over.
  if (!target.foreground || !app.TakeReinstalled()) return;
  // If the phone does not answer, the version is unknown, and not the earlier one.
  host::AppReinstalled reinstalled;
  for (const InstalledApp& installed :
       phone.ListApps(Within(kAnswerTime)).value_or(std::vector<InstalledApp>())) {
    if (installed.bundle_id == preparation_.app.bundle_id)
      reinstalled = {installed.version, installed.build};
  }
  environment_.inbox.Post(std::move(reinstalled));
}

absl::Status Supervisor::StartApp(AppWatcher& app) {
  const StartMode mode = environment_.plan.mode;
  const Target target = app.target();
  if (mode == StartMode::kRelaunch || (mode == StartMode::kLaunch && target.pid == 0)) {
    return LaunchNewProcess(app);
  }
  environment_.inbox.Post(host::LaunchAnswered{});
  if (mode == StartMode::kAttach || target.foreground) return absl::OkStatus();
  RETURN_IF_ERROR(app.Launch(false, Within(kLaunchTime)).status());
  return app.Refresh(Within(kAnswerTime)).status();
}

absl::Status Supervisor::LaunchNewProcess(AppWatcher& app) {
  SourceRunner* trace = RunnerOf(SourceId::kLaunchTrace);
  if (trace != nullptr) trace->SetWanted(true);
  if (app.target().pid != 0) RETURN_IF_ERROR(app.Kill(Within(kAnswerTime)));
  if (trace != nullptr) trace->AwaitOutcome(Within(kSourceTime));
  RETURN_IF_ERROR(Within(kLaunchTime).Check());

  environment_.inbox.Post(host::LaunchRequested{});
  ASSIGN_OR_RETURN(const int32_t pid, app.Launch(true, Within(kLaunchTime)));
  environment_.inbox.Post(host::LaunchAnswered{.pid = pid});
  // If this fails the phone is lost, which following it will find.
  app.Refresh(Within(kAnswerTime)).IgnoreError();
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<ControlLink>> Supervisor::Relink(const Deadline& deadline) const {
  return preparation_.slot->Link({.try_nearest_band = preparation_.try_nearest_band, .pair = false},
                                 deadline);
}

std::shared_ptr<ControlLink> Supervisor::Reconnect(Outage& outage) {
  const Deadline limit = Within(outage.since + kReconnectTime - SteadyNow());
  while (limit.Sleep(outage.pause).ok()) {
    auto link = Relink(limit.Within(12s));
    // Looking for an unplugged phone costs nothing, so only real attempts are spaced out. Those
    // that connect use up the phone's connections, and so are spaced out further.
    const bool attached = preparation_.slot->phone().info().attached;
    outage.pause = std::min<Duration>(2 * outage.pause, !attached ? 100ms : link.ok() ? 30s : 3s);
    if (link.ok()) return *std::move(link);
    if (!stop_.cancelled()) SetProblem(link.status());
  }
  return nullptr;
}

}  // namespace perfowl
