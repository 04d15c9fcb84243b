#include "services/store/report_builder.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/base/error.h"
#include "core/base/text.h"
#include "services/messages/plan_messages.h"
#include "services/messages/result_messages.h"
#include "services/store/session_database.h"

namespace perfowl {
namespace {

// Scene names times series. It keeps a report to about 10 MB, however many markers there are.
constexpr size_t kMostSceneSummaries = 100'000;
constexpr uint64_t kSufficientIntervals = 5;

// Statistics of the samples in stretches of time. Several stretches may belong to one group.
class GroupedStatistics {
 public:
  struct Stretch {
    SessionTime from;
    SessionTime to;  // Exclusive.
    size_t group = 0;
  };

  // `stretches` is in order, and outlives this object.
  GroupedStatistics(std::span<const Stretch> stretches, size_t groups,
                    const StatisticsBuilder& empty)
      : stretches_(stretches), groups_(groups, empty) {}

  // In order of time.
  void Add(const Sample& sample) {
    while (!stretches_.empty() && sample.time >= stretches_.front().to) {
      stretches_ = stretches_.subspan(1);
    }
    if (stretches_.empty() || sample.time < stretches_.front().from) return;
    if (const size_t group = stretches_.front().group; group < groups_.size()) {
      groups_[group].Add(sample);
    }
  }

  size_t size() const { return groups_.size(); }
  Statistics Finish(size_t group) { return groups_[group].Finish(); }

