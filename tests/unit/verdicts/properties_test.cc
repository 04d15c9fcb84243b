// Worse never scores better, and a figure belongs to the time at which it happened.

#include "absl/strings/str_format.h"
#include "core/plan/registry.h"
#include "fixtures/phone/trace/ticks.h"
#include "services/report/series_query.h"
#include "tests/unit/support/ok.h"
#include "tests/unit/support/seeds.h"
#include "tests/unit/verdicts/runs.h"

namespace perfowl::testing {
namespace {

using Loss = RunScript::Loss;

struct Figure {
  const char* metric;
  const char* stat;
  const char* scene = "";
};

Duration Between(sim::Dice& dice, Duration low, Duration high) {
  return FromSeconds(dice.Between(ToSeconds(low), ToSeconds(high)));
}

RunScript AnyPhone(sim::Dice& dice) {
  return {.seed = dice.Next(),
          .ios = std::array{15, 18, 26}[dice.Next() % 3],
          .refresh_hz = dice.Chance(0.3) ? 120 : 60};
}

// A budget for each figure that the run has, which it misses by a little.
std::string JustMissed(const Runs& runs, const std::string& id,
                       const std::vector<Figure>& figures) {
  std::string budgets;
  for (const Figure& figure : figures) {
    const v1::BudgetResult result =
        runs.Check(id, Budget(figure.metric, figure.stat, "max = 0", figure.scene)).results(0);
    if (result.verdict() != v1::VERDICT_FAIL) continue;
    const std::string limit = (*FindMetric(figure.metric))->higher_is_better
                                  ? absl::StrFormat("min = %.9f", result.value() * 1.02)
                                  : absl::StrFormat("max = %.9f", result.value() * 0.98);
    budgets += Budget(figure.metric, figure.stat, limit, figure.scene);
  }
  return budgets;
}

std::vector<std::string> Passed(const v1::CheckSessionsResponse& check) {
  std::vector<std::string> passed;
  for (const v1::BudgetResult& result : check.results()) {
    if (result.verdict() == v1::VERDICT_PASS)
      passed.push_back(result.name() + " " + result.budget().scene() + ": " + result.reason());
  }
  return passed;
}

const std::vector<std::string> kNone;

// Only the next frame shows that some were lost. Without one it is animation that broke off.
Loss WithFramesAfter(Loss loss, const RunScript& script) {
  if (loss.kind == Loss::kTraceSilent || loss.kind == Loss::kTraceDropped)
    loss.to = std::min(loss.to, script.length - 200ms);
  return loss;
}

TEST_CASE("A longer stall passes no budget that a shorter one missed") {
  for (const uint64_t seed : Seeds(40)) {
    sim::Dice dice(seed);
    Runs runs;
    RunScript script = AnyPhone(dice);
    const Duration at = Between(dice, 1200ms, 3s);
    // On iOS 15, a pause in the app's commits of over 2 s is idleness.
    const double longest_ms = script.ios == 15 ? 1900 : 4000;
    script.stalls = {{at, 40 * std::pow(longest_ms / 80, dice.Between(0, 1)),
                      script.ios > 15 && dice.Chance(0.3)}};
    script.markers = {{at - Between(dice, 100ms, 1s), "feed"},
                      {at + Between(dice, 100ms, 2s), "after"}};
    std::vector<Figure> figures;
    for (const char* scene : {"", "feed"}) {
      figures.insert(figures.end(), {{"ios.hitch.longest", "max", scene},
                                     {"ios.hitch.time", "total", scene},
                                     {"ios.hitch.count", "total", scene},
                                     {"ios.hitch.ratio", "mean", scene}});
      // iOS 15 goes on compositing while the app is stuck.
      if (script.ios == 15) continue;
      figures.insert(figures.end(), {{"ios.frame.time", "max", scene},
                                     {"ios.frame.time", "mean", scene},
                                     {"ios.frame.time", "p99.9", scene},
                                     {"ios.frame.jank", "total", scene},
                                     {"ios.frame.big_jank", "total", scene},
                                     {"ios.frame.stutter", "mean", scene},
                                     {"ios.process.commit_stall", "total", scene}});
    }
    if (script.ios > 15) {
      figures.insert(figures.end(), {{"ios.foreground.fps", "mean"},
                                     {"ios.foreground.fps", "min"},
                                     {"ios.foreground.fps.low", "min"},
                                     {"ios.frame.jitter", "max"}});
    }
    const std::string shorter = runs.Play(script);
    const std::string budgets = JustMissed(runs, shorter, figures);
    CAPTURE(seed, script.ios, script.stalls[0].ms, script.stalls[0].on_gpu);
    REQUIRE(runs.Check(shorter, budgets).results_size() >= 8);
    REQUIRE(Passed(runs.Check(shorter, budgets)) == kNone);

    const double longer_ms = script.stalls[0].ms =
        dice.Between(script.stalls[0].ms + 17, longest_ms);
    CAPTURE(longer_ms);
    CHECK(Passed(runs.Check(runs.Play(script), budgets)) == kNone);

    // One that outlasts the session has no frame to be measured by.
    script.stalls[0].ms = 20'000;
    CHECK(runs.Check(runs.Play(script), Budget("ios.frame.broke_off", "max", "max = '4 s'"))
              .verdict() == v1::VERDICT_FAIL);
  }
}

TEST_CASE("Lost data passes no limit on a worst moment or a total that the whole data missed") {
  for (const uint64_t seed : Seeds(60)) {
    sim::Dice dice(seed);
    Runs runs;
    RunScript script = AnyPhone(dice);
    script.length = 13s + dice.Next() % 10 * 100ms;
    script.around_command = dice.Chance(0.5);
    // Some are in the last part of a second, and some follow a lesser one that is not lost.
    const Duration at = dice.Chance(0.2) ? script.length - 500ms : Between(dice, 2s, 12s);
    script.stalls = {{at, dice.Between(100, 400)}};
    if (dice.Chance(0.3)) script.stalls.insert(script.stalls.begin(), {at - 600ms, 40});
    script.spike = floor<std::chrono::seconds>(at);
    script.markers = {{at - Between(dice, 100ms, 2s), "feed"},
                      {at + Between(dice, 100ms, 2s), "after"}};
    const auto kind = static_cast<Loss::Kind>(dice.Next() % Loss::kKinds);
    std::vector<Figure> figures{{"ios.process.disk.read", "total"}};
    // A running total loses nothing with a row, but is then shared among scenes more coarsely.
    if (kind != Loss::kSysmonSilent) figures.push_back({"ios.process.disk.read", "total", "feed"});
    for (const char* scene : {"", "feed"}) {
      figures.insert(figures.end(), {{"ios.hitch.longest", "max", scene},
                                     {"ios.hitch.time", "total", scene},
                                     {"ios.frame.time", "max", scene},
                                     {"ios.frame.jank", "total", scene},
                                     {"ios.frame.stutter", "max", scene},
                                     {"ios.process.memory.footprint", "max", scene}});
    }
    figures.insert(figures.end(),
                   {{"ios.foreground.fps", "min"}, {"ios.foreground.fps.low", "min"}});
    const std::string budgets = JustMissed(runs, runs.Play(script), figures);

    script.loss = WithFramesAfter(
        {kind, at - Between(dice, 0s, 1500ms), at + Between(dice, 100ms, 2s)}, script);
    CAPTURE(seed, script.ios, kind, ToSeconds(at), ToSeconds(script.loss->from),
            ToSeconds(script.loss->to));
    CHECK(Passed(runs.Check(runs.Play(script), budgets)) == kNone);
  }
}

TEST_CASE("Less than four fifths of the data passes nothing") {
  for (const uint64_t seed : Seeds(12)) {
    sim::Dice dice(seed);
    Runs runs;
    RunScript script = AnyPhone(dice);
    const auto kind = static_cast<Loss::Kind>(seed % Loss::kKinds);
    const Duration from = Between(dice, 1s, 4s);
    script.loss = WithFramesAfter({kind, from, from + Between(dice, 3500ms, 7s)}, script);
    const char* metric = kind == Loss::kSysmonSilent ? "ios.process.cpu" : "ios.hitch.ratio";
    CAPTURE(seed, script.ios, kind, ToSeconds(from), ToSeconds(script.loss->to));
    std::string budgets;
    for (const char* stat : {"mean", "median", "p90", "max"})
      budgets += Budget(metric, stat, "max = 1e9");
    CHECK(Passed(runs.Check(runs.Play(script), budgets)) == kNone);

    script.loss.reset();
    CHECK(runs.Check(runs.Play(script), budgets).verdict() == v1::VERDICT_PASS);
  }
}

TEST_CASE("However early the app dies, the run does not pass, and a baseline does not take it") {
  for (const uint64_t seed : Seeds(36)) {
    sim::Dice dice(seed);
    Runs runs;
    RunScript script = AnyPhone(dice);
    script.length = 4s;
    script.around_command = seed % 2 == 0;
    const std::string status = std::array{"(2, 6, 6)", "(1, 7, 9)", "(10, 2343432205, 9)",
                                          "",          "(2, 9, 9)", "(0, 0, 0)"}[seed / 2 % 6];
    const bool is_death = seed / 2 % 6 < 3;
    script.exit = {Between(dice, 1ms, script.length), status};
    CAPTURE(seed, status, ToSeconds(script.exit->at));
    const std::string id = runs.Play(script);
    const v1::Verdict bare = is_death || !script.around_command ? v1::VERDICT_FAIL
                             : status.empty()                   ? v1::VERDICT_INCONCLUSIVE
                                                                : v1::VERDICT_PASS;
    CHECK(runs.Check(id, "").verdict() == bare);

    // The runner may end the app, so only a least time keeps an early end from passing.
    const v1::CheckSessionsResponse timed = runs.Check(
        id, Budget("ios.process.memory.footprint", "max", "max = '1 GB'\nmin_duration = '4.5 s'"));
    CHECK(timed.verdict() == (bare == v1::VERDICT_FAIL ? bare : v1::VERDICT_INCONCLUSIVE));
    CHECK(timed.runs(0).measured_s() == Approx(ToSeconds(script.exit->at) + 0.05).margin(0.051));
    CHECK(timed.runs(0).exits_size() == 1);

    script.exit.reset();
    const std::string healthy = runs.Play(script);
    CHECK(runs.Compare({id}, {healthy}, "").base_runs(0).left_out().empty() ==
          (bare == v1::VERDICT_PASS));
    CHECK((runs.Compare({healthy}, {id}, "").verdict() == v1::VERDICT_FAIL) ==
          (bare == v1::VERDICT_FAIL));
  }
}

uint64_t SamplesIn(const v1::MetricSummary& summary) {
  uint64_t samples = summary.count();
  for (const auto& [reason, count] : summary.missing()) samples += count;
  return samples;
}

RunScript WithMarkersAnywhere(sim::Dice& dice) {
  RunScript script = AnyPhone(dice);
  script.length = 8s + dice.Next() % 10 * 100ms;
  script.markers = {{0s, "a"}};
  for (Duration at = 300ms; (at += Between(dice, 600ms, 2s)) < script.length;) {
    script.stalls.push_back({at, dice.Between(20, 400)});
    // Close to the stall, or on the edge of a second, or with the last one.
    const Duration near = std::array<Duration, 3>{
        at + Between(dice, -50ms, 200ms), round<std::chrono::seconds>(at), 0s}[dice.Next() % 3];
    script.markers.emplace_back(std::clamp(near, script.markers.back().first, script.length),
                                std::string(1, 'a' + dice.Next() % 4));
  }
  if (dice.Chance(0.3))
    script.loss = {static_cast<Loss::Kind>(dice.Next() % Loss::kKinds), 3s,
                   Between(dice, 3200ms, 5s)};
  return script;
}

TEST_CASE("Wherever the markers fall, the scenes' counts and totals add up to the session's") {
  for (const uint64_t seed : Seeds(60)) {
    sim::Dice dice(seed);
    Runs runs;
    const v1::Report report = runs.Report(runs.Play(WithMarkersAnywhere(dice)));
    double measured_s = 0;
    for (const v1::SceneSummary& scene : report.scenes()) measured_s += scene.measured_s();
    CAPTURE(seed);
    CHECK(measured_s == Approx(report.measured_s()));
    for (int series = 0; series < report.metrics_size(); ++series) {
      const v1::MetricSummary& whole = report.metrics(series);
      uint64_t samples = 0;
      double total = 0;
      double greatest = 0;
      for (const v1::SceneSummary& scene : report.scenes()) {
        samples += SamplesIn(scene.metrics(series));
        total += scene.metrics(series).total();
        greatest = std::max(greatest, scene.metrics(series).max());
      }
      CAPTURE(whole.id());
      CHECK(samples == SamplesIn(whole));
      const Metric metric = *FindMetric(whole.id());
      // A part of a second has an FPS and a P95 of its own, and their sum means nothing.
      if (metric->recount != nullptr && metric->kind == MetricKind::kAverage) continue;
      if (whole.id() != "ios.hitch.longest") CHECK(total == Approx(whole.total()).margin(1e-3));
      if (metric->recount == nullptr || whole.id() == "ios.hitch.longest")
        CHECK(greatest == whole.max());
    }
  }
}

TEST_CASE("A stall is its own scene's, with one figure in the report, a selection and a verdict") {
  for (const uint64_t seed : Seeds(20)) {
    sim::Dice dice(seed);
    Runs runs;
    RunScript script = AnyPhone(dice);
    script.length = 5s;
    const Duration at = Between(dice, 1500ms, 3s);
    script.stalls = {{at, 100}};
    script.markers = {{0s, "before"},
                      {at - Between(dice, 30ms, 400ms), "feed"},
                      {at + Between(dice, 100ms, 400ms), "settings"}};
    const std::string id = runs.Play(script);
    const v1::Report report = runs.Report(id);
    CAPTURE(seed, script.ios);
    for (const v1::SceneSummary& scene : report.scenes()) {
      CAPTURE(scene.name());
      const bool stalled = scene.name() == "feed";
      CHECK(runs.Check(id, Budget("ios.hitch.count", "total", "max = 0", scene.name())).verdict() ==
            (stalled ? v1::VERDICT_FAIL : v1::VERDICT_PASS));
      v1::GetSeriesRequest request;
      request.set_from_s(scene.spans(0).start_s());
      request.set_to_s(scene.spans(0).end_s());
      request.set_statistics(true);
      const v1::GetSeriesResponse selection =
          Ok(GetSeries(*Ok(runs.store().OpenSealed(id)), request));
      std::map<std::string, v1::MetricSummary> selected;
      for (const v1::MetricSummary& summary : selection.statistics())
        selected[summary.id()] = summary;
      for (const v1::MetricSummary& summary : scene.metrics()) {
        if (!summary.has_mean()) continue;
        CAPTURE(summary.id());
        CHECK(selected[summary.id()].DebugString() == summary.DebugString());
        // The report has a p95 and no p95.0, which is worked out from the samples.
        const auto judged =
            runs.Check(id, Budget(summary.id(), "mean", "max = 0", scene.name()) +
                               Budget(summary.id(), "p95.0", "max = 0", scene.name()));
        CHECK((judged.results(0).value() == summary.mean() &&
               judged.results(1).value() == summary.p95()));
      }
    }
  }
}

TEST_CASE("A short scene's hitch is not spread over more animation than the scene had") {
  for (const uint64_t seed : Seeds(20)) {
    sim::Dice dice(seed);
    Runs runs;
    RunScript script = AnyPhone(dice);
    const Duration at = Between(dice, 2s, 3s);
    script.stalls = {{at, 150}};
    script.markers = {{at - 100ms, "push"}, {at + 300ms, "after"}};
    const std::string id = runs.Play(script);
    const auto figure = [&](const char* metric, const char* stat) {
      return runs.Check(id, Budget(metric, stat, "max = 0", "push")).results(0).value();
    };
    const double true_ratio = figure("ios.hitch.time", "total") / 0.4;
    CAPTURE(seed, script.ios, true_ratio);
    REQUIRE(true_ratio > 300);
    CHECK(figure("ios.hitch.ratio", "mean") >= 0.99 * true_ratio);
    CHECK(figure("ios.hitch.ratio", "mean") <= 1.15 * true_ratio);
  }
}

TEST_CASE("A leak fails a budget on the slope, and a spike does not") {
  const std::string budget = Budget("ios.process.memory.footprint", "slope", "max = '20 MB/min'");
  Runs runs;
  const auto judge = [&](const RunScript& script) {
    return runs.Check(runs.Play(script), budget).results(0);
  };
  CHECK(judge({.length = 60s, .spike = 58s}).verdict() == v1::VERDICT_PASS);
  const v1::BudgetResult leak = judge({.length = 60s, .spike = 2s, .leak_per_minute = 50e6});
  CHECK(leak.verdict() == v1::VERDICT_FAIL);
  CHECK(leak.value() == Approx(50e6).epsilon(0.1));
  CHECK(judge({.length = 5s}).verdict() == v1::VERDICT_INCONCLUSIVE);
}

}  // namespace
}  // namespace perfowl::testing
