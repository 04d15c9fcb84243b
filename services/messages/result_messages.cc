#include "services/messages/result_messages.h"

#include "core/base/text.h"

namespace perfowl {

void Fill(const SeriesId& id, std::span<const Bucket> buckets, v1::Series& series) {
  series.set_metric(std::string(RowOf(id.metric).id));
  series.set_key(id.key);
  series.set_unit(std::string(RowOf(id.metric).unit));
  series.mutable_points()->Reserve(static_cast<int>(buckets.size()));
  for (const Bucket& bucket : buckets) {
    v1::Point& point = *series.add_points();
    point.set_time_s(ToSeconds(bucket.time));
    point.set_quality(static_cast<v1::Quality>(bucket.quality));
    point.set_count(bucket.count);
    if (!IsMeasured(bucket.quality)) continue;
    point.set_value(bucket.sum / bucket.count);
    if (bucket.count == 1) continue;
    point.set_min(bucket.min);
    point.set_max(bucket.max);
  }
}

v1::Series ToMessage(const SeriesId& id, std::span<const Bucket> buckets) {
  v1::Series series;
  Fill(id, buckets, series);
  return series;
}

v1::MetricSummary ToMessage(const SeriesId& id, const Statistics& statistics) {
  const MetricRow& row = RowOf(id.metric);
  v1::MetricSummary summary;
  summary.set_id(std::string(row.id));
  summary.set_key(id.key);
  summary.set_unit(std::string(row.unit));
  summary.set_algorithm_version(row.algorithm_version);
  summary.set_count(statistics.count);
  summary.set_candidate(statistics.candidate);
  for (size_t quality = 0; quality < kQualityLimit; ++quality) {
    if (statistics.missing[quality] == 0) continue;
    (*summary.mutable_missing())[std::string(NameOf(static_cast<Quality>(quality)))] =
        statistics.missing[quality];
  }
  if (statistics.coverage) summary.set_coverage(*statistics.coverage);
  if (const auto& values = statistics.values) {
    summary.set_mean(values->mean);
    summary.set_min(values->min);
    summary.set_max(values->max);
    summary.set_median(values->median);
    summary.set_p95(values->p95);
    summary.set_p99(values->p99);
    summary.set_total(values->total);
  }
  return summary;
}

v1::Event ToMessage(const TimelineEvent& event) {
  v1::Event message;
  message.set_time_s(ToSeconds(event.time));
  message.set_kind(static_cast<v1::EventKind>(event.kind));
  message.set_text(ValidUtf8(event.text));
  message.set_duration_ms(ToMilliseconds(event.duration));
  if (event.pid) message.set_pid(*event.pid);
  if (event.signal) message.set_signal(*event.signal);
  return message;
}

v1::SourceAccount ToMessage(SourceId source, const SourceStatus& status) {
  v1::SourceAccount message;
  message.set_id(std::string(NameOf(source)));
  message.set_state(static_cast<v1::SourceState>(status.state));
  message.set_reason(ValidUtf8(status.reason));
  return message;
}

v1::SourceAccount ToMessage(const Pipeline& pipeline, SourceId source) {
  const SourceAccount& account = pipeline.AccountOf(source);
  const SourceCounts& counts = account.counts;
  v1::SourceAccount message = ToMessage(source, pipeline.ledger().StatusOf(source));
  message.set_delivered(counts.delivered);
  message.set_consumed(counts.consumed);
  message.set_dropped(counts.dropped);
  message.set_undrained(counts.undrained);
  message.set_bytes_received(counts.bytes_received);
  message.set_bytes_written(account.bytes_written);
  message.set_matched(counts.filter.matched);
  message.set_rejected(counts.filter.rejected);
  message.set_loss_markers(counts.filter.loss_markers);
  message.set_queue_high_water_bytes(counts.queue_high_water_bytes);
  message.set_reopens(counts.reopens);
  message.set_epochs(account.epochs);
  message.set_late_replies(counts.late_replies);

  Tally shapes = account.unknown_shapes;
  shapes.Add(counts.filter.unknown_shapes);
  for (const auto& [shape, count] : shapes.counts()) {
    message.set_unknown(message.unknown() + count);
    (*message.mutable_unknown_shapes())[shape] = count;
  }
  const Tally::Map& rejected = counts.filter.top_rejected.counts();
  message.mutable_top_rejected()->insert(rejected.begin(), rejected.end());
  const Tally::Map& observed = account.observed.counts();
  message.mutable_observed()->insert(observed.begin(), observed.end());
  return message;
}

v1::Frames ToMessage(const FrameFindings& frames) {
  v1::Frames message;
  message.set_state(frames.state);
  message.set_reason(frames.reason);
  message.mutable_diagnostics()->insert(frames.diagnostics.begin(), frames.diagnostics.end());
  for (const FrameSegment& segment : frames.segments) {
    v1::FrameSegment& entry = *message.add_segments();
    entry.set_source(std::string(NameOf(segment.source)));
    entry.set_generation(segment.generation);
    entry.set_epoch(segment.epoch);
    entry.set_start_s(ToSeconds(segment.start));
    entry.set_end_s(ToSeconds(segment.end));
    entry.set_reason(segment.reason);
    entry.set_clock(segment.clock);
    entry.set_algorithm_version(RowOf(Metric::kFrameTime).algorithm_version);
    entry.mutable_counters()->insert(segment.counters.begin(), segment.counters.end());
  }
  return message;
}

v1::Launch ToMessage(const LaunchFindings& launch) {
  v1::Launch message;
  if (launch.total) message.set_total_ms(ToMilliseconds(*launch.total));
  message.set_quality(static_cast<v1::Quality>(launch.quality));
  if (launch.start) message.set_start_s(ToSeconds(*launch.start));
  if (launch.until_running) message.set_until_running_ms(ToMilliseconds(*launch.until_running));
  if (launch.until_foreground) {
    message.set_until_foreground_ms(ToMilliseconds(*launch.until_foreground));
  }
  message.set_reason(launch.reason);
  for (const LaunchPhase& phase : launch.phases) {
    v1::LaunchPhase& entry = *message.add_phases();
    entry.set_name(phase.name);
    if (phase.duration) entry.set_duration_ms(ToMilliseconds(*phase.duration));
    if (phase.offset) entry.set_offset_ms(ToMilliseconds(*phase.offset));
    entry.set_quality(static_cast<v1::Quality>(phase.quality));
  }
  return message;
}

v1::GpuCounters ToMessage(const GpuCounterFindings& counters) {
  v1::GpuCounters message;
  message.set_state(counters.state);
  message.set_reason(counters.reason);
  message.set_rows(counters.rows);
  return message;
}

v1::ScreenshotSummary ToMessage(const ScreenshotFindings& screenshots) {
  v1::ScreenshotSummary message;
  message.set_format(screenshots.format);
  message.set_settings(screenshots.settings);
  message.set_bytes(screenshots.bytes);
  message.set_seen(screenshots.seen);
  message.set_saved(screenshots.saved);
  message.set_failed(screenshots.failed);
  message.set_skipped(screenshots.skipped);
  message.set_reconnects(screenshots.reconnects);
  if (screenshots.encode_p50) message.set_encode_p50_ms(ToMilliseconds(*screenshots.encode_p50));
  if (screenshots.encode_p95) message.set_encode_p95_ms(ToMilliseconds(*screenshots.encode_p95));
  return message;
}

}  // namespace perfowl
