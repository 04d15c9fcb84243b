// VerifySealed: every block, every hash, and a replay against the stored results.

#include <google/protobuf/util/message_differencer.h>

#include <algorithm>
#include <map>
#include <set>

#include "absl/hash/hash.h"
#include "absl/strings/str_format.h"
#include "core/base/error.h"
#include "perfowl/v1/session.pb.h"
#include "perfowl/v1/stored.pb.h"
#include "services/messages/plan_messages.h"
#include "services/store/files.h"
#include "services/store/layout.h"
#include "services/store/replay.h"
#include "services/store/report_builder.h"
#include "services/store/session_database.h"

namespace perfowl {
namespace {

// For each series, a sum that does not depend on the order of its samples.
struct Digests final : PipelineOutput {
  void OnSample(size_t, const SeriesId& id, const Sample& sample) override {
    const SessionTime time = std::min(sample.time, wire::kLatestTime);
    sums[id] +=
        absl::HashOf(time.time_since_epoch().count(), sample.value, sample.span_s, sample.quality);
  }

  std::map<SeriesId, uint64_t> sums;
};

// The parts of a report that the algorithms' versions fix.
v1::Report ResultsOf(const v1::Report& report) {
  v1::Report results;
  results.set_duration_s(report.duration_s());
  *results.mutable_metrics() = report.metrics();
  *results.mutable_hitches() = report.hitches();
  *results.mutable_events() = report.events();
  *results.mutable_scenes() = report.scenes();
  *results.mutable_launch() = report.launch();
  *results.mutable_frames()->mutable_statistics() = report.frames().statistics();
  return results;
}

// Whether `stored` has the results of the replay that made `replayed`.
bool SameResults(const v1::Report& stored, const v1::Report& replayed) {
  using google::protobuf::util::DefaultFieldComparator;
  // Standard libraries leave values in different orders when they select a percentile, and a sum's
  // last digits depend on the order.
  DefaultFieldComparator comparator;
  comparator.set_float_comparison(DefaultFieldComparator::APPROXIMATE);
  comparator.SetDefaultFractionAndMargin(1e-9, 0);
  google::protobuf::util::MessageDifferencer differencer;
  differencer.set_field_comparator(&comparator);
  return differencer.Compare(ResultsOf(stored), ResultsOf(replayed));
}

// Only a session that was stored before there was a limit can.
bool ListsPastTheLimit(const v1::Report& report) {
  std::map<EventKind, size_t> counts{{EventKind::kHitch, report.hitches_size()}};
  for (const v1::Event& event : report.events()) ++counts[static_cast<EventKind>(event.kind())];
  return std::ranges::any_of(counts, [](const auto& entry) {
    return IsOfAFrame(entry.first) && entry.second > Pipeline::kMostFrameEvents;
  });
}

class Verifier {
 public:
  explicit Verifier(const StoredSession& session) : session_(session) {}

  v1::VerifySessionResponse Run() {
    result_.set_session_id(session_.id());
    CheckRawLog();
    for (const char* log : {kSpareLog, kWireLog, kScreenshotLog}) {
      CheckLog(log, ReadLog(session_.folder(), log, [](const auto&) { return true; }));
    }
    for (const v1::StoredFile& file : session_.manifest().files()) CheckFile(file);
    CheckScreenshots();
    result_.set_intact(result_.damage().empty());
    return std::move(result_);
  }

 private:
  v1::Damage& Report(std::string_view file, std::string_view description) {
    v1::Damage& damage = *result_.add_damage();
    damage.set_file(std::string(file));
    damaged_files_.insert(damage.file());
    damage.set_description(std::string(description));
    return damage;
  }

  std::string WhyNoReplay() const {
    if (session_.manifest().redacted()) return "A redacted session has no raw records.";
    if (session_.report().plan().registry_hash() != ToMessage(CapturePlan()).registry_hash()) {
      return "It was recorded with other metrics or algorithm versions than this release has.";
    }
    if (ListsPastTheLimit(session_.report())) {
      return "It lists more hitches or frame events than this release would.";
    }
    return {};
  }

