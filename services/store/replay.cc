#include "services/store/replay.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "core/base/error.h"
#include "services/messages/plan_messages.h"
#include "services/store/files.h"
#include "services/store/host_event_codec.h"
#include "services/store/layout.h"
#include "services/store/manifest.h"
#include "services/store/report_builder.h"
#include "services/store/session_database.h"
#include "services/store/spare_records.h"

namespace perfowl {
namespace {

// Raw records between two commits of a recovery, which bounds its memory.
constexpr uint64_t kCommitPeriod = 256;

// Returns whether the record could be read.
bool Feed(const wire::SegmentRecord& record, Pipeline& pipeline) {
  if (record.source >= kSourceCount || record.time - pipeline.context().now > kLongestStep) {
    return false;
  }
  const auto source = static_cast<SourceId>(record.source);
  if (source != SourceId::kHost) {
    pipeline.OnRecord({record.sequence, source, record.kind, record.time, record.payload});
    return true;
  }
  const std::optional<HostEvent> event = DecodeHostEvent(record.payload);
  if (event) pipeline.OnHostEvent(record.time, *event);
  return event.has_value();
}

void FeedLoss(uint64_t records, Pipeline& pipeline) {
  const SessionTime now = pipeline.context().now;
  pipeline.OnHostEvent(
      now, host::Loss{absl::StrFormat("storage: %d raw records after %.3f s are damaged or missing",
                                      records, ToSeconds(now))});
  for (const SourceId source : pipeline.sources().Values()) {
    pipeline.OnHostEvent(now, host::MessagesDropped{source});
  }
}

struct Rebuilder final : PipelineOutput {
  void OnSample(size_t index, const SeriesId& id, const Sample& sample) override {
    database->Add(index, id, sample, sequence);
  }

  std::shared_ptr<SessionDatabase> database;
  uint64_t sequence = 0;
};

// Lists the saved screenshots in `database`, and adds up their files in `bytes`.
absl::StatusOr<LogContents> RecoverScreenshots(const std::string& folder, SessionDatabase& database,
                                               uint64_t& bytes) {
  std::string previous;
  return ReadLog(folder, kScreenshotLog, [&](const wire::SegmentRecord& record) {
    v1::StoredFile file;
    if (file.ParseFromArray(record.payload.data(), static_cast<int>(record.payload.size())) &&
        IsScreenshotName(file.name())) {
      database.AddScreenshot({record.time, file.name(), file.bytes(), file.sha256()});
      if (std::exchange(previous, file.name()) != file.name()) bytes += file.bytes();
    }
    return true;
  });
}

}  // namespace

absl::StatusOr<Replayed> Replay(const std::string& folder, const v1::StoredManifest& manifest,
                                PipelineOutput& output,
                                const std::function<absl::Status(uint64_t)>& before_record) {
  const auto* const band =
      std::find_if(kBands.data(), kBands.data() + kBands.size(),
                   [&](Band known) { return NameOf(known) == manifest.band(); });
  if (band == kBands.data() + kBands.size()) {
    return Error(absl::StatusCode::kFailedPrecondition, "unknown-version",
                 absl::StrFormat("The session is of iOS %s, which this release does not know.",
                                 manifest.band()),
                 "Open it with the release of Perfowl that recorded it, or a newer one.");
  }
  Replayed replayed{
      std::make_unique<Pipeline>(FromMessage(manifest.report().plan()), *band, output)};
  Pipeline& pipeline = *replayed.pipeline;
  absl::Status status;
  uint64_t previous = 0;
  const auto feed = [&](const wire::SegmentRecord& record) {
    if (record.sequence != previous + 1) FeedLoss(record.sequence - previous - 1, pipeline);
    if (!Feed(record, pipeline)) FeedLoss(1, pipeline);
    previous = record.sequence;
  };
  SpareRecords spares(folder);
  const auto visit = [&](const wire::SegmentRecord& record) {
    status = before_record(record.sequence);
    spares.Restore(previous + 1, record.sequence, feed);
    feed(record);
    ++replayed.records;
    return status.ok();
  };
  ASSIGN_OR_RETURN(replayed.log, ReadLog(folder, kRawLog, visit));
  RETURN_IF_ERROR(status);
  // A spare is written after its record is synced, so one beyond the log's end tells of damage.
  spares.Restore(previous + 1, UINT64_MAX, feed);
  pipeline.Finish();
  return replayed;
}

absl::StatusOr<v1::StoredManifest> Recover(FileSystem& files, const std::string& folder,
                                           const std::function<absl::Status()>& check) {
  ASSIGN_OR_RETURN(v1::StoredManifest manifest, ReadManifest(folder, kStartFile));
  Rebuilder rebuilder;
  rebuilder.database = std::make_shared<SessionDatabase>(folder, SessionDatabase::Mode::kWrite);
  SessionDatabase& database = *rebuilder.database;
  RETURN_IF_ERROR(database.Create(files));
  const auto before_record = [&](uint64_t sequence) {
    rebuilder.sequence = sequence;
    if (sequence % kCommitPeriod != 0) return absl::OkStatus();
    RETURN_IF_ERROR(check());
    return database.Commit(sequence);
  };
  ASSIGN_OR_RETURN(const Replayed replayed, Replay(folder, manifest, rebuilder, before_record));

  uint64_t screenshot_bytes = 0;
  ASSIGN_OR_RETURN(const LogContents shots, RecoverScreenshots(folder, database, screenshot_bytes));
  ASSIGN_OR_RETURN(const LogContents wire_log,
                   ReadLog(folder, kWireLog, [&](const auto&) { return check().ok(); }));
  ASSIGN_OR_RETURN(const LogContents spares,
                   ReadLog(folder, kSpareLog, [](const auto&) { return true; }));
  RETURN_IF_ERROR(check());
  database.Finish(rebuilder.sequence);
  RETURN_IF_ERROR(database.Commit(rebuilder.sequence));

  v1::Report& report = *manifest.mutable_report();
  RETURN_IF_ERROR(CompleteReport(*replayed.pipeline, database, report));
  AddPartialReason(report,
                   absl::StrFormat("recovered: the session was never sealed, and its %d raw "
                                   "records up to %.3f s were replayed",
                                   replayed.records, ToSeconds(replayed.pipeline->context().now)));

  std::vector<SegmentInfo> segments;
  for (const LogContents* log : {&replayed.log, &spares, &wire_log, &shots}) {
    for (const SegmentInfo& segment : log->segments) {
      // A killed daemon's last write may still be only in the system's cache.
      RETURN_IF_ERROR(files.Sync(PathOf(folder, segment.name)));
      segments.push_back(segment);
    }
  }
  RETURN_IF_ERROR(files.Sync(folder));
  RETURN_IF_ERROR(ListFiles(files, folder, segments, screenshot_bytes, manifest));
  RETURN_IF_ERROR(WriteManifest(files, folder, manifest));
  return manifest;
}

}  // namespace perfowl
