#include "services/capture/app_watcher.h"

#include <utility>

#include "core/base/error.h"

namespace perfowl {
namespace {

constexpr Duration kAnswerTime = 5s;
// After a cue or a launch, the process list can lag behind for a moment.
constexpr Duration kEagerPeriod = 100ms;

constexpr int kMostBadAnswers = 3;
// A memory notification's code is the kernel's: 1 for a new level, 2 for a jetsam snapshot and 4
// for pressure on a process. This one says that a suspended process was frozen, which is routine.
constexpr int64_t kFreezeNote = 3;

constexpr char kStateSwitch[] = "setApplicationStateNotificationsEnabled:";
constexpr char kMemorySwitch[] = "setMemoryNotificationsEnabled:";

}  // namespace

AppWatcher::AppWatcher(std::shared_ptr<ControlLink> link, const InstalledApp& app, Inbox& inbox)
    : link_(std::move(link)),
      bundle_id_(app.bundle_id),
      inbox_(inbox),
      finder_(app, *link_, process_control_) {}

AppWatcher::~AppWatcher() {
  if (observing_) process_control_.Send("stopObservingPid:", {target().pid}).IgnoreError();
  notifications_.Send(kStateSwitch, {false}).IgnoreError();
  notifications_.Send(kMemorySwitch, {false}).IgnoreError();
}

ChannelHandlers AppWatcher::Handlers() {
  // Enabling notifications sends one for each process. Any beyond this are only further cues.
  constexpr size_t kMostPushes = 8192;
  const auto on_push = [this](wire::Message message) {
    const std::lock_guard lock(pushes_mutex_);
    if (pushes_.size() < kMostPushes) pushes_.push_back(std::move(message));
    pushed_.notify_all();
  };
  return {.on_push = on_push, .on_closed = [on_push](const absl::Status&) { on_push({}); }};
}

absl::Status AppWatcher::Open(const Deadline& deadline) {
  // Without either service, the routine questions still follow the app.
  const auto open = [&](const char* service, DtxChannel& channel) {
    auto opened = link_->connection().OpenChannel(std::string(kServicePrefix) + service, Handlers(),
                                                  deadline);
    if (opened.ok()) channel = *std::move(opened);
  };
  open("processcontrol", process_control_);
  open("mobilenotifications", notifications_);
  notifications_.Send(kStateSwitch, {true}).IgnoreError();
  notifications_.Send(kMemorySwitch, {true}).IgnoreError();
  return Refresh(deadline).status();
}

absl::StatusOr<Target> AppWatcher::Refresh(const Deadline& deadline) {
  const std::lock_guard lock(asking_);
  const Deadline limit = deadline.Within(kAnswerTime);
  const Target last = target();
  const absl::StatusOr<Target> answer =
      finder_.Find(limit, known_ ? std::optional(last) : std::nullopt);
  // A phone that answers, even with an error, is not lost. Only a run of such answers is.
  bad_answers_ = answer.ok() ? 0 : bad_answers_ + 1;
  const bool answered = limit.Check().ok() && link_->connection().alive();
  if (!answer.ok() && (!answered || !known_ || bad_answers_ > kMostBadAnswers))
    return answer.status();
  Target found = answer.value_or(last);
  if (ReadPushes()) eager_until_ = std::max(eager_until_, SteadyNow() + 3 * kEagerPeriod);
  if (found.pid == last_exit_.pid) found = {};  // A dead process can linger in the list.
  if (!known_ || found != last) Publish(found, limit);
  if (found.foreground && found != last) eager_until_ = {};

  const Duration routine = finder_.IsCostly(found) ? 2s : 1s;
  next_question_ = SteadyNow() + (SteadyNow() < eager_until_ ? kEagerPeriod : routine);
  return found;
}

absl::Status AppWatcher::Follow(const Cancellation& stop) {
  std::unique_lock lock(asking_);
  const Deadline next = Deadline::In(next_question_ - SteadyNow(), stop);
  lock.unlock();
  if (next.WaitUntil(pushes_mutex_, pushed_, [&] { return !pushes_.empty(); }).ok()) {
    RETURN_IF_ERROR(link_->connection().status());
    lock.lock();
    if (ReadPushes()) {
      // Without waiting for the list, which a Stop would cut short, and so hide a crash.
      if (last_exit_.pid != 0 && last_exit_.pid == target().pid) Publish({}, next);
      eager_until_ = std::max(eager_until_, SteadyNow() + 3 * kEagerPeriod);
    } else if (next.Check().ok()) {
      return absl::OkStatus();
    }
    lock.unlock();
  }
  if (stop.cancelled()) return absl::CancelledError();
  return Refresh(Deadline::In(kAnswerTime, stop)).status();
}

bool AppWatcher::ReadPushes() {
  std::vector<wire::Message> pushes;
  {
    const std::lock_guard lock(pushes_mutex_);
    pushes.swap(pushes_);
  }
  const int32_t pid = target().pid;
  bool cue = false;
  for (const wire::Message& push : pushes) {
    const auto view = push.Parse();
    if (!view.ok()) continue;
    std::vector<wire::Value> arguments = view->Arguments().value_or(std::vector<wire::Value>());
    arguments.resize(3);
    const std::string selector = view->Selector();
    const std::optional<int64_t> about = arguments[0]["pid"].AsInt();
    if (selector == "applicationStateNotification:") {
      const wire::Value id = arguments[0]["displayID"];
      cue |= about == pid || id.Is(bundle_id_) || (pid == 0 && id.absent());
    } else if (selector == "memoryLevelNotification:") {
      const bool concerns_us = !about || about <= 0 || about == pid;
      const bool froze = arguments[0]["code"].AsInt() == kFreezeNote;
      if (concerns_us && !froze) inbox_.Post(host::MemoryWarning{about == pid ? pid : 0});
    } else if (selector.starts_with("processWithPID:") && pid != 0 && arguments[0].AsInt() == pid) {
      const int64_t signal = arguments[2].AsInt().value_or(0);
      last_exit_ = {pid, signal > 0 ? std::optional(static_cast<int32_t>(signal)) : std::nullopt};
      cue = true;
    }
  }
  return cue;
}

// Only this report tells a crash from an exit, and the process list can be quicker than it.
void AppWatcher::AwaitExitReport(int32_t pid, const Deadline& deadline) {
  const Deadline limit = deadline.Within(300ms);
  while (last_exit_.pid != pid &&
         limit.WaitUntil(pushes_mutex_, pushed_, [&] { return !pushes_.empty(); }).ok()) {
    ReadPushes();
  }
}

void AppWatcher::Publish(Target target, const Deadline& deadline) {
  const int32_t before = this->target().pid;
  host::TargetChanged change{.target = target};
  if (before != 0 && before != target.pid) {
    change.exit_requested = before == killed_pid_;
    if (observing_ && !change.exit_requested) AwaitExitReport(before, deadline);
    if (last_exit_.pid == before) change.signal = last_exit_.signal;
    observing_ = false;
  }
  known_ = true;
  target_ = target;
  inbox_.Post(change);
  if (target.pid != 0 && target.pid != before) {
    observing_ = process_control_.Send("startObservingPid:", {target.pid}).ok();
  }
}

bool AppWatcher::TakeReinstalled() {
  const std::lock_guard lock(asking_);
  return finder_.TakeMoved();
}

absl::Status AppWatcher::Kill(const Deadline& deadline) {
  const int32_t pid = target().pid;
  {
    const std::lock_guard lock(asking_);
    killed_pid_ = pid;
  }
  RETURN_IF_ERROR(process_control_.Call("killPid:", {pid}, deadline).status());
  // The launch request ends it too, if it is slow to go.
  const Deadline patience = deadline.Within(2s);
  do {
    RETURN_IF_ERROR(Refresh(deadline).status());
  } while (target().pid == pid && patience.Sleep(20ms).ok());
  return deadline.Check();
}

absl::StatusOr<int32_t> AppWatcher::Launch(bool new_process, const Deadline& deadline) {
  using wire::Object;
  RETURN_IF_ERROR(deadline.Check());
  const auto reply = process_control_.Call(
      "launchSuspendedProcessWithDevicePath:bundleIdentifier:environment:arguments:options:",
      {"", bundle_id_, Object::Dictionary({}), Object::Array({}),
       Object::Dictionary({{"StartSuspendedKey", false}, {"KillExisting", new_process}})},
      deadline);
  RETURN_IF_ERROR(reply.status());
  const int64_t pid = ResultOf(reply).AsInt().value_or(0);
  if (pid <= 0) return absl::FailedPreconditionError("The phone gave no process for the app.");
  const std::lock_guard lock(asking_);
  eager_until_ = SteadyNow() + 10s;
  return static_cast<int32_t>(pid);
}

}  // namespace perfowl
