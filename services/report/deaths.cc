#include "deaths.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/features/exits/crash_record.h"
#include "core/features/logs/logs.h"
#include "core/features/sysmon/sysmon.h"
#include "proto/words/words.h"
#include "services/base/files.h"
#include "services/report/result_messages.h"
#include "services/report/scenes.h"
#include "services/store/layout.h"
#include "services/store/row_walk.h"
#include "services/store/session_database.h"

namespace perfowl {
namespace {

void AttachReports(v1::Report& report) {
  for (v1::Exit& exit : *report.mutable_exits()) {
    for (const v1::CrashReport& crash : report.crash_reports()) {
      if (!crash.fatal() || crash.pid() != exit.pid()) continue;
      *exit.mutable_report() = crash;
      if (crash.has_footprint_bytes())
        exit.set_footprint_bytes(static_cast<double>(crash.footprint_bytes()));
    }
  }
}

}  // namespace

v1::CrashReport ToMessage(const wire::CrashReport& report) {
  Findings findings;
  Describe(report, findings);
  v1::CrashReport message;
  Fill(findings, message);
  return message;
}

absl::Status DescribeExits(SessionDatabase& database, v1::Report& report) {
  for (v1::Exit& exit : *report.mutable_exits()) {
    if (exit.cause() < v1::EXIT_CAUSE_CRASH) continue;
    const TimeRange before{AtSecond(exit.time_s()) - 6s, AtSecond(exit.time_s())};
    ASSIGN_OR_RETURN(const std::vector<ChunkRef> chunks,
                     database.Chunks({metrics::kFootprint}, before.from, before.to));
    RETURN_IF_ERROR(database.Cursor(chunks).ForEach([&](const Sample& sample) {
      if (before.Has(sample.time) && sample.measured()) exit.set_footprint_bytes(sample.value);
    }));
  }
  AttachReports(report);
  return absl::OkStatus();
}

v1::StoredCrashReports ReadLateReports(const StoredSession& session) {
  v1::StoredCrashReports late;
  const absl::StatusOr<std::string> bytes = ReadFile(PathOf(session.folder(), kLateReportsFile));
  // A damaged file costs nothing that the phone cannot be asked for again.
  if (session.report().redacted() || !bytes.ok() ||
      !ParseFramed(kLateReportsFormat, *bytes, late).ok())
    late.Clear();
  return late;
}

v1::Report WithLateReports(const StoredSession& session) {
  v1::Report report = session.report();
  const v1::StoredCrashReports late = ReadLateReports(session);
  for (const std::string& record : late.records()) {
    if (const std::optional<wire::CrashReport> crash = DecodeCrashRecord(record))
      *report.add_crash_reports() = ToMessage(*crash);
  }
  AttachReports(report);
  return report;
}

absl::Status AddLastLines(TableStore& tables, v1::Report& report) {
  constexpr int kMostLines = 10;
  constexpr size_t kLongestLine = 1024;
  ASSIGN_OR_RETURN(const Table logs, tables.Open(tables::kLogs.id));
  SessionTime born;
  for (v1::Exit& exit : *report.mutable_exits()) {
    // A line that is placed by its arrival can follow the news of the exit.
    const SessionTime end = AtSecond(exit.time_s()) + 50ms;
    const TimeRange life{std::exchange(born, end), end};
    if (!FailsTheRun(exit, report) || logs.chunks.empty()) continue;
    RETURN_IF_ERROR(
        WalkRows(tables, logs, {.range = life, .backwards = true}, [&](const Row& row, uint64_t) {
          if (!exit.has_logged_until_s()) exit.set_logged_until_s(ToSeconds(row.time));
          exit.add_last_lines(ValidUtf8(row.cells.back().text().substr(0, kLongestLine)));
          return exit.last_lines_size() < kMostLines;
        }));
    std::reverse(exit.mutable_last_lines()->begin(), exit.mutable_last_lines()->end());
  }
  return absl::OkStatus();
}

}  // namespace perfowl
