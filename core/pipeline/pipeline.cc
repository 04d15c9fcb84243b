// The pipeline's records and samples. Its host events are in pipeline_events.cc.

#include "core/pipeline/pipeline.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "core/base/text.h"

namespace perfowl {
namespace {

// Keys come from the phone.
constexpr size_t kMostKeys = 256;
constexpr size_t kLongestKey = 128;

SourceId FirstOwner(Metric metric) { return RowOf(metric).needs.any_of.Values().front(); }

}  // namespace

Pipeline::Pipeline(const CapturePlan& plan, Band band, PipelineOutput& output)
    : output_(output), ledger_(plan, band), sources_(plan.SourcesFor(ledger_.selected())) {
  context_.plan = plan;
  context_.band = band;
  context_.selected = ledger_.selected();
  for (const DeriverRow& row : DeriverTable()) {
    const SourceSet served = row.sources & sources_;
    if (served.empty()) continue;
    Deriver* deriver = derivers_.emplace_back(row.make(context_, *this)).get();
    for (const SourceId source : served.Values()) {
      SlotOf(source).deriver = deriver;
      SlotOf(source).due = row.due;
    }
  }
  for (const Metric metric : context_.selected.Values()) {
    if (!RowOf(metric).keyed) IndexOf(metric, {});
  }
}

void Pipeline::OnRecord(const RawRecord& record) {
  Advance(record.received);
  SourceSlot& slot = SlotOf(record.source);
  slot.account.bytes_written += record.payload.size();
  if (slot.deriver != nullptr) slot.deriver->OnRecord(record);
}

void Pipeline::Finish() {
  if (!context_.end) OnHostEvent(context_.now, host::Ended{});
  for (const auto& deriver : derivers_) deriver->Finish();
  for (size_t index = 0; index < series_.size(); ++index) {
    std::optional<Silence>& silence = series_[index].silence;
    if (!silence) continue;
    const Metric metric = series_[index].id.metric;
    silence->Advance(*context_.end, [&](SessionTime time) { return WhySilent(metric, time); });
    EmitSilences(index, silence->Settle(SessionTime::max()));
  }
  std::ranges::stable_sort(events_, {}, &TimelineEvent::time);
}

const SourceAccount& Pipeline::AccountOf(SourceId source) const {
  return slots_[static_cast<size_t>(source)].account;
}

Findings Pipeline::Describe() const {
  Findings findings;
  for (const auto& deriver : derivers_) deriver->Describe(findings);
  return findings;
}

std::optional<size_t> Pipeline::IndexOf(Metric metric, std::string_view key) {
  auto& keys = index_[static_cast<size_t>(metric)];
  if (const auto found = keys.find(key); found != keys.end()) return found->second;
  if (keys.size() >= kMostKeys || key.size() > kLongestKey) {
    ReportLoss(FirstOwner(metric), "too many or too long keys, so some series were left out");
    return std::nullopt;
  }
  keys.emplace(key, series_.size());
  SeriesSlot& series = series_.emplace_back(SeriesSlot{.id = {metric, ValidUtf8(key)}});
  if (SlotOf(FirstOwner(metric)).due != Due::kNever) series.silence.emplace(context_.now);
  return series_.size() - 1;
}

bool Pipeline::InSession(SessionTime time) const {
  return time >= SessionTime() && (!context_.end || time <= *context_.end);
}

void Pipeline::Add(Metric metric, const Sample& sample, std::string_view key) {
  if (!context_.selected.Has(metric) || !InSession(sample.time)) return;
  const std::optional<size_t> index = IndexOf(metric, key);
  if (!index) return;
  SeriesSlot& series = series_[*index];
  if (series.silence) {
    EmitSilences(*index, series.silence->OnSample(sample.time, [&](SessionTime time) {
      return WhySilent(metric, time);
    }));
    SlotOf(FirstOwner(metric)).last_sample = context_.now;
  }
  Sample checked = sample;
  if (!std::isfinite(checked.value)) checked.quality = Quality::kSourceSentinel;
  if (!checked.measured()) checked.value = 0;
  output_.OnSample(*index, series.id, checked);
}

void Pipeline::AddProvisional(Metric metric, const Sample& sample) {
  if (!context_.selected.Has(metric) || !InSession(sample.time)) return;
  if (const auto index = IndexOf(metric, {})) {
    output_.OnProvisional(*index, series_[*index].id, sample);
  }
}

void Pipeline::EmitSilences(size_t index, const std::vector<Sample>& samples) {
  for (const Sample& sample : samples) output_.OnSample(index, series_[index].id, sample);
}

Quality Pipeline::WhySilent(Metric metric, SessionTime time) const {
  const SourceId source = FirstOwner(metric);
  const SourceSlot& slot = slots_[static_cast<size_t>(source)];
  const SourceStatus& status = ledger_.StatusOf(source);
  if (status.resource_limited) return Quality::kResourceLimited;
  if (status.state == SourceState::kMissing) return Quality::kUnsupportedSchema;
  const bool in_gap =
      gap_ || std::ranges::any_of(gaps_, [&](const auto& gap) {
        return time + Silence::kPeriod >= gap.first && time <= gap.second + Silence::kPeriod;
      });
  if (in_gap) return Quality::kSourceGap;
  if (status.state == SourceState::kFailed) return Quality::kSourceFailed;

  const Scope scope = RowOf(metric).scope;
  const Target target = context_.target.At(time);
  if (target.pid == 0 && (scope == Scope::kProcess || slot.due == Due::kWhileRunning)) {
    return Quality::kProcessGone;
  }
  if (!target.foreground && scope == Scope::kForegroundDevice) return Quality::kNotForeground;
  return Quality::kStaleSource;
}

void Pipeline::AddEvent(TimelineEvent event) {
  if (!InSession(event.time)) return;
  if (IsOfAFrame(event.kind) && ++frame_events_[event.kind] > kMostFrameEvents) return;
  output_.OnEvent(events_.emplace_back(std::move(event)));
}

void Pipeline::SetCondition(const MetricSet& metrics, const MetricStatus& condition) {
  for (const Metric metric : ledger_.SetCondition(metrics, condition)) {
    output_.OnMetricChanged(metric);
  }
}

void Pipeline::CountUnknown(SourceId source, std::string_view shape) {
  SlotOf(source).account.unknown_shapes.Add(shape);
}

void Pipeline::Observe(SourceId source, std::string_view what, uint64_t count) {
  SlotOf(source).account.observed.Add(what, count);
}

void Pipeline::ReportLoss(SourceId source, std::string_view reason) {
  MarkPartial(absl::StrFormat("%s: %s", NameOf(source), reason));
}

void Pipeline::MarkPartial(std::string reason) {
  constexpr size_t kMostReasons = 64;
  if (partial_reasons_.size() < kMostReasons && std::ranges::count(partial_reasons_, reason) == 0) {
    partial_reasons_.push_back(std::move(reason));
  }
}

void Pipeline::Demand(SourceId source, bool wanted) { output_.OnDemand(source, wanted); }

void Pipeline::SetCompositorFps(double fps) {
  context_.compositor_fps = fps;
  compositor_fps_time_ = context_.now;
  // The source may be open for this alone, with none of its own metrics selected.
  SlotOf(SourceId::kGraphics).last_sample = context_.now;
}

}  // namespace perfowl
