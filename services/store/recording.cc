#include "services/store/recording.h"

#include <zstd.h>

#include <future>

#include "absl/time/clock.h"
#include "core/base/error.h"
#include "core/wire/columns.h"
#include "services/base/log.h"
#include "services/messages/plan_messages.h"
#include "services/store/catalogue.h"
#include "services/store/host_event_codec.h"
#include "services/store/layout.h"
#include "services/store/manifest.h"
#include "services/store/report_builder.h"
#include "services/store/session_writer.h"
#include "services/store/spare_records.h"
#include "services/store/store.h"

namespace perfowl {
namespace {

// The view is valid until this thread's next call.
std::string_view Compress(std::string_view bytes) {
  // The fastest level that still finds repeats: it must keep up with the cable.
  constexpr int kLevel = -1;
  thread_local const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(),
                                                                                ZSTD_freeCCtx);
  thread_local std::string buffer;
  buffer.resize(std::max(buffer.size(), ZSTD_compressBound(bytes.size())));
  const size_t size = ZSTD_compressCCtx(context.get(), buffer.data(), buffer.size(), bytes.data(),
                                        bytes.size(), kLevel);
  // With room for the worst case, it fails only for want of memory.
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  return {buffer.data(), size};
}

}  // namespace

// As the pipeline's output, it stores each sample on its way to the live view.
struct Recording::State final : PipelineOutput {
  State(Store& store, std::shared_ptr<const v1::StoredManifest> start_file, Band band,
        PipelineOutput& live_view)
      : files(*store.settings().file_system),
        catalogue(store.catalogue()),
        start(std::move(start_file)),
        folder(catalogue.FolderOf(start->report().session_id())),
        live(live_view),
        database(std::make_shared<SessionDatabase>(folder, SessionDatabase::Mode::kWrite)),
        writer(store, folder, EncodeManifest(*start), *database),
        pipeline(FromMessage(start->report().plan()), band, *this) {}

  void OnSample(size_t index, const SeriesId& id, const Sample& sample) override {
    database->Add(index, id, sample, sequence);
    live.OnSample(index, id, sample);
  }
  void OnProvisional(size_t index, const SeriesId& id, const Sample& sample) override {
    live.OnProvisional(index, id, sample);
  }
  void OnEvent(const TimelineEvent& event) override { live.OnEvent(event); }
  void OnSourceChanged(SourceId source) override { live.OnSourceChanged(source); }
  void OnMetricChanged(Metric metric) override { live.OnMetricChanged(metric); }
  void OnDemand(SourceId source, bool wanted) override { live.OnDemand(source, wanted); }

  // Whether the record was queued. Only then may the pipeline see it, or a replay would differ.
  bool Queue(SourceId source, RecordKind kind, SessionTime time, std::string_view payload,
             bool with_spare) {
    now = std::clamp(time, now, std::min(now + kLongestStep, wire::kLatestTime));
    const uint64_t queued = writer.Add(source, kind, now, payload, with_spare);
    sequence = std::max(sequence, queued);
    return queued != 0;
  }

  FileSystem& files;
  Catalogue& catalogue;
  const std::shared_ptr<const v1::StoredManifest> start;
  const std::string folder;
  PipelineOutput& live;
  const std::shared_ptr<SessionDatabase> database;
  SessionWriter writer;
  uint64_t sequence = 0;
  SessionTime now;
  SourceSet dropping;  // The sources whose last record was dropped.
  bool sealed = false;
  Pipeline pipeline;
};

absl::StatusOr<std::unique_ptr<Recording>> Recording::Begin(Store& store, const v1::Report& session,
                                                            Band band, PipelineOutput& live) {
  RETURN_IF_ERROR(store.CheckRoomFor(0));
  auto start = std::make_shared<v1::StoredManifest>();
  start->set_band(std::string(NameOf(band)));
  v1::Report& report = *start->mutable_report() = session;
  report.set_session_id(NewSessionId());
  report.set_status(v1::SESSION_STATUS_RECORDING);
  if (report.started_at().empty()) {
    report.set_started_at(
        absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::Now(), absl::UTCTimeZone()));
  }

  auto state = std::make_unique<State>(store, start, band, live);
  state->catalogue.Hold(std::make_shared<StoredSession>(state->folder, start, state->database),
                        [writer = &state->writer] { return writer->health().disk_bytes; });
  return std::unique_ptr<Recording>(new Recording(std::move(state)));
}

