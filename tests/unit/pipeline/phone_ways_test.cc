// What sysmontap leaves out, sends late or sends slowly, and the checks on what it sends.

#include "tests/unit/pipeline/sysmon_rig.h"
#include "tests/unit/support/catch.h"

namespace perfowl {
namespace {

Object::Entries RowOf(double cpu) {
  return {{"Processes", Object::Dictionary({{kPid, Object::Array({kPid, cpu, 1000, 0})}})}};
}

const Object::Entries kOthersOnly{
    {"Processes", Object::Dictionary({{1, Object::Array({1, 0, 0, 0})}})}};

TEST_CASE("An app that is left out while it idles has zeros, and its memory stays") {
  SysmonRig rig;
  rig.Process({kPid, nullptr, 5000, 100});
  rig.Process({kPid, 240, 5000, 200});
  rig.Process({kPid, 240, 5000, 300});
  rig.Process({kPid, 0, 5000, 300});
  for (int second = 0; second < 8; ++second) rig.Row(kOthersOnly);
  rig.pipeline.Finish();
  const Statistics cpu = rig.StatisticsOf(metrics::kProcessCpu);
  CHECK(cpu.values->mean == Approx(480.0 / 11));
  CHECK(cpu.coverage == 1);
  CHECK(rig.StatisticsOf(metrics::kFootprint).count == 12);
  CHECK(rig.StatisticsOf(metrics::kFootprint).values->min == 5000);
  CHECK(rig["ios.process.context_switches"] == "warmup 100 100 0 0 0 0 0 0 0 0 0");
}

TEST_CASE("Nothing is carried forward for a row that always changes, a dead app or a new epoch") {
  SECTION("procAge was asked for") {
    SysmonRig rig({"pid", "physFootprint", "procAge"});
    rig.Process({kPid, 5000, 1});
    rig.Row(kOthersOnly);
    rig.Process({kPid, 5000, 3});
    CHECK(rig["ios.process.memory.footprint"] == "5000 not-reported 5000");
  }
  SysmonRig rig;
  rig.Process({kPid, nullptr, 5000, 0});
  Object::Entries dead = kOthersOnly;
  dead.emplace_back("DeadProcesses", Object::Array({kPid}));
  SECTION("it died") {
    rig.Row(dead);
    rig.Host(host::TargetChanged{});
    rig.Row(kOthersOnly);
    CHECK(rig["ios.process.memory.footprint"] == "5000 process-gone process-gone");
  }
  SECTION("the phone failed to sample it") {
    rig.Row(dead);
    rig.Process({kPid, 1, 6000, 0});
    CHECK(rig["ios.process.memory.footprint"] == "5000 not-reported 6000");
  }
  SECTION("messages were dropped") {
    rig.Host(host::MessagesDropped{sources::kSysmontap});
    rig.Row(kOthersOnly);
    CHECK(rig["ios.process.memory.footprint"] == "5000 not-reported");
  }
}

TEST_CASE("A first table that crosses a relaunch has lost nothing, but a second one has") {
  SysmonRig rig({"pid", "physFootprint", "coalitionID", "procAge"});
  rig.Row(kOthersOnly);
  rig.Host(host::TargetChanged{{kPid + 1, true}});
  rig.Row(kOthersOnly);
  SECTION("the next has the app") {
    rig.Process({kPid + 1, 5000, 7, 1}, kPid + 1);
    CHECK(rig["ios.process.memory.footprint"] == "warmup warmup 5000");
    CHECK_FALSE(rig.StatisticsOf(metrics::kFootprint).lost);
    CHECK_FALSE(rig.StatisticsOf(metrics::kHelpersFootprint).lost);
  }
  SECTION("the next lacks it too") {
    rig.Row(kOthersOnly);
    CHECK(rig["ios.process.memory.footprint"] == "warmup warmup not-reported");
    CHECK(rig.StatisticsOf(metrics::kHelpersFootprint).lost);
  }
}

TEST_CASE("A phone that keeps a slower pace has lost nothing, and its pace is stated") {
  const Duration period = GENERATE(as<Duration>(), 1100ms, 2s, 3500ms, 5s);
  CAPTURE(ToSeconds(period));
  SysmonRig rig;
  for (int row = 0; row < 8; ++row) rig.Row(RowOf(10), period);
  rig.Wait(period - 100ms);
  rig.pipeline.Finish();
  CHECK(rig.pipeline.partial_reasons().empty());
  CHECK(rig.StatisticsOf(metrics::kFootprint).count == 8);
  CHECK(rig.StatisticsOf(metrics::kFootprint).coverage == 1);
  CHECK(rig.account().pace.period() == (period < 2s ? 1s : period));
}

TEST_CASE("Samples that come four at a time are all there, each at its own second") {
  const Duration tail = GENERATE(as<Duration>(), 0s, 3900ms);
  SysmonRig rig;
  for (int batch = 0; batch < 4; ++batch) {
    rig.Wait(4s);
    for (int age = 3; age >= 0; --age) rig.Deliver(RowOf(batch * 4 + 4 - age), rig.now - age * 1s);
  }
  rig.Wait(tail);
  rig.pipeline.Finish();
  CHECK(rig["ios.process.cpu"] == "warmup 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16");
  CHECK(rig.pipeline.partial_reasons().empty());
  CHECK(rig.account().pace.period() == 1s);
  CHECK(OutcomeOf(rig.rows, "sysmontap-clock") == "agrees");
}

TEST_CASE("A silence is a gap from the last sample, at any pace, whether or not it ends") {
  const Duration period = GENERATE(as<Duration>(), 1s, 3500ms);
  const bool ends = GENERATE(false, true);
  SysmonRig rig;
  for (int row = 0; row < 5; ++row) rig.Row(RowOf(10), period);
  rig.Wait(5 * period);
  if (ends) rig.Row(RowOf(10), 0s);
  rig.pipeline.Finish();
  CHECK(rig.Events() ==
        std::vector{absl::StrFormat("gap sysmontap: the phone stopped sending its samples %g+%g",
                                    ToSeconds(5 * period), ToSeconds(5 * period))});
  CHECK(rig.pipeline.partial_reasons().size() == 1);
  CHECK(rig.StatisticsOf(metrics::kFootprint).lost);
  CHECK(rig.StatisticsOf(metrics::kFootprint).coverage < 0.65);
}

TEST_CASE("cpuUsage is held against the CPU time, and only a gross error trips that") {
  const auto outcome = [](double usage, std::optional<double> percent_by_time) {
    SysmonRig rig({"pid", "cpuUsage", "cpuTotalUser", "cpuTotalSystem"});
    for (int second = 0; second < 4; ++second) {
      const double total_ns = 7e9 + percent_by_time.value_or(0) * 1e7 * second;
      rig.Process(
          {kPid, usage, percent_by_time ? Object(total_ns * 0.75) : Object(nullptr), total_ns / 4});
    }
    rig.pipeline.Finish();
    return OutcomeOf(rig.rows, "cpu-time");
  };
  CHECK(outcome(60, 60) == "agrees");
  CHECK(outcome(60, 48) == "agrees");
  CHECK(outcome(3, 0.2) == "agrees");
  CHECK(outcome(160, 44) == "disagrees");
  CHECK(outcome(60, 60 * 3.0 / 125) == "disagrees");  // Totals in ticks, read as nanoseconds.
  CHECK(outcome(0, 30) == "disagrees");
  CHECK(outcome(60, std::nullopt) == "not-checked");
}

TEST_CASE("Rows that are stamped far from the phone's clock spoil the budgets on their metrics") {
  const int skew_ms = GENERATE(-40'000, -500, 0, 500, 5000);
  SysmonRig rig;
  rig.ticks_at_start += skew_ms * static_cast<int64_t>(kTicksPerMs);
  for (int row = 0; row < 4; ++row) rig.Row(RowOf(10));
  rig.pipeline.Finish();
  CHECK(OutcomeOf(rig.rows, "sysmontap-clock") ==
        (std::abs(skew_ms) <= 500 ? "agrees" : "disagrees"));
  CHECK(rig.rows["checks"].back().texts["metrics"].find("ios.process.memory.footprint") !=
        std::string::npos);
}

TEST_CASE("Messages that are not understood are kept as a bounded set of shapes, with no value") {
  SysmonRig rig;
  for (int kind = 0; kind < 500; ++kind) {
    const std::string key = {'n', static_cast<char>('a' + kind % 26),
                             static_cast<char>('a' + kind / 26)};
    rig.Emit(kDtxBody, wire::EncodeObject(Object::Dictionary({{key, "Zoë's diary"},
                                                              {"number", 8675309},
                                                              {"/var/mobile/diary.txt", 1},
                                                              {"org.example.diary", 1},
                                                              {8675309, 1}})));
  }
  const Tally::Map& shapes = rig.account().unknown_shapes.counts();
  CHECK(shapes.size() <= Tally::kMostNames + 1);
  CHECK(shapes.size() > 50);
  uint64_t counted = 0;
  for (const auto& [shape, count] : shapes) {
    counted += count;
    CHECK(shape.find("diary") == std::string::npos);
    CHECK(shape.find("8675309") == std::string::npos);
  }
  CHECK(counted == 500);
}

}  // namespace
}  // namespace perfowl