  void CheckRawLog() {
    result_.set_replay_skipped(WhyNoReplay());
    if (!result_.replay_skipped().empty()) {
      CheckLog(kRawLog, ReadLog(session_.folder(), kRawLog, [&](const auto&) {
                 result_.set_records(result_.records() + 1);
                 return true;
               }));
      return;
    }
    Digests digests;
    const auto replayed = Replay(session_.folder(), session_.manifest(), digests,
                                 [](uint64_t) { return absl::OkStatus(); });
    if (!replayed.ok()) return CheckLog(kRawLog, replayed.status());
    result_.set_records(replayed->records);
    CheckLog(kRawLog, replayed->log);
    const absl::Status same = Compare(*replayed->pipeline, digests);
    result_.set_replay_matches(same.ok());
    // Damaged records explain the difference, and have been reported.
    if (!same.ok() && result_.damage().empty()) Report(kDatabaseFile, CauseOf(same));
  }

  absl::Status Compare(const Pipeline& pipeline, const Digests& replayed) const {
    const auto database =
        std::make_shared<SessionDatabase>(session_.folder(), SessionDatabase::Mode::kRead);
    Digests stored;
    ASSIGN_OR_RETURN(const std::vector<SeriesId> ids, database->SeriesIds());
    for (const SeriesId& id : ids) {
      ASSIGN_OR_RETURN(const std::vector<ChunkRef> chunks, database->Chunks(id));
      RETURN_IF_ERROR(database->Cursor(chunks).ForEach(
          [&](const Sample& sample) { stored.OnSample(0, id, sample); }));
    }
    if (stored.sums != replayed.sums) {
      return Damaged("The stored samples differ from a replay of the raw records.");
    }
    v1::Report report;
    report.set_around_command(session_.report().around_command());
    RETURN_IF_ERROR(CompleteReport(pipeline, *database, report));
    if (!SameResults(session_.report(), report)) {
      return Damaged("The report differs from a replay of the raw records.");
    }
    return absl::OkStatus();
  }

  void CheckLog(std::string_view log, const absl::StatusOr<LogContents>& contents) {
    if (!contents.ok()) {
      Report(std::string(log) + "-*.seg", CauseOf(contents.status()));
      return;
    }
    for (const SegmentInfo& segment : contents->segments) hashes_[segment.name] = segment.sha256;
    const auto& files = session_.manifest().files();
    for (const LogDamage& lost : contents->damage) {
      const auto file = std::find_if(files.begin(), files.end(), [&](const auto& listed) {
        return listed.name() == lost.file;
      });
      const bool listed = file != files.end();
      if (listed && file->has_torn_from() && lost.bytes.offset >= file->torn_from()) continue;
      v1::Damage& damage = Report(lost.file, absl::StrFormat("%d bytes at offset %d are damaged.",
                                                             lost.bytes.size, lost.bytes.offset));
      damage.set_from_s(ToSeconds(lost.from));
      const SessionTime file_end(Duration(listed ? file->last_ns() : 0));
      damage.set_to_s(ToSeconds(lost.to.value_or(std::max(lost.from, file_end))));
    }
  }

  // Returns null if the file is right, or its damage has been reported already.
  v1::Damage* CheckHash(const std::string& name, const std::string& expected) {
    if (damaged_files_.contains(name)) return nullptr;
    const auto known = hashes_.find(name);
    const absl::StatusOr<std::string> hash =
        known != hashes_.end() ? known->second : HashFile(PathOf(session_.folder(), name));
    if (hash.ok() && *hash == expected) return nullptr;
    return &Report(
        name, hash.ok() ? "Its SHA-256 is not the one that was stored." : CauseOf(hash.status()));
  }

  void CheckFile(const v1::StoredFile& file) {
    v1::Damage* damage = CheckHash(file.name(), file.sha256());
    if (damage == nullptr || file.first_sequence() == 0) return;
    damage->set_from_s(ToSeconds(Duration(file.first_ns())));
    damage->set_to_s(ToSeconds(Duration(file.last_ns())));
  }

  void CheckScreenshots() {
    const auto screenshots = session_.Screenshots();
    if (!screenshots.ok()) {
      Report(kDatabaseFile, CauseOf(screenshots.status()));
      return;
    }
    std::string_view previous;
    for (const SavedScreenshot& shot : *screenshots) {
      if (std::exchange(previous, shot.file) == shot.file) continue;
      if (v1::Damage* damage = CheckHash(shot.file, shot.sha256)) {
        damage->set_from_s(ToSeconds(shot.time));
        damage->set_to_s(ToSeconds(shot.time));
      }
    }
  }

  const StoredSession& session_;
  v1::VerifySessionResponse result_;
  std::set<std::string> damaged_files_;
  std::map<std::string, std::string> hashes_;  // Of the segments that have been read.
};

}  // namespace

v1::VerifySessionResponse VerifySealed(const StoredSession& session) {
  return Verifier(session).Run();
}

}  // namespace perfowl
