#include "services/capture/session.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/features/exits/exits.h"
#include "core/features/frames/frames.h"
#include "services/base/guarded.h"
#include "services/base/stay_awake.h"
#include "services/capture/refusals.h"
#include "services/device/phone.h"
#include "services/report/plan_messages.h"
#include "services/report/result_messages.h"
#include "services/report/whole_report.h"
#include "services/store/manifest.h"
#include "services/store/row_fields.h"
#include "services/store/store.h"

namespace perfowl {
namespace {

constexpr Duration kTickPeriod = 200ms;
// How long the report waits for the sources' last messages.
constexpr Duration kTailTime = 1500ms;

}  // namespace

absl::StatusOr<std::shared_ptr<Session>> Session::Create(Store& store, Preparation preparation,
                                                         const CapturePlan& plan,
                                                         const v1::Report& header, RunTerms terms,
                                                         Duration max_duration) {
  const Band band = preparation.link->profile().band;
  std::shared_ptr<Session> session(
      new Session(preparation.slot, terms, terms.duration.value_or(max_duration)));
  ASSIGN_OR_RETURN(session->recording_, Recording::Begin(store, header, band, *session));
  Recording& recording = *session->recording_;
  session->id_ = recording.id();
  session->bundle_id_ = preparation.app.bundle_id;
  session->owns_condition_ = preparation.owns_condition;
  session->screenshots_ = std::make_shared<SessionScreenshots>(
      plan.screenshots, [&recording](SessionTime time, std::string extension, std::string bytes) {
        recording.SaveScreenshot(time, std::move(extension), std::move(bytes));
      });
  v1::Report shown = recording.session();
  *shown.mutable_ledger() = ToMessage(recording.pipeline().ledger());
  session->feed_ = std::make_unique<SessionFeed>(std::move(shown));
  session->feed_->Move(CaptureState::kStarting, session->Now());
  absl::Status supervised = Guarded([&] {
    session->Supervise(std::move(preparation));
    return absl::OkStatus();
  });
  if (supervised.ok()) return session;
  const std::string id = session->id();
  session.reset();
  store.Delete(id).IgnoreError();
  return supervised;
}

void Session::Supervise(Preparation preparation) {
  const Pipeline& pipeline = recording_->pipeline();
  environment_.reset(new SourceEnvironment{pipeline.context().plan, pipeline.context().selected,
                                           preparation.app, *slot_, inbox_, *screenshots_});
  if (environment_->plan.raw == RawMode::kFull) {
    environment_->keep_wire = [this](SourceId source, std::string_view body) {
      recording_->AddWire(source, Now(), body);
    };
  }
  for (const SourceId source : pipeline.sources().Values())
    inbox_.Post(host::SourceChanged{source, preparation.link->StatusOf(source)});
  const auto started = [this] {
    started_ = true;
    inbox_.Wake();
  };
  const auto gave_up = [this] { Stop({StopCause::Kind::kFault, "the loss of the phone"}); };
  supervisor_ =
      std::make_unique<Supervisor>(std::move(preparation), *environment_, pipeline.sources(), stop_,
                                   Supervisor::Callbacks{started, gave_up});
}

void Session::Run(const Hooks& hooks) {
  const StayAwake awake;
  supervisor_->Begin();
  const absl::Status captured = Guarded([&] {
    Capture();
    return absl::OkStatus();
  });
  if (!captured.ok()) {
    inbox_.Post(host::Loss{CauseOf(captured)});
    Stop({StopCause::Kind::kFault, "a lack of memory"});
  }
  v1::Report report = Seal();
  hooks.sealed(report);
  const bool is_slow = !supervisor_->finished() || !slot_->changes().Pending().empty();
  if (is_slow) feed_->Finish(report, Now());
  supervisor_->CleanUp();
  hooks.clean();
  if (!is_slow) feed_->Finish(std::move(report), Now());
  supervisor_.reset();
  recording_.reset();
}

v1::Report Session::Seal() {
  absl::StatusOr<v1::Report> report = Guarded([&] {
    Drain();
    // Whoever subscribes while the seal waits for the disk needs a snapshot to begin with.
    PublishSnapshot();
    feed_->Move(CaptureState::kSealing, Now());
    const std::shared_ptr<StoredSession> sealed = recording_->Seal(stop_asked());
    PublishSnapshot();
    return WholeReport(*sealed);
  });
  if (report.ok()) return *std::move(report);
  inbox_.Close();
  feed_->Move(CaptureState::kSealing, Now());
  v1::Report header = recording_->session();
  AddPartialReason(header, "the report could not be made: " + CauseOf(report.status()));
  return header;
}

SteadyTime Session::stop_asked() {
  const Lock lock(mutex_);
  return stop_asked_;
}

void Session::Stop(const StopCause& cause) {
  const Lock lock(mutex_);
  if (stop_.cancelled()) return;
  stop_asked_ = SteadyNow();
  feed_->Move(CaptureState::kCaptureStopped, Now());
  const PhoneInfo phone = slot_->phone().info();
  inbox_.Post(host::Traffic{phone.bytes_received - phone_at_start_.bytes_received,
                            phone.bytes_sent - phone_at_start_.bytes_sent});
  // Whatever ends it, a run that has lost its condition is not like the others.
  const bool lost_condition = owns_condition_ && !slot_->ConditionInForce();
  inbox_.Post(lost_condition ? host::Ended{Ending::kCutShort, "the loss of its condition"}
                             : EndingOf(terms_, cause));
  stop_.Cancel();
}

absl::StatusOr<SessionTime> Session::Mark(std::string name, Duration age) {
  constexpr size_t kMostMarkers = 100'000;
  const Lock lock(mutex_);
  if (stop_.cancelled()) {
    return Error(absl::StatusCode::kFailedPrecondition, "no-running-session",
                 "The session has been stopped, so it takes no marker.",
                 "Give it a longer --duration, or mark it sooner.");
  }
  if (++markers_ > kMostMarkers) {
    return Error(absl::StatusCode::kInvalidArgument, "too-many-markers",
                 "The session has 100,000 markers, which is the limit.", "Mark less often.");
  }
  return last_marker_ =
             std::max(last_marker_, inbox_.Post(host::Marker{std::move(name), age}) - age);
}

absl::StatusOr<MadeStall> Session::Stall(Duration length) {
  if (bundle_id_ == kSettingsApp && !stop_.cancelled() && length > 0s && length <= 2s)
    return StallSettings(*slot_, length, inbox_.stopwatch());
  return InvalidRequest("Only a running session of Settings can be stalled, and for at most 2 s.",
                        "Use `perfowl selftest`.");
}

void Session::Capture() {
  SteadyTime next_tick = SteadyNow();
  while (!recording_->pipeline().context().end) {
    const Duration left = SessionTime(duration_) - Now();
    if (left <= 0s) Stop({StopCause::Kind::kTimeUp});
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
  // This waits for Stop to return. Until then the supervisor would take a finished launch trace for
  // a ready one, and launch the app.
  const SteadyTime limit = stop_asked() + kTailTime;
  const auto& runners = supervisor_->runners();

  for (const auto& runner : runners) {
    if (!runner->explains_exits()) runner->Finish();
  }
  while (!supervisor_->finished() && SteadyNow() < limit) {
    Record(inbox_.Take(limit));
  }
  for (const auto& runner : runners) {
    if (runner->finished() || runner->explains_exits()) continue;
    inbox_.Post(host::SourceChanged{runner->id(), {SourceState::kTimedOut, kUnconfirmedStop}});
  }
  Record(inbox_.Close());
  RecordAccounts();
}

void Session::Record(const std::vector<Inbox::Item>& items) {
  for (const Inbox::Item& item : items) {
    // A host that wakes long after the session's duration has not recorded for that long.
    if (item.time > SessionTime(duration_ + 1s) && !recording_->pipeline().context().end) {
      Stop({StopCause::Kind::kTimeUp});
      recording_->Add(SessionTime(duration_), EndingOf(terms_, {StopCause::Kind::kTimeUp}));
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
    Stop({StopCause::Kind::kFault, "a limit of the disk"});
  }
  if (owns_condition_ && !slot_->ConditionInForce()) Stop({StopCause::Kind::kFault});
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
  Fill(pipeline.Describe(snapshot->time - LiveWindow::kLength), figures);
  feed_->Publish(std::move(snapshot));
}

void Session::OnSample(size_t index, const SeriesId& id, const Sample& sample) {
  window_.Add(index, id, sample);
}

void Session::OnProvisional(size_t index, const SeriesId& id, const Sample& sample) {
  window_.AddProvisional(index, id, sample);
}

void Session::OnRow(const TableSpec& table, const Row& row) {
  static const auto* const event = new RowFields(InfoOf(tables::kEvents), *v1::Event::descriptor());
  v1::LogEntry entry;
  if (&table == &tables::kEvents) event->Fill(row, *entry.mutable_event());
  if (&table == &tables::kHitches)
    event->Fill({row.time, std::array{Cell("hitch"), row.cells[1], row.cells[0]}},
                *entry.mutable_event());
  // The tables keep them all.
  constexpr uint32_t kMostOfAKind = 50'000;
  if (!entry.has_event() || (entry.event().kind() >= v1::EVENT_KIND_FRAME_GAP &&
                             ++logged_events_[entry.event().kind()] > kMostOfAKind))
    return;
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

void Session::OnRequest(SourceId source, SourceRequest request) {
  // A session that never ran is sealed as it is destroyed.
  if (supervisor_) supervisor_->Ask(source, request);
}

}  // namespace perfowl