 private:
  std::span<const Stretch> stretches_;
  std::vector<StatisticsBuilder> groups_;
};
using Stretches = std::vector<GroupedStatistics::Stretch>;

void AddTimeline(const Pipeline& pipeline, v1::Report& report) {
  for (const TimelineEvent& event : pipeline.events()) {
    if (event.kind != EventKind::kHitch) {
      *report.add_events() = ToMessage(event);
      continue;
    }
    v1::Hitch& hitch = *report.add_hitches();
    hitch.set_start_s(ToSeconds(event.time));
    hitch.set_duration_ms(ToMilliseconds(event.duration));
    hitch.set_kind(event.text);
  }
}

// Returns the scenes' stretches, grouped by name.
Stretches AddScenes(const Pipeline& pipeline, v1::Report& report) {
  Stretches stretches;
  std::map<std::string, size_t> groups;
  for (const TimelineEvent& event : pipeline.events()) {
    if (event.kind != EventKind::kMarker) continue;
    const auto [named, is_new] = groups.emplace(ValidUtf8(event.text), groups.size());
    if (is_new) report.add_scenes()->set_name(named->first);
    if (!stretches.empty()) stretches.back().to = event.time;
    stretches.push_back({event.time, SessionTime::max(), named->second});
  }
  for (const auto& [from, to, group] : stretches) {
    v1::SceneSummary& scene = *report.mutable_scenes(static_cast<int>(group));
    v1::Scene& span = *scene.add_spans();
    span.set_name(scene.name());
    span.set_start_s(ToSeconds(from));
    span.set_end_s(ToSeconds(std::min(to, *pipeline.context().end)));
  }
  return stretches;
}

Stretches StretchesOf(std::span<const FrameSegment> segments) {
  Stretches stretches;
  for (const FrameSegment& segment : segments) {
    stretches.push_back({segment.start, segment.end + 1ns, stretches.size()});
  }
  std::ranges::stable_sort(stretches, {}, &GroupedStatistics::Stretch::from);
  return stretches;
}

v1::FrameStatistics FrameStatisticsOf(const Statistics& intervals, SourceId source) {
  v1::FrameStatistics message;
  message.set_intervals(intervals.count);
  message.set_insufficient(intervals.count < kSufficientIntervals);
  if (!intervals.values) return message;
  const Distribution& values = *intervals.values;
  message.set_mean_ms(values.mean);
  if (values.top_percent_mean > 0) message.set_low_1_percent_fps(1000 / values.top_percent_mean);
  if (source == SourceId::kActivityTrace) {
    message.set_p95_ms(values.p95);
    message.set_jitter_ms(values.deviation);
  }
  return message;
}

void AddFrameStatistics(std::span<const FrameSegment> segments, const Statistics& whole,
                        GroupedStatistics& by_segment, v1::Frames& frames) {
  std::set<SourceId> sources;
  for (size_t i = 0; i < segments.size(); ++i) {
    const Statistics statistics = segments.size() == 1 ? whole : by_segment.Finish(i);
    if (statistics.count > 0) sources.insert(segments[i].source);
    *frames.mutable_segments(static_cast<int>(i))->mutable_statistics() =
        FrameStatisticsOf(statistics, segments[i].source);
  }
  if (sources.size() > 1) return;
  *frames.mutable_statistics() =
      FrameStatisticsOf(whole, sources.empty() ? SourceId::kActivityTrace : *sources.begin());
}

// The stored series, and an empty one for each selected metric that has none.
std::vector<SeriesId> WithEmptySeries(std::vector<SeriesId> ids, MetricSet selected) {
  for (const SeriesId& id : ids) selected.Remove(id.metric);
  for (const Metric metric : selected.Values()) ids.push_back({metric});
  std::sort(ids.begin(), ids.end());
  return ids;
}

absl::Status AddStatistics(const Pipeline& pipeline, std::span<const FrameSegment> segments,
                           SessionDatabase& database, v1::Report& report) {
  const Stretches scenes = AddScenes(pipeline, report);
  const Stretches frame_stretches = StretchesOf(segments);
  const auto stored = database.SeriesIds();
  absl::Status status = stored.status();
  const std::vector<SeriesId> ids =
      WithEmptySeries(stored.value_or(std::vector<SeriesId>()), pipeline.context().selected);

  for (const SeriesId& id : ids) {
    const bool is_frames = id.metric == Metric::kFrameTime && report.has_frames();
    StatisticsBuilder whole(RowOf(id.metric).kind, report.around_command());
    GroupedStatistics by_scene(
        scenes, std::min<size_t>(report.scenes_size(), kMostSceneSummaries / ids.size()), whole);
    // A lone segment holds every frame, so they need not be sorted twice.
    GroupedStatistics by_segment(frame_stretches,
                                 is_frames && segments.size() > 1 ? segments.size() : 0, whole);
    const auto chunks = database.Chunks(id);
    size_t samples = 0;
    for (const ChunkRef& chunk : chunks.value_or(std::vector<ChunkRef>())) samples += chunk.count;
    whole.Reserve(samples);
    status.Update(!chunks.ok() ? chunks.status()
                               : database.Cursor(*chunks).ForEach([&](const Sample& sample) {
                                   whole.Add(sample);
                                   by_scene.Add(sample);
                                   by_segment.Add(sample);
                                 }));

    const Statistics statistics = whole.Finish();
    *report.add_metrics() = ToMessage(id, statistics);
    for (size_t i = 0; i < by_scene.size(); ++i) {
      *report.mutable_scenes(static_cast<int>(i))->add_metrics() =
          ToMessage(id, by_scene.Finish(i));
    }
    if (is_frames) AddFrameStatistics(segments, statistics, by_segment, *report.mutable_frames());
  }
  return status;
}

}  // namespace

absl::Status CompleteReport(const Pipeline& pipeline, SessionDatabase& database,
                            v1::Report& report) {
  report.set_status(pipeline.partial_reasons().empty() ? v1::SESSION_STATUS_COMPLETE
                                                       : v1::SESSION_STATUS_PARTIAL);
  for (const std::string& reason : pipeline.partial_reasons()) {
    report.add_partial_reasons(ValidUtf8(reason));
  }
  report.set_duration_s(ToSeconds(*pipeline.context().end));
  if (const auto& app = pipeline.reinstalled()) {
    report.mutable_app()->set_version(ValidUtf8(app->version));
    report.mutable_app()->set_build(ValidUtf8(app->build));
  }
  *report.mutable_ledger() = ToMessage(pipeline.ledger());
  report.clear_sources();
  for (const SourceId source : pipeline.sources().Values()) {
    *report.add_sources() = ToMessage(pipeline, source);
  }
  AddTimeline(pipeline, report);

  const Findings findings = pipeline.Describe();
  *report.mutable_gpu_counters() = ToMessage(findings.gpu_counters);
  if (findings.launch) *report.mutable_launch() = ToMessage(*findings.launch);
  if (findings.screenshots) *report.mutable_screenshots() = ToMessage(*findings.screenshots);
  std::span<const FrameSegment> segments;
  if (findings.frames) {
    *report.mutable_frames() = ToMessage(*findings.frames);
    segments = findings.frames->segments;
  }
  return AddStatistics(pipeline, segments, database, report);
}

}  // namespace perfowl
