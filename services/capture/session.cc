#include "services/capture/session.h"

#include <algorithm>

#include "core/base/error.h"
#include "services/base/stay_awake.h"
#include "services/messages/plan_messages.h"
#include "services/messages/result_messages.h"

namespace perfowl {
namespace {

constexpr Duration kTickPeriod = 200ms;
// How long the report waits for the sources' last messages.
constexpr Duration kTailTime = 1500ms;

}  // namespace

absl::StatusOr<std::shared_ptr<Session>> Session::Create(Store& store, Preparation preparation,
                                                         const CapturePlan& plan,
                                                         const v1::Report& header,
                                                         Duration duration) {
  const Band band = preparation.link->profile().band;
  std::shared_ptr<Session> session(new Session(std::move(preparation), duration));
  ASSIGN_OR_RETURN(session->recording_, Recording::Begin(store, header, band, *session));
  Recording& recording = *session->recording_;
  session->id_ = recording.id();
  session->screenshots_ = std::make_shared<SessionScreenshots>(
      plan.screenshots, [&recording](SessionTime time, std::string extension, std::string bytes) {
        recording.SaveScreenshot(time, std::move(extension), std::move(bytes));
      });
  v1::Report shown = recording.session();
  *shown.mutable_ledger() = ToMessage(recording.pipeline().ledger());
  session->feed_ = std::make_unique<SessionFeed>(std::move(shown));
  session->feed_->Move(CaptureState::kStarting, session->Now());
  return session;
}

void Session::Run(const std::function<void(const v1::Report&)>& sealed) {
  const StayAwake awake;
  const Pipeline& pipeline = recording_->pipeline();
  const std::shared_ptr<PhoneSlot> slot = preparation_.slot;
  SourceEnvironment environment{pipeline.context().plan, pipeline.context().selected, *slot, inbox_,
                                *screenshots_};
  if (environment.plan.raw == RawMode::kFull) {
    environment.keep_wire = [this](SourceId source, std::string_view body) {
      recording_->AddWire(source, Now(), body);
    };
  }
  for (const SourceId source : pipeline.sources().Values()) {
    inbox_.Post(host::SourceChanged{source, preparation_.link->StatusOf(source)});
  }
  supervisor_ =
      std::make_unique<Supervisor>(std::move(preparation_), environment, pipeline.sources(), stop_,
                                   Supervisor::Callbacks{.started =
                                                             [this] {
                                                               started_ = true;
                                                               inbox_.Wake();
                                                             },
                                                         .gave_up = [this] { Stop(); }});
  Capture();
  Drain();

  // Whoever subscribes while the seal waits for the disk needs a snapshot to begin with.
  PublishSnapshot();
  feed_->Move(CaptureState::kSealing, Now());
  v1::Report report = recording_->Seal(stop_asked_);
  PublishSnapshot();
  sealed(report);
  feed_->Finish(std::move(report), Now());
  supervisor_.reset();
  recording_.reset();
}

void Session::Stop() {
  const std::lock_guard lock(mutex_);
  if (stop_.cancelled()) return;
  stop_asked_ = SteadyNow();
  stop_.Cancel();
  feed_->Move(CaptureState::kCaptureStopped, Now());
  inbox_.Post(host::Ended{});
}

absl::StatusOr<SessionTime> Session::Mark(std::string name) {
  constexpr size_t kMostMarkers = 100'000;
  const std::lock_guard lock(mutex_);
  if (stop_.cancelled()) {
    return Error(absl::StatusCode::kFailedPrecondition, "no-running-session",
                 "The session has been stopped, so it takes no marker.",
                 "Give it a longer --duration, or mark it sooner.");
  }
  if (++markers_ > kMostMarkers) {
    return Error(absl::StatusCode::kInvalidArgument, "too-many-markers",
                 "The session has 100,000 markers, which is the limit.", "Mark less often.");
  }
  return inbox_.Post(host::Marker{std::move(name)});
}

void Session::Capture() {
  SteadyTime next_tick = SteadyNow();
  while (!recording_->pipeline().context().end) {
    const Duration left = SessionTime(duration_) - Now();
    if (left <= 0s) Stop();
    Record(inbox_.Take(std::min<SteadyTime>(next_tick, SteadyNow() + left)));
    if (started_.exchange(false)) {
      // All that starting has found out is in the log before this state is.
      Record(inbox_.Take(SteadyNow()));
      feed_->Move(CaptureState::kRecording, Now());
    }
    if (SteadyNow() < next_tick && !feed_->AwaitsSnapshot()) continue;
    next_tick = SteadyNow() + kTickPeriod;
    Tick();
  }
}

void Session::Drain() {
  const auto& runners = supervisor_->runners();
  for (const auto& runner : runners) runner->Finish();
  const SteadyTime limit = stop_asked_ + kTailTime;
  while (!std::ranges::all_of(runners, &SourceRunner::finished) && SteadyNow() < limit) {
    Record(inbox_.Take(limit));
  }
  for (const auto& runner : runners) {
    if (runner->finished()) continue;
    inbox_.Post(host::SourceChanged{runner->id(), {SourceState::kTimedOut, kUnconfirmedStop}});
  }
  Record(inbox_.Close());
  RecordAccounts();
}

void Session::Record(const std::vector<Inbox::Item>& items) {
  for (const Inbox::Item& item : items) {
    // A host that wakes long after the session's duration has not recorded for that long.
    if (item.time > SessionTime(duration_ + 1s) && !recording_->pipeline().context().end) {
      Stop();
      recording_->Add(SessionTime(duration_), host::Ended{});
    }
    if (const auto* record = std::get_if<Inbox::Record>(&item.content)) {
      recording_->Add(record->source, record->kind, item.time, record->payload);
    } else {
      recording_->Add(item.time, std::get<HostEvent>(item.content));
    }
  }
  if (!items.empty()) queue_lag_ = std::max(queue_lag_, Now() - items.front().time);
}

void Session::Tick() {
  inbox_.Post(host::Tick{});
  Record(inbox_.Take(SteadyNow()));
  if (const absl::Status disk = recording_->health().status; !disk.ok()) {
    // Nothing more can be kept, so there is no use in holding the phone.
    for (const auto& runner : supervisor_->runners()) runner->Finish(CauseOf(disk));
    Stop();
  }
  shown_lag_ = std::exchange(queue_lag_, {});
  const bool watched = !feed_->listeners().empty();
  // Recovery has only the accounts that were recorded.
  if (Now() - accounts_time_ >= (watched ? 1s : 5s)) RecordAccounts();
  window_.Advance(Now());
  if (watched) {
    PublishSnapshot();
  } else {
    feed_->Publish(nullptr);
  }
}

void Session::RecordAccounts() {
  const double seconds = ToSeconds(Now() - accounts_time_);
  accounts_time_ = Now();
  for (const auto& runner : supervisor_->runners()) {
    const SourceCounts& before = recording_->pipeline().AccountOf(runner->id()).counts;
    SourceCounts counts = runner->Counts();
    bytes_per_second_[static_cast<size_t>(runner->id())] =
        static_cast<double>(counts.bytes_received - before.bytes_received) / seconds;
    if (counts == before) continue;
    dropped_ += counts.dropped - before.dropped;
    // At the last record's time, since the inbox may hold earlier items than the present.
    recording_->Add(recording_->pipeline().context().now,
                    host::Accounts{runner->id(), std::move(counts)});
  }
}

void Session::PublishSnapshot() {
  const Pipeline& pipeline = recording_->pipeline();
  auto snapshot = std::make_shared<LiveSnapshot>();
  snapshot->time = pipeline.context().end.value_or(Now());
  snapshot->series = window_.Snapshot();
  v1::Snapshot& figures = snapshot->figures;
  for (const SourceId source : pipeline.sources().Values()) {
    *figures.add_sources() = ToMessage(pipeline, source);
    (*figures.mutable_source_mib_per_s())[std::string(NameOf(source))] =
        bytes_per_second_[static_cast<size_t>(source)] / (1 << 20);
  }
  figures.set_queue_lag_ms(ToMilliseconds(shown_lag_));
  figures.set_projected_bytes_per_hour(
      static_cast<uint64_t>(static_cast<double>(recording_->health().disk_bytes) * 3600 /
                            std::max(ToSeconds(Now()), 1.0)));
  if (const absl::Status problem = supervisor_->problem(); !problem.ok()) {
    *figures.mutable_problem() = ToMessage(problem);
  }
  Findings findings = pipeline.Describe();
  if (findings.frames) {
    std::vector<FrameSegment>& segments = findings.frames->segments;
    const auto stale = [&](const FrameSegment& segment) {
      return &segment != &segments.back() && segment.end < snapshot->time - LiveWindow::kLength;
    };
    segments.erase(segments.begin(), std::ranges::find_if_not(segments, stale));
    *figures.mutable_frames() = ToMessage(*findings.frames);
  }
  if (findings.launch) *figures.mutable_launch() = ToMessage(*findings.launch);
  *figures.mutable_gpu_counters() = ToMessage(findings.gpu_counters);
  if (findings.screenshots && findings.screenshots->newest) {
    figures.set_screenshot_time_s(ToSeconds(*findings.screenshots->newest));
  }
  feed_->Publish(std::move(snapshot));
}

void Session::OnSample(size_t index, const SeriesId& id, const Sample& sample) {
  window_.Add(index, id, sample);
}

void Session::OnProvisional(size_t index, const SeriesId& id, const Sample& sample) {
  window_.AddProvisional(index, id, sample);
}

void Session::OnEvent(const TimelineEvent& event) {
  v1::LogEntry entry;
  *entry.mutable_event() = ToMessage(event);
  feed_->Log(std::move(entry), Now());
}

void Session::OnSourceChanged(SourceId source) {
  v1::LogEntry entry;
  *entry.mutable_source() = ToMessage(source, recording_->pipeline().ledger().StatusOf(source));
  feed_->Log(std::move(entry), Now());
}

void Session::OnMetricChanged(Metric metric) {
  // A deriver may set a condition as it is made; the first ledger then holds it.
  if (feed_) feed_->LogMetric(recording_->pipeline().ledger(), metric, Now());
}

void Session::OnDemand(SourceId source, bool wanted) {
  if (!supervisor_) return;  // A session that never ran is sealed as it is destroyed.
  if (SourceRunner* runner = supervisor_->RunnerOf(source)) runner->SetWanted(wanted);
}

}  // namespace perfowl
