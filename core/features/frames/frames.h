#pragma once

#include "core/features/graphics/graphics.h"
#include "core/plan/metric.h"
#include "core/plan/shared_sources.h"
#include "core/series/ranges.h"

namespace perfowl {

// The display and hitch metrics, from the activity trace or else from CoreProfile.

namespace tables {

inline constexpr Column kDelayColumns[] = {{"duration_ms", ColumnType::kReal, Privacy::kPublic}};
inline constexpr Column kHitchColumns[] = {kDelayColumns[0],
                                           {"kind", ColumnType::kText, Privacy::kPublic},
                                           {"lead_ms", ColumnType::kReal, Privacy::kPublic}};
inline constexpr TableSpec kHitches{.id = "hitches",
                                    .about = "Frames that appeared late",
                                    .time_column = "start_s",
                                    .columns = kHitchColumns,
                                    .in_report = true};
inline constexpr TableSpec kJanks{.id = "janks",
                                  .about = "Frame times that are Janks, by PerfDog's rule",
                                  .time_column = "start_s",
                                  .columns = kDelayColumns};
inline constexpr TableSpec kCommitStalls{
    .id = "commit_stalls",
    .about = "Where the app's commits missed their steady cadence",
    .time_column = "start_s",
    .columns = kDelayColumns};

}  // namespace tables

namespace recounts {
extern const Recount kFps, kP95, kJitter, kLowFps, kJanks, kBigJanks, kStutter;
extern const Recount kHitches, kHitchTime, kHitchRatio, kLongestHitch, kCommitStalls;
}  // namespace recounts

Capability DisplayCapability(Band band);
Capability HitchCapability(Band band);
Capability CommitStallCapability(Band band);

namespace metrics {

// clang-format off
// The graphics source tells a still screen from a trace that has lost its frames.
inline constexpr MetricRow kOfAnyFrames{
    .group = "display", .scope = Scope::kForegroundDevice,
    .needs = {.any_of = {sources::kActivityTrace, sources::kCoreProfile},
              .all_of = {sources::kGraphics}},
    .kind = MetricKind::kAverage,
    .missing_when = "the app is not in front; the screen is still; frames are late or lost; an "
                    "epoch has just begun",
    .algorithm_version = 2, .capability = DisplayCapability};
inline constexpr MetricRow kOfSignposts =
    kOfAnyFrames.With(&MetricRow::needs, Needs{.any_of = {sources::kActivityTrace}}).MissingWhen(
        "the app is not in front; the screen is still; frames are late, lost or from CoreProfile");
inline constexpr MetricRow kOfHitches =
    kOfSignposts.In("hitch").As(MetricKind::kCount).With(&MetricRow::capability, HitchCapability);

inline constexpr MetricRow kForegroundFps = kOfAnyFrames.CutBy(recounts::kFps).Named(
    "ios.foreground.fps", "FPS", "fps",
    "frames in one whole second of device time").HigherIsBetter();
inline constexpr MetricRow kFrameTime = kOfAnyFrames.As(MetricKind::kPerFrame).Named(
    "ios.frame.time", "Frame time", "ms",
    "a frame's presentation less the previous one's; above 12 refresh periods, only for a "
    "freeze").With(&MetricRow::rate, "1 a frame");
inline constexpr MetricRow kFrameTimeP95 = kOfSignposts.CutBy(recounts::kP95).Named(
    "ios.frame.time.p95", "Frame time P95", "ms", "nearest rank of the last 120 frame times");
inline constexpr MetricRow kFrameJitter = kOfSignposts.CutBy(recounts::kJitter).Named(
    "ios.frame.jitter", "Frame jitter", "ms", "standard deviation of the last 120 frame times");
inline constexpr MetricRow kRefreshRate = kOfSignposts.Version(1).HigherIsBetter().Named(
    "ios.display.refresh_rate", "Refresh rate", "Hz",
    "1 / the refresh interval that the second's last frame states");
inline constexpr MetricRow kLowFps = kOfAnyFrames.CutBy(recounts::kLowFps).Named(
    "ios.foreground.fps.low", "1% low FPS", "fps",
    "1000 / the mean of the slowest 1% of the last 120 frame times").HigherIsBetter();
inline constexpr MetricRow kJank = kOfAnyFrames.As(MetricKind::kCount).Named(
    "ios.frame.jank", "Jank", "count",
    "frame times over twice the mean of the previous three and over 83.3 ms, and freezes")
    .CutBy(recounts::kJanks);
inline constexpr MetricRow kBigJank = kOfAnyFrames.As(MetricKind::kCount).Named(
    "ios.frame.big_jank", "BigJank", "count",
    "those Janks that are over 125 ms").CutBy(recounts::kBigJanks);
inline constexpr MetricRow kStutter = kOfAnyFrames.As(MetricKind::kRatio).Version(3).Named(
    "ios.frame.stutter", "Stutter", "%",
    "the time of Janks / the time of all frames").CutBy(recounts::kStutter);
inline constexpr MetricRow kBrokeOff = kOfAnyFrames.As(MetricKind::kLevel).Version(1).Named(
    "ios.frame.broke_off", "Animation broke off", "ms",
    "the time from an animation's last frame to the end of the session, or of the app's last "
    "time in front, if no frame followed; else 0")
    .With(&MetricRow::rate, "once")
    .MissingWhen("the app was never in front; the last frames are late or lost");

inline constexpr MetricRow kHitchCount = kOfHitches.CutBy(recounts::kHitches).Named(
    "ios.hitch.count", "Hitches", "count",
    "frames that outlived their acceptable latency by 0.9 refresh periods or more; on iOS 15,"
    " late commits and display stalls");
inline constexpr MetricRow kHitchTime = kOfHitches.CutBy(recounts::kHitchTime).Named(
    "ios.hitch.time", "Hitch time", "ms", "the length of the hitches that began in the second");
inline constexpr MetricRow kHitchRatio = kOfHitches.CutBy(recounts::kHitchRatio).Version(3).Named(
    "ios.hitch.ratio", "Hitch ratio", "ms/s",
    "hitch time / seconds of animation, which is the sum of the judged intervals")
    .As(MetricKind::kRatio);
inline constexpr MetricRow kHitchLongest = kOfHitches.CutBy(recounts::kLongestHitch).Named(
    "ios.hitch.longest", "Longest hitch", "ms",
    "the longest hitch that began in the second; 0 if there was none");
inline constexpr MetricRow kCommitStall = kOfHitches.CutBy(recounts::kCommitStalls).Named(
    "ios.process.commit_stall", "Commit stalls", "ms",
    "the time by which the app's commits missed their steady cadence; always candidate")
    .With(&MetricRow::scope, Scope::kProcess)
    .With(&MetricRow::capability, CommitStallCapability)
    .MissingWhen("the app is not in front or commits nothing; iOS 15, where this rule finds the "
                 "hitches");
// clang-format on

}  // namespace metrics
// Those that depend on telling a freeze from a still screen.
inline std::vector<Metric> MetricsOfFreezes() {
  using namespace metrics;
  return {kForegroundFps, kFrameTime, kFrameTimeP95, kFrameJitter,
          kLowFps,        kJank,      kBigJank,      kStutter};
}

}  // namespace perfowl
