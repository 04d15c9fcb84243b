#include "core/series/statistics.h"

namespace perfowl {

bool IsLoss(Quality quality) {
  using enum Quality;
  return quality == kStaleSource || quality == kSourceGap || quality == kOutOfOrder ||
         quality == kUnsupportedSchema || quality == kSourceFailed || quality == kResourceLimited ||
         quality == kNotReported || quality == kUnfinished;
}

void StatisticsBuilder::AddTo(Sums& sums, const Sample& sample, double share, bool counted) {
  const double expected = share * (kind_ == MetricKind::kPerFrame ? sample.span_s : 1);
  if (!sample.measured()) {
    counts_.missing[static_cast<size_t>(sample.quality)] += counted ? 1 : 0;
    const bool app_absent =
        sample.quality == Quality::kProcessGone || sample.quality == Quality::kNotForeground;
    const bool excused = sample.quality == Quality::kWarmup ||
                         sample.quality == Quality::kNoNewFrame ||
                         (options_.around_command && app_absent);
    if (!excused) sums.unmet += expected;
    counts_.lost |= expected > 0 && IsLoss(sample.quality);
    return;
  }

  const double amount = kind_ == MetricKind::kCount || kind_ == MetricKind::kRatio ? 1 : share;
  if (share >= 1) {
    values_.Add(sample.value);
  } else {
    values_.AddPart(sample.value, share, sample.value * amount);
  }
  if (options_.slope) points_.emplace_back(ToSeconds(sample.time), sample.value);
  sums.by_span += sample.value * sample.span_s * amount;
  if (kind_ == MetricKind::kReciprocal) sums.reciprocals += 1 / sample.value;
  sums.measured_span += sample.span_s * amount;
  sums.met += expected;
  counts_.count += counted ? 1 : 0;
  counts_.candidate |= sample.quality == Quality::kCandidate;
}

void StatisticsBuilder::Add(const Sample& sample, double share, bool counted) {
  AddTo(sums_, sample, share, counted);
}

[[gnu::flatten]] void StatisticsBuilder::Add(std::span<const Sample> samples) {
  Sums sums = sums_;  // A copy can stay in registers.
  for (const Sample& sample : samples) AddTo(sums, sample, 1, /*counted=*/true);
  sums_ = sums;
}

Statistics StatisticsBuilder::Finish() {
  Statistics result = counts_;
  if (sums_.met + sums_.unmet > 0) result.coverage = sums_.met / (sums_.met + sums_.unmet);
  if (values_.empty() || result.count < options_.least_count) return result;

  Distribution& values = result.values.emplace(values_.Distribute());
  if (options_.percentile) result.percentile = values_.Percentile(*options_.percentile);
  if (kind_ == MetricKind::kRate || kind_ == MetricKind::kRatio) values.total = sums_.by_span;
  if (kind_ == MetricKind::kRatio && sums_.measured_span > 0)
    values.mean = sums_.by_span / sums_.measured_span;
  if (kind_ == MetricKind::kReciprocal)
    values.mean = static_cast<double>(result.count) / sums_.reciprocals;
  result.slope = SlopeOf(points_);
  return result;
}

}  // namespace perfowl
