#include <algorithm>

#include "core/features/frames/frames.h"
#include "core/features/frames/recent_frames.h"

namespace perfowl {

// Each frame metric's value for a part of a second, from the frames or delays that began in it.
namespace {

using Items = std::span<const Sample>;

Sample With(Sample second, double value) {
  second.value = value;
  return second;
}

Sample NoFrame(const Sample& second) { return Sample::Missing(second.time, Quality::kNoNewFrame); }

double Sum(Items items) {
  double sum = 0;
  for (const Sample& item : items) sum += item.value;
  return sum;
}

Sample Count(const Sample& second, TimeRange, Items items) {
  return With(second, static_cast<double>(items.size()));
}

Sample Total(const Sample& second, TimeRange, Items items) { return With(second, Sum(items)); }

Sample Longest(const Sample& second, TimeRange, Items items) {
  return With(second, items.empty() ? 0 : std::ranges::max(items, {}, &Sample::value).value);
}

Sample CountBig(const Sample& second, TimeRange, Items items) {
  const auto is_big = [](const Sample& jank) { return jank.value > ToMilliseconds(kLeastBigJank); };
  return With(second, static_cast<double>(std::ranges::count_if(items, is_big)));
}

// The delays' time over the animation's, times `kScale`. The rest of the second's animation is
// taken to be spread evenly, as far as it fits between the delays, of which one may have begun in
// an earlier second.
template <int kScale>
Sample Ratio(const Sample& second, TimeRange part, Items items) {
  const TimeRange whole{floor<std::chrono::seconds>(second.time - 1ns), second.time};
  if (part == whole) return second;
  double delayed_s = 0;
  double room_s = ToSeconds(part.length());
  for (const Sample& delay : items) {
    if (delay.time >= part.from) delayed_s += delay.value / 1000;
    const SessionTime end = std::min(part.to, delay.time + FromSeconds(delay.value / 1000));
    room_s -= std::max(0.0, ToSeconds(end - std::max(part.from, delay.time)));
  }
  const double smooth_s = std::max(0.0, second.span_s * (1 - second.value / kScale)) *
                          ToSeconds(part.length()) / ToSeconds(whole.length());
  Sample cut = second;
  cut.span_s = std::max(static_cast<float>(delayed_s + std::clamp(room_s, 0.0, smooth_s)), 1e-9F);
  return With(cut, kScale * delayed_s / cut.span_s);
}

Sample Fps(const Sample& second, TimeRange part, Items frames) {
  if (frames.empty()) return second.value == 0 ? second : NoFrame(second);
  // A part's edges cut two frames, so it is timed by its frames unless some of it was idle.
  const auto count = static_cast<double>(frames.size());
  const double framed_s = Sum(frames) / 1000;
  const double length_s = ToSeconds(part.length());
  return With(second, count / (framed_s + 2 * framed_s / count >= length_s ? framed_s : length_s));
}

template <double (*kFigure)(const Distribution&)>
Sample OfRecent(const Sample& second, TimeRange, Items frames) {
  const std::optional<Distribution> recent = DistributionOfRecent(frames);
  return recent ? With(second, kFigure(*recent)) : NoFrame(second);
}

double P95(const Distribution& frames) { return frames.p95; }
double Jitter(const Distribution& frames) { return frames.deviation; }
double LowFps(const Distribution& frames) { return 1000 / frames.top_percent_mean; }

}  // namespace

namespace recounts {

const Recount kFps{.frames = &metrics::kFrameTime, .of = Fps};
const Recount kP95{.frames = &metrics::kFrameTime, .reach = kRecent, .of = OfRecent<P95>};
const Recount kJitter{.frames = &metrics::kFrameTime, .reach = kRecent, .of = OfRecent<Jitter>};
const Recount kLowFps{.frames = &metrics::kFrameTime, .reach = kRecent, .of = OfRecent<LowFps>};
const Recount kJanks{.table = &tables::kJanks, .of = Count};
const Recount kBigJanks{.table = &tables::kJanks, .of = CountBig};
const Recount kStutter{.table = &tables::kJanks, .reach = kRecent, .of = Ratio<100>};
const Recount kHitches{.table = &tables::kHitches, .of = Count};
const Recount kHitchTime{.table = &tables::kHitches, .of = Total};
const Recount kHitchRatio{.table = &tables::kHitches, .reach = kRecent, .of = Ratio<1000>};
const Recount kLongestHitch{.table = &tables::kHitches, .of = Longest};
const Recount kCommitStalls{.table = &tables::kCommitStalls, .of = Total};

}  // namespace recounts

}  // namespace perfowl
