#include "services/capture/app_watcher.h"

#include "core/base/error.h"

namespace perfowl {
namespace {

constexpr Duration kRoutinePeriod = 1s;
// After a cue or a launch, the phone's answers can lag behind for a moment.
constexpr Duration kEagerPeriod = 100ms;
constexpr Duration kListPeriod = 2s;
constexpr Duration kQuietLaunch = 1s;
// How long after an exit Stop still waits for its line, and for its report.
constexpr Duration kLineTime = 1s;
constexpr Duration kReportTime = 3s;
constexpr int kMostBadAnswers = 3;
constexpr char kStateSwitch[] = "setApplicationStateNotificationsEnabled:";

PhoneChange Notifications() { return {PhoneChange::Kind::kNotifications}; }

}  // namespace

AppWatcher::AppWatcher(ControlLink& link, const InstalledApp& app, PhoneChanges& changes,
                       Inbox& inbox)
    : link_(link),
      bundle_id_(app.bundle_id),
      changes_(changes),
      inbox_(inbox),
      finder_(app, link, process_control_) {}

ChannelHandlers AppWatcher::Handlers() {
  // Enabling notifications sends one for each process. Any beyond this are only further cues.
  constexpr size_t kMostPushes = 8192;
  const auto on_push = [this](wire::Message message) {
    Lock lock(pushes_mutex_);
    if (pushes_.size() < kMostPushes) pushes_.push_back(std::move(message));
    lock.Release();
    state_.listeners().WakeAll();
  };
  return {.on_push = on_push,
          .on_closed = [this](const absl::Status&) { state_.listeners().WakeAll(); },
          .hears_channel_zero = true};
}

absl::Status AppWatcher::Open(bool about_to_end, const Deadline& deadline) {
  // Without either service, the routine questions still follow the app.
  const auto open = [&](const char* service, DtxChannel& channel) {
    auto opened =
        link_.connection().OpenChannel(std::string(kServicePrefix) + service, Handlers(), deadline);
    if (opened.ok()) channel = *std::move(opened);
  };
  open("processcontrol", process_control_);
  open("mobilenotifications", notifications_);
  if (notifications_.open() && changes_.Note(Notifications()).ok())
    notifications_.Send(kStateSwitch, {true}).IgnoreError();
  if (about_to_end && process_control_.open()) quiet_until_ = SteadyNow() + kQuietLaunch;
  return Refresh(deadline).status();
}

void AppWatcher::Close(const Deadline& deadline) {
  if (notifications_.Call(kStateSwitch, {false}, deadline).ok()) changes_.Forget(Notifications());
}

absl::StatusOr<Target> AppWatcher::Refresh(const Deadline& deadline) {
  const Lock lock(asking_);
  const Deadline limit = deadline.Within(link_.answer_time());
  const Target last = target();
  Target before = last;
  bool cued = ReadPushes(before);
  const SteadyTime asked = SteadyNow();
  const auto answer =
      finder_.Find(before, asked >= std::max(next_list_, quiet_until_.load()), limit);
  if (!answer.ok() || answer->listed) next_list_ = SteadyNow() + kListPeriod;
  // A phone that answers, even with an error, is not lost. Only a run of such answers is.
  if (!answer.ok() || answer->confirmed) bad_answers_ = answer.ok() ? 0 : bad_answers_ + 1;
  const bool answered = limit.Check().ok() && link_.connection().alive();
  if (!answer.ok() && (!answered || !known_ || bad_answers_ > kMostBadAnswers))
    return answer.status();

  Target found = answer.ok() ? answer->target : before;
  cued |= ReadPushes(found);
  // A dead process can linger in the answers.
  if (found.pid == terminated_pid_ || state_.IsLoggedAsGone(found.pid)) found = {};
  Publish(found, answer.ok() && answer->confirmed ? std::optional(asked) : std::nullopt);

  if (cued) eager_until_ = std::max(eager_until_, SteadyNow() + 3 * kEagerPeriod);
  if (found.foreground && found != last) eager_until_ = {};
  next_question_ = SteadyNow() + (SteadyNow() < eager_until_ ? kEagerPeriod : kRoutinePeriod);
  if (next_list_ > SteadyNow()) next_question_ = std::min(next_question_, next_list_);
  return found;
}

absl::Status AppWatcher::Follow(const Cancellation& stop) {
  Lock lock(asking_);
  const Deadline next = Deadline::In(next_question_ - SteadyNow(), stop);
  lock.Release();
  cues_.Wait(next);
  if (stop.cancelled()) return absl::CancelledError();
  RETURN_IF_ERROR(link_.connection().status());
  lock.Retake();
  Target told = target();
  const bool cued = ReadPushes(told);
  if (told.pid == terminated_pid_ || state_.IsLoggedAsGone(told.pid)) told = {};
  // At once, since a question could be cut short by Stop.
  Publish(told, std::nullopt);
  if (cued) eager_until_ = std::max(eager_until_, SteadyNow() + 3 * kEagerPeriod);
  const bool due = cued || SteadyNow() >= next_question_;
  lock.Release();
  return due ? Refresh(Deadline::In(link_.answer_time(), stop)).status() : absl::OkStatus();
}

void AppWatcher::LookOnceMore(bool line_may_come, const Deadline& deadline) {
  Refresh(deadline).IgnoreError();
  if (MakeListDue()) Refresh(deadline).IgnoreError();
  while (deadline.Check().ok()) {
    SteadyTime until;
    for (const AppState::Exit& exit : state_.Exits()) {
      if (line_may_come && !exit.logged && exit.cause == ExitCause::kUnknown)
        until = std::max(until, exit.time + kLineTime);
      if (exit.may_have_report()) until = std::max(until, exit.time + kReportTime);
    }
    if (until <= SteadyNow()) return;
    cues_.Wait(deadline.Within(until - SteadyNow()));
  }
}

bool AppWatcher::MakeListDue() {
  const Lock lock(asking_);
  const int32_t pid = target().pid;
  if (pid == 0 || pid == launched_pid_ || finder_.HasSeen(pid)) return false;
  quiet_until_ = next_list_ = SteadyTime();
  return true;
}

bool AppWatcher::ReadPushes(Target& target) {
  std::vector<wire::Message> pushes;
  {
    const Lock lock(pushes_mutex_);
    pushes.swap(pushes_);
  }
  bool cue = false;
  for (const wire::Message& push : pushes) {
    const auto view = push.Parse();
    if (!view.ok() || view->Selector() != "applicationStateNotification:") continue;
    const std::vector<wire::Value> arguments =
        view->Arguments().value_or(std::vector<wire::Value>());
    const wire::Value note = arguments.empty() ? wire::Value() : arguments.front();
    const auto pid = static_cast<int32_t>(note["pid"].AsInt().value_or(-1));
    // The newer form names no bundle id, and an app that was installed afresh has a new path.
    const bool is_ours = pid == target.pid || note["displayID"].Is(bundle_id_) ||
                         finder_.IsAt(note["execName"].AsString().value_or("?"));
    cue |= is_ours || (target.pid == 0 && note["displayID"].absent());
    if (!is_ours || pid <= 0) continue;
    const std::string state = note["state_description"].AsString().value_or("");
    if (state == "Terminated") terminated_pid_ = pid;
    // Only the older form tells the front from the back.
    if (state == "Foreground Running" && pid != terminated_pid_) target = {pid, true};
    if (pid == target.pid && (state.starts_with("Background") || state == "Suspended")) {
      target.foreground = false;
      state_.NoteChange();
    }
  }
  return cue;
}

void AppWatcher::Publish(Target target, std::optional<SteadyTime> confirmed) {
  const Target before = this->target();
  if (!std::exchange(known_, true) || target != before) {
    const bool ended = before.pid != 0 && before.pid != target.pid;
    if (ended)
      state_.NoteExit(
          {.pid = before.pid,
           .cause = before.pid == killed_pid_ ? ExitCause::kRequested : ExitCause::kUnknown});
    inbox_.Post(host::TargetChanged{.target = target,
                                    .exit_requested = ended && before.pid == killed_pid_});
  }
  state_.SetTarget(target, confirmed);
}

bool AppWatcher::TakeReinstalled() {
  const Lock lock(asking_);
  return finder_.TakeMoved();
}

absl::Status AppWatcher::Kill(const Deadline& deadline) {
  const int32_t pid = target().pid;
  {
    const Lock lock(asking_);
    killed_pid_ = pid;
  }
  quiet_until_ = deadline.time();
  RETURN_IF_ERROR(process_control_.Call("killPid:", {pid}, deadline).status());
  // The launch request ends it too, if it is slow to go.
  const Deadline patience = deadline.Within(2s);
  do {
    RETURN_IF_ERROR(Refresh(deadline).status());
  } while (target().pid == pid && patience.Sleep(20ms).ok());
  return deadline.Check();
}

absl::Status AppWatcher::Launch(bool new_process, const LaunchOptions& options,
                                const Deadline& deadline) {
  using wire::Object;
  constexpr int64_t kNoPidAfterOpening = 4;
  RETURN_IF_ERROR(deadline.Check());
  if (new_process) {
    quiet_until_ = SteadyNow() + kQuietLaunch;
    inbox_.Post(host::LaunchRequested{});
  }
  // Absent options mean suspended, killing the running app, and with its output piped over USB.
  wire::RemoteError error;
  const auto reply = process_control_.Call(
      "launchSuspendedProcessWithDevicePath:bundleIdentifier:environment:arguments:options:",
      {"", bundle_id_, Object::Dictionary({options.environment.begin(), options.environment.end()}),
       Object::Array({options.arguments.begin(), options.arguments.end()}),
       Object::Dictionary(
           {{"StartSuspendedKey", false}, {"KillExisting", new_process}, {"iODestinationKey", 1}})},
      deadline, &error);
  const auto pid = static_cast<int32_t>(ResultOf(reply).AsInt().value_or(0));
  const Lock lock(asking_);
  if (error.domain == "com.apple.dt.deviceprocesscontrolservice" &&
      error.code == kNoPidAfterOpening) {
    inbox_.Post(host::LaunchAnswered{.died = true});
    state_.NoteExit({});
    return absl::OkStatus();
  }
  if (!error.description.empty()) return absl::FailedPreconditionError(error.ToString());
  RETURN_IF_ERROR(reply.status());
  if (pid <= 0) return absl::FailedPreconditionError("The phone gave no process for the app.");
  if (new_process) inbox_.Post(host::LaunchAnswered{.pid = pid});
  launched_pid_ = pid;
  // A process that dies at once is then an exit, whether or not any question finds it.
  if (pid != target().pid) Publish({pid}, std::nullopt);
  eager_until_ = SteadyNow() + 10s;
  return absl::OkStatus();
}

void AppWatcher::OnLaunchTimed() { quiet_until_ = SteadyTime(); }

}  // namespace perfowl
