// What each host event means to the pipeline.

#include <algorithm>
#include <array>
#include <utility>

#include "core/pipeline/pipeline.h"

namespace perfowl {
namespace {

constexpr Duration kOverdue = 3 * Silence::kPeriod;
// Connecting and configuring take several round trips, beside every other source's.
constexpr Duration kOpeningTime = 8s;
// How long a silent second waits for a late sample.
constexpr Duration kSettled = 15s;
constexpr Duration kLongestPause = 5s;

// Darwin's SIGILL, SIGTRAP, SIGABRT, SIGEMT, SIGFPE, SIGBUS, SIGSEGV, SIGSYS and SIGPIPE. SIGKILL
// and SIGTERM are how test runners end an app.
bool IsCrash(std::optional<int32_t> signal) {
  constexpr std::array kCrashingSignals{4, 5, 6, 7, 8, 10, 11, 12, 13};
  return signal && std::ranges::count(kCrashingSignals, *signal) > 0;
}

bool IsDue(Due due, Target target) {
  return due == Due::kAlways || (due == Due::kWhileRunning && target.pid != 0) ||
         (due == Due::kWhileInFront && target.foreground);
}

}  // namespace

void Pipeline::Advance(SessionTime time) {
  // The host ticks five times a second for as long as it runs.
  if (ticking_ && !context_.end && time - context_.now > kLongestPause) {
    MarkPartial("the host slept, or the daemon was stopped, for a while");
    AddEvent({context_.now, EventKind::kGap, "host-asleep", time - context_.now});
    gaps_.emplace_back(context_.now, time);
  }
  context_.now = std::max(context_.now, time);
}

void Pipeline::OnHostEvent(SessionTime time, const HostEvent& event) {
  Advance(time);
  ticking_ |= std::holds_alternative<host::Tick>(event);
  std::visit([this](const auto& specific) { Apply(specific); }, event);
  for (const auto& deriver : derivers_) deriver->OnHostEvent(event);
}

void Pipeline::Apply(const host::Tick&) {
  if (!context_.end) CheckSilences(kOpeningTime);
}

void Pipeline::CheckSilences(Duration opening_time) {
  if (context_.now - compositor_fps_time_ > kOverdue) context_.compositor_fps.reset();
  for (const SourceId source : sources_.Values()) CheckOverdue(source, opening_time);
  for (size_t index = 0; index < series_.size(); ++index) {
    SeriesSlot& series = series_[index];
    if (!series.silence) continue;
    const auto explain = [&](SessionTime time) { return WhySilent(series.id.metric, time); };
    for (const Sample& sample : series.silence->Advance(context_.now, explain)) {
      // After a host's sleep there are hours of them, and all but the newest are final at once.
      if (sample.time >= context_.now - kSettled) output_.OnProvisional(index, series.id, sample);
    }
    EmitSilences(index, series.silence->Settle(context_.now - kSettled));
  }
}

void Pipeline::CheckOverdue(SourceId source, Duration opening_time) {
  SourceSlot& slot = SlotOf(source);
  const SourceState state = ledger_.StatusOf(source).state;
  const bool opening = state == SourceState::kPrepared || state == SourceState::kActivating;
  const bool owes = (opening || state == SourceState::kStreaming) && !gap_ &&
                    IsDue(slot.due, context_.target.latest());
  if (!slot.overdue && !owes) slot.last_sample = context_.now;
  const bool overdue = context_.now - slot.last_sample > (opening ? opening_time : kOverdue);
  if (overdue == slot.overdue) return;
  slot.overdue = overdue;
  if (overdue) {
    SetSource(source, {SourceState::kTimedOut, "no sample for three periods"});
    if (slot.gap) slot.gap->since = std::min(slot.gap->since, slot.last_sample);
  } else {
    SetSource(source, {SourceState::kStreaming});
  }
}

void Pipeline::Apply(const host::Connected& event) {
  context_.connected = true;
  context_.generation = event.generation;
  context_.facts = event.facts;
  context_.clocks = event.clocks;
  if (gap_) gaps_.emplace_back(gap_->since, context_.now);
  CloseGap(gap_);
}

void Pipeline::Apply(const host::Disconnected& event) {
  context_.connected = false;
  context_.compositor_fps.reset();
  if (context_.end || gap_) return;
  MarkPartial("disconnected: " + event.reason);
  gap_ = {context_.now, event.reason};
  for (const SourceId source : sources_.Values()) {
    // What a source lost just before is part of the phone's gap.
    SourceSlot& slot = SlotOf(source);
    if (slot.gap && context_.now - slot.gap->since < kSettled) {
      gap_->since = std::min(gap_->since, std::exchange(slot.gap, std::nullopt)->since);
    }
  }
}

void Pipeline::Apply(const host::ClockChanged& event) {
  context_.clocks = event.clocks;
  for (const SourceId source : sources_.Values()) NewEpoch(source);
}

void Pipeline::Apply(const host::TargetChanged& event) {
  const bool first = !context_.target.known();
  const Target before = context_.target.latest();
  const Target& after = event.target;
  context_.target.Set(context_.now, after);
  if (first) return;

  const SessionTime time = context_.now;
  if (before.pid != after.pid && before.pid != 0) {
    const char* how = IsCrash(event.signal)  ? "crashed"
                      : event.exit_requested ? "requested"
                                             : "exited";
    AddEvent({time, EventKind::kAppExited, how, {}, before.pid, event.signal});
  }
  if (after.pid == 0) return;
  if (before.pid != after.pid)
    AddEvent({.time = time, .kind = EventKind::kAppStarted, .pid = after.pid});
  if (after.foreground != (before.foreground && before.pid == after.pid)) {
    AddEvent({.time = time,
              .kind = after.foreground ? EventKind::kAppForeground : EventKind::kAppBackground,
              .pid = after.pid});
  }
}

void Pipeline::Apply(const host::LockChanged& event) {
  if (context_.end || event.locked == lock_.has_value()) return;
  if (event.locked) {
    lock_ = {context_.now, "device-locked"};
    return;
  }
  CloseGap(lock_);
  // A locked phone may doze, which stops its clock.
  for (const SourceId source : sources_.Values()) {
    if (SlotOf(source).due != Due::kNever) NewEpoch(source);
  }
}

void Pipeline::Apply(const host::MemoryWarning& event) {
  TimelineEvent warning{.time = context_.now, .kind = EventKind::kMemoryWarning, .text = "system"};
  if (event.pid > 0) {
    warning.text = "app";
    warning.pid = event.pid;
  }
  AddEvent(std::move(warning));
}

void Pipeline::Apply(const host::SourceChanged& event) {
  SourceSlot& slot = SlotOf(event.source);
  const SourceState state = event.status.state;
  if (state == SourceState::kActivating) NewEpoch(event.source);
  if (state == SourceState::kStreaming && !slot.overdue) BeginPeriods(event.source);
  const bool is_fault = state >= SourceState::kMissing;
  if (is_fault) slot.overdue = false;
  // A silent source stays timed out until a sample comes, however well it opens and closes. And a
  // source that was stopped in good order keeps the state in which it served.
  const bool stopped = state == SourceState::kPrepared &&
                       ledger_.StatusOf(event.source).state >= SourceState::kStreaming;
  if (!slot.overdue && !stopped) SetSource(event.source, event.status);
}

void Pipeline::BeginPeriods(SourceId source) {
  SourceSlot& slot = SlotOf(source);
  slot.last_sample = context_.now;
  // The time that a first, sound opening took is the session's start, and lacks no sample.
  if (slot.account.epochs > 1 || !gaps_.empty()) return;
  const MetricSet owned = MetricsOfSource(source);
  for (SeriesSlot& series : series_) {
    if (series.silence && owned.Has(series.id.metric)) series.silence->Restart(context_.now);
  }
}

void Pipeline::SetSource(SourceId source, SourceStatus status) {
  SourceSlot& slot = SlotOf(source);
  if (status.state == SourceState::kFailed || status.state == SourceState::kTimedOut) {
    // The phone's own gap says it all.
    if (!gap_) ReportLoss(source, status.reason);
    if (!slot.gap && !gap_ && !context_.end) {
      slot.gap = {context_.now, std::string(NameOf(source)) + ": " + status.reason};
    }
  } else if (status.state == SourceState::kStreaming) {
    CloseGap(slot.gap);
  }
  if (ledger_.StatusOf(source) == status) return;
  const std::vector<Metric> changed = ledger_.SetSource(source, std::move(status));
  output_.OnSourceChanged(source);
  for (const Metric metric : changed) output_.OnMetricChanged(metric);
}

void Pipeline::Apply(const host::MessagesDropped& event) {
  ReportLoss(event.source, "messages were dropped");
  NewEpoch(event.source);
}

void Pipeline::Apply(const host::Accounts& event) {
  SlotOf(event.source).account.counts = event.counts;
}

void Pipeline::Apply(const host::LaunchAnswered& event) {
  if (event.refusal.empty()) return;
  MarkPartial("launch: " + event.refusal);
  AddEvent({context_.now, EventKind::kLaunchRefused, event.refusal});
}

void Pipeline::Apply(const host::Marker& event) {
  AddEvent({context_.now, EventKind::kMarker, event.name});
}

void Pipeline::Apply(const host::Loss& event) { MarkPartial(event.reason); }

void Pipeline::Apply(const host::Ended&) {
  if (context_.end) return;
  CheckSilences(kOverdue);
  context_.end = context_.now;
  if (gap_) gaps_.emplace_back(gap_->since, context_.now);
  CloseGap(gap_);
  CloseGap(lock_);
  for (SourceSlot& slot : slots_) CloseGap(slot.gap);
}

void Pipeline::NewEpoch(SourceId source) {
  SourceSlot& slot = SlotOf(source);
  ++slot.account.epochs;
  if (slot.deriver != nullptr) slot.deriver->OnNewEpoch(source);
}

void Pipeline::CloseGap(std::optional<OpenGap>& gap) {
  if (!gap) return;
  AddEvent({gap->since, EventKind::kGap, gap->reason, context_.now - gap->since});
  gap.reset();
}

}  // namespace perfowl
