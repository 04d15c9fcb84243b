#include "services/report/report_builder.h"

#include <set>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/features/exits/exits.h"
#include "core/features/frames/frames.h"
#include "core/features/timeline/timeline.h"
#include "services/report/deaths.h"
#include "services/report/plan_messages.h"
#include "services/report/range_reader.h"
#include "services/report/result_messages.h"
#include "services/report/scene_growth.h"
#include "services/report/scenes.h"
#include "services/report/whole_report.h"
#include "services/store/row_fields.h"

namespace perfowl {
namespace {

// Scene names times series. It keeps a report to about 10 MB, however many markers there are.
constexpr size_t kMostSceneFigures = 100'000;
constexpr uint64_t kSufficientIntervals = 5;

v1::FrameStatistics FrameStatisticsOf(const Statistics& intervals, std::string_view source) {
  v1::FrameStatistics message;
  message.set_intervals(intervals.count);
  message.set_insufficient(intervals.count < kSufficientIntervals);
  if (!intervals.values) return message;
  const Distribution& values = *intervals.values;
  message.set_mean_ms(values.mean);
  if (values.top_percent_mean > 0) message.set_low_1_percent_fps(1000 / values.top_percent_mean);
  if (source == NameOf(sources::kActivityTrace)) {
    message.set_p95_ms(values.p95);
    message.set_jitter_ms(values.deviation);
  }
  return message;
}

absl::Status AddFrameStatistics(SessionDatabase& database, const Statistics& whole,
                                v1::Frames& frames) {
  std::set<std::string> sources;
  for (v1::FrameSegment& segment : *frames.mutable_segments()) {
    const TimeRange range{AtSecond(segment.start_s()), AtSecond(segment.end_s()) + 1ns};
    StatisticsBuilder own(MetricKind::kPerFrame);
    // A lone segment holds every frame, so they need not be read twice.
    if (frames.segments_size() > 1) {
      ASSIGN_OR_RETURN(const std::vector<ChunkRef> chunks,
                       database.Chunks({metrics::kFrameTime}, range.from, range.to));
      RETURN_IF_ERROR(database.Cursor(chunks).ForEach([&](const Sample& frame) {
        if (range.Has(frame.time)) own.Add(frame);
      }));
    }
    const Statistics statistics = frames.segments_size() > 1 ? own.Finish() : whole;
    if (statistics.count > 0) sources.insert(segment.source());
    *segment.mutable_statistics() = FrameStatisticsOf(statistics, segment.source());
  }
  if (sources.size() <= 1)
    *frames.mutable_statistics() = FrameStatisticsOf(
        whole, sources.empty() ? NameOf(sources::kActivityTrace) : *sources.begin());
  return absl::OkStatus();
}

// The stored series, and an empty one for each selected metric that has none.
std::vector<SeriesId> WithEmptySeries(std::vector<SeriesId> ids, MetricSet selected) {
  for (const SeriesId& id : ids) selected.Remove(id.metric);
  for (const Metric metric : selected.Values()) ids.push_back({metric});
  std::sort(ids.begin(), ids.end());
  return ids;
}

absl::Status AddStatistics(const MetricSet& selected, const Scenes& scenes,
                           SessionDatabase& database, TableStore& tables, v1::Report& report) {
  const auto stored = database.SeriesIds();
  absl::Status status = stored.status();
  const std::vector<SeriesId> ids =
      WithEmptySeries(stored.value_or(std::vector<SeriesId>()), selected);
  const size_t scene_count =
      std::min(scenes.all().size(), kMostSceneFigures / std::max<size_t>(ids.size(), 1));
  std::vector<Stretch> stretches;
  for (size_t scene = 0; scene < scene_count; ++scene)
    std::ranges::copy(scenes.StretchesOf(scene, scene), std::back_inserter(stretches));
  const StretchIndex index(std::move(stretches));

  RangeReader reader(database, tables);
  std::vector<std::vector<Statistics>> by_scene(scene_count);
  for (const SeriesId& id : ids) {
    const bool is_memory = id.metric->unit == "bytes" && id.metric->scope == Scope::kProcess;
    StatisticsBuilder whole(id.metric->kind,
                            OptionsFor(id.metric, report, Extent::kSession, {.slope = is_memory}));
    RangeStatistics parts = reader.Begin(id.metric, id.metric->algorithm_version, index,
                                         OptionsFor(id.metric, report, Extent::kPart, {}));
    const auto chunks = database.Chunks(id);
    const auto add = [&](std::span<const Sample> samples) {
      whole.Add(samples);
      if (scene_count == 0) return;
      for (const Sample& sample : samples) parts.Add(sample);
    };
    status.Update(chunks.ok() ? database.Cursor(*chunks).ForEachSpan(add) : chunks.status());
    const Statistics statistics = whole.Finish();
    *report.add_metrics() = ToMessage(id, statistics);
    for (size_t scene = 0; scene < scene_count; ++scene)
      by_scene[scene].push_back(parts.Finish(scene));
    if (id.metric == metrics::kFrameTime && report.has_frames())
      status.Update(AddFrameStatistics(database, statistics, *report.mutable_frames()));
  }

  RowFields fields(InfoOf(tables::kSceneFigures), *v1::MetricSummary::descriptor());
  for (size_t scene = 0; scene < scene_count; ++scene) {
    for (size_t series = 0; series < ids.size(); ++series) {
      const std::span<Cell> cells = fields.CellsOf(ToMessage(ids[series], by_scene[scene][series]));
      cells.front() = scenes.all()[scene].name;
      tables.Add(tables::kSceneFigures.id, {scenes.all()[scene].spans.front().from, cells});
    }
  }
  status.Update(reader.status());
  return status;
}

void AddEnding(const host::Ended& ended, v1::Report& report) {
  // With no ending, the daemon died first. A release that stored none has only finished runs.
  const bool finished_anyway =
      report.plan().policy_version() == 1 ||
      (!report.around_command() && !report.awaits_command() && !report.has_planned_duration_s());
  report.set_ending(static_cast<v1::Ending>(
      ended.ending.value_or(finished_anyway ? Ending::kFinished : Ending::kCutShort)));
  report.set_ending_detail(ended.ending || finished_anyway ? ValidUtf8(ended.detail)
                                                           : "the daemon's death");
}

}  // namespace

absl::Status CompleteReport(const Pipeline& pipeline, SessionDatabase& database, TableStore& tables,
                            v1::Report& report) {
  report.set_status(pipeline.partial_reasons().empty() ? v1::SESSION_STATUS_COMPLETE
                                                       : v1::SESSION_STATUS_PARTIAL);
  for (const std::string& reason : pipeline.partial_reasons())
    report.add_partial_reasons(ValidUtf8(reason));
  report.set_duration_s(ToSeconds(*pipeline.context().end));
  AddEnding(pipeline.ended(), report);
  *report.mutable_ledger() = ToMessage(pipeline.ledger());
  report.clear_sources();
  for (const SourceId source : pipeline.sources().Values())
    *report.add_sources() = ToMessage(pipeline, source);
  Fill(pipeline.Describe(), report);

  const absl::StatusOr<Scenes> read = Scenes::Read(tables, *pipeline.context().end);
  const Scenes scenes = read.value_or(Scenes());
  absl::Status status = read.status();
  report.set_measured_s(ToSeconds(scenes.measured()));
  // The catalogue and the gate need these two lists, so the manifest holds them.
  status.Update(AddList(tables, tables::kExits, report));
  status.Update(AddList(tables, tables::kChecks, report));
  for (v1::Exit& exit : *report.mutable_exits())
    exit.set_scene(std::string(scenes.NameAt(AtSecond(exit.time_s()))));
  status.Update(DescribeExits(database, report));
  status.Update(AddSceneGrowth(database, scenes, report));
  status.Update(AddStatistics(pipeline.context().selected, scenes, database, tables, report));
  return status;
}

}  // namespace perfowl
