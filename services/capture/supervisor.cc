#include "services/capture/supervisor.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/features/exits/exits.h"
#include "core/features/stacks/stacks.h"
#include "services/base/guarded.h"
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
  if (thread_.joinable()) thread_.join();
}

void Supervisor::Begin() {
  const Lock lock(mutex_);
  may_begin_ = true;
  begun_.notify_one();
}

bool Supervisor::finished() const {
  return ended_ && std::ranges::all_of(runners_, &SourceRunner::finished);
}

void Supervisor::CleanUp() {
  thread_.join();
  runners_.clear();
  preparation_.slot->UndoChanges(Deadline::In(kAnswerTime));
}

void Supervisor::Ask(SourceId source, SourceRequest request) {
  if (SourceRunner* runner = RunnerOf(source)) runner->Ask(request);
  if (source != sources::kLaunchTrace || request != SourceRequest::kClose) return;
  Lock lock(mutex_);
  const std::shared_ptr<SessionLink> link = link_.lock();
  lock.Release();
  if (link) link->app.OnLaunchTimed();
}

SourceRunner* Supervisor::RunnerOf(SourceId source) const {
  const auto found = std::ranges::find(runners_, source, &SourceRunner::id);
  return found == runners_.end() ? nullptr : found->get();
}

absl::Status Supervisor::problem() const {
  const Lock lock(mutex_);
  return problem_;
}

void Supervisor::SetProblem(const absl::Status& problem) {
  const Lock lock(mutex_);
  problem_ = problem;
}

void Supervisor::Run() {
  if (Deadline::In(24h, stop_)
          .WaitUntil(mutex_, begun_, [&]() REQUIRES(mutex_) { return may_begin_; })
          .ok()) {
    const absl::Status ended = Guarded([&] { return KeepLinked(); });
    if (!ended.ok()) environment_.inbox.Post(host::Loss{CauseOf(ended)});
    if (!stop_.cancelled()) callbacks_.gave_up();
  }
  for (const auto& runner : runners_) runner->Finish();
  ended_ = true;
  environment_.inbox.Wake();
}

absl::Status Supervisor::KeepLinked() {
  // A link that died before Start is no loss of this session's, if it can be made again at once.
  std::shared_ptr<ControlLink> control = preparation_.link;
  if (!control->connection().alive()) control = Relink(Within(kAnswerTime)).value_or(control);
  for (Outage outage; control; control = Reconnect(outage)) {
    const SteadyTime linked = SteadyNow();
    const auto link = std::make_shared<SessionLink>(
        control, preparation_.app, preparation_.slot->changes(), environment_.inbox);
    {
      const Lock lock(mutex_);
      link_ = link;
    }
    const absl::Status lost = device::NameTimeout(Serve(link));
    if (stop_.cancelled()) {
      // The runners keep the link, over which they stop their sources.
      Conclude(*link);
      break;
    }
    SetProblem(lost);
    environment_.inbox.Post(host::Disconnected{ReasonOf(lost)});
    link->lost.Cancel();
    for (const auto& runner : runners_) runner->SetLink(nullptr);
    control->connection().Close();
    // A phone that takes a connection and then fails is still in the same outage.
    if (std::exchange(served_, false)) outage.since = SteadyNow();
    if (SteadyNow() - linked >= kSteadyTime) outage.pause = Outage().pause;
  }
  return absl::OkStatus();
}

void Supervisor::Conclude(SessionLink& link) {
  constexpr Duration kLastLookTime = 1200ms;
  if (served_)
    link.app.LookOnceMore(RunnerOf(sources::kExitLines)->streaming(), Deadline::In(kLastLookTime));
  for (const auto& runner : runners_) {
    if (runner->explains_exits()) runner->Finish();
  }
  NameNewBuild(link.app, Deadline::In(1s));
  link.app.Close(Deadline::In(1s));
}

absl::Status Supervisor::Serve(const std::shared_ptr<SessionLink>& shared) {
  SessionLink& link = *shared;
  const ControlLink& control = *link.control;
  ASSIGN_OR_RETURN(const DeviceClocks clocks, control.ReadClocks(environment_.inbox.stopwatch(),
                                                                 Within(control.answer_time())));
  environment_.inbox.Post(host::Connected{++links_, control.profile().facts, clocks});
  SetProblem(absl::OkStatus());
  RETURN_IF_ERROR(link.app.Open(!app_started_ && environment_.plan.mode == StartMode::kRelaunch,
                                Within(control.answer_time())));
  served_ = true;
  for (const auto& runner : runners_) runner->SetLink(shared);

  // A launch is never sent twice, even if the phone was lost before it answered.
  if (!std::exchange(app_started_, true)) {
    const Deadline patience = Within(kSourceTime);
    if (const absl::Status refused = StartApp(link.app); !refused.ok()) {
      if (stop_.cancelled()) return refused;
      environment_.inbox.Post(host::LaunchAnswered{.refusal = CauseOf(refused)});
    }
    // The app is followed meanwhile: the times of its launch depend on that.
    for (const auto& runner : runners_) {
      while (!runner->AwaitOutcome(patience.Within(100ms)) && patience.Check().ok() &&
             link.app.Refresh(Within(control.answer_time())).ok()) {
      }
    }
    callbacks_.started();
  }
  return Follow(link, clocks);
}