Recording::Recording(std::unique_ptr<State> state) : state_(std::move(state)) {}

Recording::~Recording() {
  if (state_->sealed) return;
  Add(state_->now, host::Loss{"the capture ended without a Stop"});
  Seal(SteadyNow());
}

const v1::Report& Recording::session() const { return state_->start->report(); }
const std::string& Recording::id() const { return session().session_id(); }
const Pipeline& Recording::pipeline() const { return state_->pipeline; }
RecordingHealth Recording::health() const { return state_->writer.health(); }

void Recording::Add(SourceId source, RecordKind kind, SessionTime time, std::string_view payload) {
  State& state = *state_;
  if (state.sealed) return;
  if (state.Queue(source, kind, time, payload, NeedsSpare(source, kind))) {
    state.dropping.Remove(source);
    state.pipeline.OnRecord({state.sequence, source, kind, state.now, payload});
  } else if (!state.dropping.Has(source)) {
    state.dropping.Add(source);
    Add(time, host::MessagesDropped{source});
  }
}

void Recording::Add(SessionTime time, const HostEvent& event) {
  State& state = *state_;
  if (state.sealed) return;
  state.Queue(SourceId::kHost, 0, time, EncodeHostEvent(event), NeedsSpare(event));
  state.pipeline.OnHostEvent(state.now, event);
}

void Recording::AddWire(SourceId source, SessionTime time, std::string_view bytes) {
  if (source != SourceId::kCoreProfile && source != SourceId::kLaunchTrace) {
    return state_->writer.AddWire(source, wire::kCompressedBody, time, Compress(bytes));
  }
  thread_local std::string columns;
  wire::ToColumns(bytes, columns);
  state_->writer.AddWire(source, wire::kCompressedColumns, time, Compress(columns));
}

void Recording::SaveScreenshot(SessionTime time, std::string extension, std::string bytes) {
  state_->writer.AddScreenshot(std::clamp(time, SessionTime(), wire::kLatestTime),
                               std::move(extension), std::move(bytes));
}

v1::Report Recording::Seal(SteadyTime stop_asked) {
  State& state = *state_;
  state.sealed = true;
  state.pipeline.Finish();
  state.database->Finish(state.sequence);
  const SessionWriter::Result written = state.writer.Finish();

  auto manifest = std::make_shared<v1::StoredManifest>(*state.start);
  v1::Report& report = *manifest->mutable_report();
  // Hashing the database takes about as long as its statistics do, so they run side by side.
  v1::StoredManifest listing;
  std::future<absl::Status> listed = std::async([&] {
    RETURN_IF_ERROR(written.status);
    return ListFiles(state.files, state.folder, written.segments, written.screenshot_bytes,
                     listing);
  });
  const absl::Status completed = CompleteReport(state.pipeline, *state.database, report);
  absl::Status status = listed.get();
  status.Update(completed);
  manifest->MergeFrom(listing);
  for (const std::string& loss : written.losses) AddPartialReason(report, "storage: " + loss);
  report.set_stop_to_report_ms(ToMilliseconds(SteadyNow() - stop_asked));
  if (status.ok()) status = WriteManifest(state.files, state.folder, *manifest);

  if (status.ok()) {
    state.catalogue.PutSealed(*manifest);
    return std::move(report);
  }
  LogError("A session could not be sealed on disk.",
           {{"session", id()}, {"cause", CauseOf(status)}});
  AddPartialReason(report,
                   "storage: the report is only in memory, and the daemon's next start will "
                   "rebuild it from what was written: " +
                       CauseOf(status));
  manifest->clear_files();
  manifest->set_disk_bytes(health().disk_bytes);
  state.catalogue.Hold(std::make_shared<StoredSession>(state.folder, manifest, state.database), {});
  return report;
}

}  // namespace perfowl
