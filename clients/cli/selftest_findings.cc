#include "clients/cli/selftest_findings.h"

#include <cmath>
#include <map>

#include "absl/strings/str_format.h"
#include "core/base/error.h"
#include "proto/json/printer.h"

namespace perfowl::cli {
namespace {

const v1::MetricSummary& MetricOf(const TestRun& run, std::string_view id) {
  for (const v1::MetricSummary& metric : run.probe.metrics()) {
    if (metric.id() == id) return metric;
  }
  return v1::MetricSummary::default_instance();
}

// The metric that shows whether a source gave values, and not only bytes.
const std::map<std::string, std::string> kWitnesses{
    {"sysmontap", "ios.process.cpu"},   {"graphics", "ios.device.gpu.utilization"},
    {"energy", "ios.process.energy"},   {"app-network", "ios.process.network.received"},
    {"battery", "ios.battery.level"},   {"activity-trace", "ios.frame.time"},
    {"core-profile", "ios.frame.time"}, {"launch-trace", "ios.launch.total"},
    {"screenshots", "ios.screenshot"},  {"sampler", "ios.main_thread.cpu"}};

// Whether a cross-check is about a source.
bool Concerns(const v1::CrossCheck& check, const std::string& source) {
  const auto witness = kWitnesses.find(source);
  return witness != kWitnesses.end() &&
         std::count(check.metrics().begin(), check.metrics().end(), witness->second) > 0;
}

SelftestLine LineOf(const v1::SourceAccount& source, const TestRun& run) {
  if (source.state() >= v1::SOURCE_STATE_MISSING)
    return {source.id(), "failed", WordOf(source.state()) + ": " + source.reason()};
  if (source.id() == "crash-reports")
    return {source.id(), "not-checked", "nothing crashes in the test"};
  const auto witness = kWitnesses.find(source.id());
  // Where the activity trace gave no frames, the session's came from the kernel trace.
  const auto& segments = run.probe.frames().segments();
  const bool stood_in = source.id() == "activity-trace" &&
                        std::none_of(segments.begin(), segments.end(), [&](const auto& segment) {
                          return segment.source() == source.id();
                        });
  // These may rightly send nothing that is kept. Any other must give more than its opening.
  const bool is_quiet = source.id() == "app-lines" || source.id() == "images";
  const uint64_t opening = source.id() == "exit-lines" ? 0 : 1;
  const bool has_values = witness != kWitnesses.end()
                              ? MetricOf(run, witness->second).count() > 0 && !stood_in
                              : source.matched() > opening || (is_quiet && source.delivered() > 0);
  if (!has_values)
    return {source.id(), "failed",
            source.delivered() == 0 ? "no data came"
                                    : "data came, and held no value that could be read"};
  SelftestLine line{source.id(), "ok", "data came"};
  for (const v1::CrossCheck& check : run.probe.checks()) {
    if (!Concerns(check, source.id())) continue;
    const bool disagrees = check.outcome() == v1::CHECK_OUTCOME_DISAGREES;
    if (disagrees) line.outcome = "failed";
    absl::StrAppendFormat(&line.text, "; %s %s%s", check.name(), WordOf(check.outcome()),
                          disagrees ? " (" + check.detail() + ")" : "");
  }
  if (source.unknown() > 0)
    absl::StrAppendFormat(&line.text, "; %d messages were not understood", source.unknown());
  return line;
}

SelftestLine StallLine(const SelftestRuns& runs) {
  if (runs.stalls.empty())
    return {"stalls", "not-checked", "the phone would not stop Settings: " + CauseOf(runs.refusal)};
  // Whatever shows that the main thread stood still: its start, and its length.
  const v1::Report& report = runs.stalled.report;
  std::vector<std::pair<double, double>> delays;
  for (const v1::Hitch& hitch : report.hitches())
    delays.emplace_back(hitch.start_s(), hitch.duration_ms());
  for (const v1::Hang& hang : report.hangs())
    delays.emplace_back(hang.start_s(), hang.duration_ms());
  for (const v1::Event& event : report.events()) {
    if (event.kind() == v1::EVENT_KIND_FREEZE || event.kind() == v1::EVENT_KIND_COMMIT_STALL)
      delays.emplace_back(event.time_s(), event.duration_ms());
  }
  size_t found = 0;
  double greatest_error = 0;
  for (const v1::StallResponse& stall : runs.stalls) {
    double error = HUGE_VAL;
    for (const auto& [start_s, duration_ms] : delays) {
      if (std::abs(start_s - stall.start_s()) < 0.4)
        error = std::min(error, std::abs(duration_ms - stall.duration_ms()));
    }
    if (error > std::max(50.0, stall.duration_ms() / 4) + stall.margin_ms()) continue;
    ++found;
    greatest_error = std::max(greatest_error, error);
  }
  SelftestLine line{"stalls", found == runs.stalls.size() ? "ok" : "failed",
                    absl::StrFormat("found %d of %d", found, runs.stalls.size())};
  if (found > 0) absl::StrAppendFormat(&line.text, ", off by at most %.0f ms", greatest_error);
  absl::StrAppendFormat(&line.text, "; the system reported %d as hangs", report.hangs_size());
  if (found < runs.stalls.size()) line.text += ". A stall shows only while the screen moves";
  return line;
}

SelftestLine CostLine(const SelftestRuns& runs) {
  // Without the app's own share, which depends on how the user scrolled.
  const auto others = [](const TestRun& run) -> std::optional<double> {
    const v1::MetricSummary& device = MetricOf(run, "ios.device.cpu");
    const v1::MetricSummary& app = MetricOf(run, "ios.process.cpu.normalized");
    return device.has_median() && app.has_median() ? std::optional(device.median() - app.median())
                                                   : std::nullopt;
  };
  const std::optional<double> usual = others(runs.usual);
  const std::optional<double> light = others(runs.light);
  if (!usual || !light) return {"cost", "not-checked", "the phone's CPU was not measured"};
  return {"cost", "ok",
          absl::StrFormat("all but the app use %.1f%% of the phone's CPU with the default plan, "
                          "and %.1f%% with the lightest: %+.1f points",
                          *usual, *light, *usual - *light)};
}

}  // namespace

std::vector<SelftestLine> LinesOf(const SelftestRuns& runs) {
  std::vector<SelftestLine> lines;
  const auto add = [&](const TestRun& run, std::initializer_list<std::string_view> ids) {
    for (const v1::SourceAccount& source : run.probe.sources()) {
      if (std::ranges::count(ids, source.id()) > 0) lines.push_back(LineOf(source, run));
    }
  };
  for (const v1::SourceAccount& source : runs.usual.probe.sources()) {
    // The kernel's frames have a session of their own.
    if (source.id() != "core-profile") lines.push_back(LineOf(source, runs.usual));
  }
  add(runs.kernel, {"core-profile"});
  add(runs.sampled, {"sampler", "images"});
  lines.push_back(StallLine(runs));
  lines.push_back(CostLine(runs));
  return lines;
}

}  // namespace perfowl::cli