absl::Status Supervisor::Follow(SessionLink& link, DeviceClocks clocks) {
  const SessionStopwatch& stopwatch = environment_.inbox.stopwatch();
  SessionTime next_clock_check = stopwatch.Now() + kClockPeriod;
  for (bool was_in_front = link.app.target().foreground;;) {
    RETURN_IF_ERROR(link.app.Follow(stop_));
    // A locked phone may doze, which stops its clock.
    const bool unlocked =
        Inquire(link.app, std::exchange(was_in_front, link.app.target().foreground));
    if (!unlocked && stopwatch.Now() < next_clock_check) continue;
    next_clock_check = stopwatch.Now() + kClockPeriod;
    const SessionTime asked = stopwatch.Now();
    ASSIGN_OR_RETURN(const DeviceClocks now,
                     link.control->ReadClocks(stopwatch, Within(link.control->answer_time())));
    const Duration error = abs(clocks.absolute.Place(now.absolute.ticks) - now.absolute.time);
    if (error > kClockTolerance + (stopwatch.Now() - asked)) {
      clocks = now;
      environment_.inbox.Post(host::ClockChanged{clocks});
    }
  }
}

bool Supervisor::Inquire(AppWatcher& app, bool was_in_front) {
  Phone& phone = preparation_.slot->phone();
  const Target target = app.target();
  // A lock need not close any connection: the app only leaves the front.
  bool locked = false;
  if (!target.foreground && (locked_ || (was_in_front && target.pid != 0))) {
    const auto answer = phone.GetValue("", "PasswordProtected", Within(1s));
    locked = answer.ok() ? answer->AsBool().value_or(false) : locked_;
  }
  const bool changed = std::exchange(locked_, locked) != locked;
  if (changed) environment_.inbox.Post(locked ? HostEvent(host::Locked{}) : host::Unlocked{});

  // Listing apps costs the phone CPU, so it waits until the launch is over.
  if (target.foreground) NameNewBuild(app, Within(kAnswerTime));
  return changed && !locked;
}

void Supervisor::NameNewBuild(AppWatcher& app, const Deadline& deadline) {
  if (app.TakeReinstalled()) {
    // Unless the phone answers in time, the version is unknown, and not the earlier one.
    environment_.inbox.Post(host::AppReinstalled{});
    must_name_build_ = true;
  }
  if (!must_name_build_) return;
  const auto apps = preparation_.slot->phone().ListApps(deadline);
  must_name_build_ = !apps.ok() && deadline.cancellation().cancelled();
  for (const InstalledApp& installed : apps.value_or(std::vector<InstalledApp>())) {
    if (installed.bundle_id == preparation_.app.bundle_id)
      environment_.inbox.Post(host::AppReinstalled{installed.version, installed.build});
  }
}

absl::Status Supervisor::StartApp(AppWatcher& app) {
  const StartMode mode = environment_.plan.mode;
  const Target target = app.target();
  if (mode == StartMode::kRelaunch || (mode == StartMode::kLaunch && target.pid == 0)) {
    return LaunchNewProcess(app);
  }
  environment_.inbox.Post(host::LaunchAnswered{});
  if (mode == StartMode::kAttach || target.foreground) return absl::OkStatus();
  RETURN_IF_ERROR(app.Launch(false, {}, Within(kLaunchTime)));
  return app.Refresh(Within(kAnswerTime)).status();
}

absl::Status Supervisor::LaunchNewProcess(AppWatcher& app) {
  SourceRunner* trace = RunnerOf(sources::kLaunchTrace);
  if (trace != nullptr) trace->Ask(SourceRequest::kOpen);
  // An app can die at once, and only these lines say why.
  RunnerOf(sources::kExitLines)->AwaitOutcome(Within(1s));
  if (app.target().pid != 0) RETURN_IF_ERROR(app.Kill(Within(kAnswerTime)));
  if (auto* sampler = RunnerOf(sources::kSampler)) sampler->AwaitOutcome(Within(2 * kSourceTime));
  if (trace != nullptr) trace->AwaitOutcome(Within(kSourceTime));

  SourceRunner* signposts = RunnerOf(sources::kActivityTrace);
  if (signposts != nullptr) signposts->AwaitOutcome(Within(1s));
  RETURN_IF_ERROR(app.Launch(true, preparation_.launch, Within(kLaunchTime)));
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
