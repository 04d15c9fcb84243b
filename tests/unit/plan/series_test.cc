#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "core/base/error.h"
#include "core/features/frames/frames.h"
#include "core/series/buckets.h"
#include "core/series/live_window.h"
#include "core/series/statistics.h"
#include "core/session/ending.h"
#include "core/session/lease_table.h"
#include "core/session/reopen_budget.h"
#include "tests/unit/support/catch.h"

namespace perfowl {
namespace {

SessionTime At(double seconds) { return SessionTime(FromSeconds(seconds)); }

}  // namespace

TEST_CASE("Statistics of 1 to 200 in any order") {
  std::vector<Sample> samples;
  for (int value = 1; value <= 200; ++value) samples.push_back({.value = 1.0 * value});
  std::ranges::shuffle(samples, std::mt19937(3));
  StatisticsBuilder builder(MetricKind::kLevel);
  builder.Add(samples);
  const Distribution values = builder.Finish().values.value();
  CHECK(values.mean == 100.5);
  CHECK(values.median == 100.5);
  CHECK(values.p95 == 190);
  CHECK(values.p99 == 198);
  CHECK(values.total == 20100);
  CHECK(values.top_percent_mean == 199.5);
  CHECK(values.deviation == Approx(57.734305));
}

TEST_CASE("The percentiles of a long series are those of a sort, whatever its shape") {
  constexpr size_t kCount = 120'000;
  // Frame times are tallied, and other values listed. The longest period never repeats.
  const MetricKind kind = GENERATE(MetricKind::kLevel, MetricKind::kPerFrame);
  const size_t period = GENERATE(1, 2, 3, 160, 120'000);
  const bool shuffled = GENERATE(false, true);
  std::vector<double> series(kCount);
  for (size_t i = 0; i < kCount; ++i) series[i] = static_cast<double>((i + 7) % period);
  if (shuffled) std::ranges::shuffle(series, std::mt19937(5));
  StatisticsBuilder builder(kind, {.percentile = 99.9});
  for (const double value : series) builder.Add({.value = value});
  const Statistics statistics = builder.Finish();
  const Distribution& values = statistics.values.value();

  std::ranges::sort(series);
  CHECK(values.min == series.front());
  CHECK(values.max == series.back());
  CHECK(values.median == (series[59'999] + series[60'000]) / 2);
  CHECK(values.p95 == series[113'999]);
  CHECK(values.p99 == series[118'799]);
  CHECK(statistics.percentile == series[119'879]);
  // Those of a discrete uniform distribution.
  const auto width = static_cast<double>(period);
  CHECK(values.mean == (width - 1) / 2);
  CHECK(std::abs(values.deviation - std::sqrt((width * width - 1) / 12)) < 1e-6);
  CHECK(values.top_percent_mean == std::accumulate(series.end() - 1200, series.end(), 0.0) / 1200);
}

TEST_CASE("Coverage leaves out warm-up, a still screen and, around a command, the app's absence") {
  const bool around_command = GENERATE(false, true);
  StatisticsBuilder builder(MetricKind::kLevel, {.around_command = around_command});
  CHECK_FALSE(builder.Finish().coverage.has_value());
  for (const Quality quality : {Quality::kWarmup, Quality::kNoNewFrame, Quality::kProcessGone,
                                Quality::kSourceGap, Quality::kValid, Quality::kCandidate}) {
    builder.Add(Sample{.quality = quality});
  }
  const Statistics statistics = builder.Finish();
  CHECK(statistics.count == 2);
  CHECK(statistics.candidate);
  CHECK(statistics.coverage == (around_command ? 2.0 / 3 : 2.0 / 4));
}

TEST_CASE("A ratio's mean is weighted by its time, and a lost second outweighs a frame") {
  StatisticsBuilder ratio(MetricKind::kRatio);
  ratio.Add({.value = 200, .span_s = 0.25});
  ratio.Add({.value = 0, .span_s = 1});
  CHECK(ratio.Finish().values->mean == 40);
  CHECK(ratio.Finish().values->total == 50);

  StatisticsBuilder frames(MetricKind::kPerFrame);
  for (int i = 0; i < 64; ++i) frames.Add({.value = 15.625, .span_s = 0.015625});
  frames.Add(Sample::Missing({}, Quality::kSourceGap));
  CHECK(frames.Finish().coverage == 0.5);
}

TEST_CASE("Any percentile is of nearest rank") {
  for (const auto& [percent, value] :
       {std::pair(0.0, 1), {1, 2}, {5, 10}, {90, 180}, {99.9, 200}, {100, 200}}) {
    StatisticsBuilder builder(MetricKind::kLevel, {.percentile = percent});
    for (int number = 200; number > 0; --number) builder.Add({.value = 1.0 * number});
    CHECK(builder.Finish().percentile == value);
  }
}

TEST_CASE("A slope is SciPy's, and spikes do not move it") {
  // scipy.stats.theilslopes(values, minutes, 0.95) gives 12.75, from 9 to 16. Our interval
  // rounds outwards, so it may be one rank wider.
  std::vector<std::pair<double, double>> points;
  for (const double value : {100, 103, 101, 108, 106, 400, 111, 115, 113, 120, 118, 125})
    points.emplace_back(10.0 * points.size(), value);
  const Slope slope = SlopeOf(points).value();
  CHECK(slope.per_minute == Approx(12.75));
  CHECK((slope.low <= 9 && slope.low > 7.5));
  CHECK((slope.high >= 16 && slope.high < 18.5));
  CHECK_FALSE(SlopeOf(std::span(points).first(2)));
}

TEST_CASE("A slope's interval holds the truth in 95 of 100 noisy series, short or long") {
  const int seconds = GENERATE(10, 30, 600);
  std::mt19937 random(seconds);
  int held = 0;
  for (int round = 0; round < 400; ++round) {
    std::vector<std::pair<double, double>> points(seconds);
    for (int second = 0; second < seconds; ++second) {
      points[second] = {second, 7.0 * second / 60 + static_cast<double>(random() % 1000) / 100 +
                                    (random() % 20 == 0 ? 500 : 0)};
    }
    const Slope slope = SlopeOf(points).value();
    held += slope.low <= 7 && slope.high >= 7 ? 1 : 0;
  }
  CHECK(held >= 370);  // 380 are expected, with a deviation of 4.4.
}

TEST_CASE("Buckets keep a one-sample spike and a one-sample gap") {
  std::vector<Sample> samples;
  samples.reserve(6000);
  for (int i = 0; i < 6000; ++i) samples.push_back({At(i / 100.0), i == 1234 ? 250.0 : 16});
  samples[4321] = Sample::Missing(samples[4321].time, Quality::kSourceGap);
  const std::vector<Bucket> buckets = Reduce(samples, At(0), At(60), 10);
  CHECK(buckets.size() == 11);
  CHECK(std::ranges::is_sorted(buckets, {}, &Bucket::time));
  CHECK(std::ranges::max(buckets, {}, &Bucket::max).max == 250);
  CHECK(std::ranges::find(buckets, Quality::kSourceGap, &Bucket::quality)->time == At(43.21));
}

TEST_CASE("The live window holds 60 s, and a late sample takes its stand-in's place") {
  const SeriesId id{metrics::kForegroundFps};
  LiveWindow window;
  for (int second = 1; second <= 100; ++second) window.Add(0, id, {At(second), 60});
  window.AddProvisional(0, id, Sample::Missing(At(101), Quality::kStaleSource));
  window.AddProvisional(0, id, Sample::Missing(At(102), Quality::kStaleSource));
  window.Add(0, id, {At(101), 58});
  window.Add(0, id, {At(99.5), 1});
  window.Advance(At(102.5));
  const std::vector<Sample> samples = window.Snapshot().at(0).samples;
  REQUIRE(samples.size() == 61);
  CHECK(samples.front().time == At(43));
  CHECK(samples[57].value == 1);
  CHECK(samples[59].value == 58);
  CHECK(samples[60].quality == Quality::kStaleSource);
}

TEST_CASE("A lease names its holder, and ends after five idle minutes unless it is recording") {
  LeaseTable leases;
  leases.Join("a", {"phone"});
  leases.Join("b", {"phone"});
  leases.Join("c", {"other"});
  REQUIRE(leases.Acquire("a", "ci@build-4", 0s).ok());
  CHECK(CauseOf(leases.Acquire("b", "me", 60s).status()) ==
        "Phone phone is leased to ci@build-4, which may keep it idle for at most 240 s more.");
  CHECK(leases.Acquire("c", "me", 60s).ok());
  leases.BeginSession("a", "session", 1h);
  CHECK(leases.Renew("a", 30min).ok());
  CHECK(ReasonOf(leases.Renew("c", 30min).status()) == "no-lease");
  leases.EndSession("a", 31min);
  CHECK_FALSE(leases.empty(35min));
  CHECK(leases.Acquire("b", "me", 36min).ok());
}

TEST_CASE("A client that waits for one phone holds up nobody who wants another") {
  LeaseTable leases;
  leases.Join("holder", {"a"});
  REQUIRE(leases.Acquire("holder", "", 0s).ok());
  leases.Join("first", {"a"});
  leases.Join("any", {"a", "b"});
  leases.Join("third", {"b"});
  CHECK(leases.PlaceOf("any") == 2);
  CHECK(leases.PlaceOf("third") == 2);
  CHECK(ReasonOf(leases.Acquire("third", "", 1s).status()) == "device-leased");
  leases.Release("holder");
  CHECK(leases.Acquire("any", "", 1s)->udid == "b");
  CHECK(leases.Acquire("first", "", 1s)->udid == "a");
}

TEST_CASE("A run is cut short only if its duration or its command had not ended") {
  using enum StopCause::Kind;
  const RunTerms timed{.duration = 10s};
  const RunTerms command{.around_command = true, .awaits_command = true};
  CHECK(EndingOf({}, {kClient}).ending == Ending::kFinished);
  CHECK(EndingOf(timed, {kTimeUp}).ending == Ending::kFinished);
  CHECK(EndingOf(timed, {kClient, "SIGINT"}).ending == Ending::kCutShort);
  CHECK(EndingOf(timed, {kFault, "the loss of the phone"}).detail == "the loss of the phone");
  CHECK(EndingOf(command, {kClient, "", 0}).ending == Ending::kFinished);
  CHECK(EndingOf(command, {kClient, "", 65}).ending == Ending::kCommandFailed);
  CHECK(EndingOf(command, {kClient, "another client"}).ending == Ending::kCutShort);
  CHECK(EndingOf(command, {kTimeUp}).ending == Ending::kCutShort);
}

TEST_CASE("A source is reopened at most three times a minute") {
  ReopenBudget budget;
  CHECK(budget.Take(At(10)) == At(10.5));
  CHECK(budget.Take(At(11)) == At(15));
  CHECK(budget.Take(At(16)) == At(31));
  CHECK(budget.Take(At(32)) == At(70.5));
  CHECK(budget.Take(At(71)) == At(75));
  CHECK(budget.Take(At(200)) == At(200.5));
}

}  // namespace perfowl
