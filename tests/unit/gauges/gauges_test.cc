// The energy, network, battery, GPU-counter and screenshot derivers, inside the real pipeline.

#include "core/features/gauges/gauges.h"

#include "absl/strings/str_format.h"
#include "core/base/bytes.h"
#include "core/features/battery/battery.h"
#include "core/features/gpu_counters/gpu_counter_filter.h"
#include "core/features/gpu_counters/gpu_counters.h"
#include "core/features/screenshots/screenshots.h"
#include "tests/unit/support/catch.h"
#include "tests/unit/support/source_rig.h"

namespace perfowl {
namespace {

Object Date(double seconds) { return Object::Instance("NSDate", {{"NS.time", seconds}}); }

Object GpuSchema(const char* last_field = "GRC_NOVEL") {
  const auto field = [](const char* name, bool flag) { return Object::Array({name, flag}); };
  const Object fields =
      Object::Array({field("GRC_ENCODER_ID", false), field("GRC_GPU_CYCLES", false),
                     field("_total", false), field("_own", true), field(last_field, false)});
  return Object::Array({0, 1, 4294967998, 3, Object::Dictionary({{1, fields}, {2, "script"}}), 1});
}

struct GpuRow {
  uint64_t ms;
  uint64_t total;
  uint64_t cycles = 10;
};

Object GpuRows(const std::vector<GpuRow>& rows, int ring = 0, int miscount = 0) {
  std::string bytes;
  for (const GpuRow& row : rows) {
    for (const uint64_t word :
         {kStartTicks + row.ms * kTicksPerMs, row.ms, row.cycles, row.total, uint64_t{2}, row.ms}) {
      AppendLe(bytes, word);
    }
  }
  return Object::Array({1, 2, 4294967998, rows.size() + miscount, Object::Data(bytes), ring, 0});
}

struct GpuRig : Rig {
  GpuRig() : Rig(sources::kGpuCounters) {}
  bool Send(const Object& message) {
    return filter->Filter(wire::EncodeObject(message), AppPids::Only(kPid), *this).ok();
  }
  Findings Summary() const { return PartOf(pipeline.Describe(), "gpu_counters"); }
  std::string State() const { return TextOf(Summary(), "state"); }

  const std::unique_ptr<EdgeFilter> filter = MakeGpuCounterFilter({});
};

}  // namespace

TEST_CASE("Energy is the sum of the parts that the phone reports, without its offset of 10") {
  Rig rig(sources::kEnergy);
  rig.Reply({});
  rig.Readings({{"energy.networking.cost", 9000}});  // A first reply has this cost alone.
  // As an iPhone sent it.
  rig.Readings({{"energy.cost", 767.82},
                {"energy.overhead", 490.0},
                {"energy.cpu.cost", 62.15},
                {"energy.gpu.cost", 0},
                {"energy.networking.cost", 501.34},
                {"energy.display.cost", 214.33},
                {"energy.location.cost", 0},
                {"energy.appstate.cost", 8},
                {"energy.networkning.overhead", 500},
                {"energy.cpu.overhead", 0},
                {"energy.thermalstate.cost", 0},
                {"energy.inducedthermalstate.cost", -1}});
  rig.Readings({{"energy.cost", -9.89},
                {"energy.overhead", -10},
                {"energy.cpu.cost", 0.11},
                {"energy.gpu.overhead", 0},
                {"energy.thermalstate.cost", 2}});
  rig.Readings({{"energy.cpu.cost", 1},
                {"energy.display.cost", -1},
                {"energy.cpu.overhead", -10},
                {"energy.thermalstate.cost", -1}});
  rig.Reply({});
  rig.pipeline.Finish();
  CHECK(rig["ios.process.energy"] == "warmup warmup 777.82 0.11 1 not-reported");
  CHECK(rig["ios.process.energy.gpu"] ==
        "warmup warmup 0 unsupported-schema unsupported-schema not-reported");
  CHECK(rig["ios.process.energy.display"] ==
        "warmup warmup 214.33 unsupported-schema source-sentinel not-reported");
  CHECK(rig["ios.process.energy.overhead"] == "warmup warmup 500 0 source-sentinel not-reported");
  CHECK(rig["ios.device.thermal_state"] == "warmup warmup ?0 ?2 source-sentinel not-reported");
  CHECK(rig.account().unknown_shapes.counts().empty());
}

TEST_CASE("An energy reply of another shape is counted") {
  Rig rig(sources::kEnergy);
  rig.Readings({{"power", 5}});
  CHECK(rig.account().unknown_shapes.counts().begin()->first == "type 3: {<int>: {power: int}}");
}

TEST_CASE("A gauge's reply that comes between the app's exit and the news of it is no loss") {
  Rig rig(sources::kEnergy);
  rig.Readings({{"energy.cpu.cost", 1}});
  rig.Readings({{"energy.cpu.cost", 2}});
  rig.Reply({});
  rig.Host(host::TargetChanged{});
  rig.Reply({});
  CHECK(rig["ios.process.energy"] == "warmup 2 process-gone process-gone");
}

TEST_CASE("The app's traffic is a rate on the phone's clock, and never another process's") {
  Rig rig(sources::kAppNetwork);
  const auto totals = [&](double time, int received, int32_t pid = kPid) {
    rig.Readings({{"time", Date(time)}, {"net.rx.bytes", received}, {"net.tx.bytes", 56636}}, pid);
  };
  totals(625390001, 7);  // The first reply is the last client's.
  totals(625390557, 293823);
  totals(625390558.25, 294823);
  rig.Readings({{"time", Date(625390559)}, {"net.tx.bytes", 56636}, {"net.rx.bytes.delta", 7}});
  totals(625390560, 999999, kPid + 1);
  totals(625390561.25, 297823);
  totals(625390561.25, 297823);
  totals(625390563, 10);
  totals(625394164, 20);  // The clock was set an hour on.
  rig.Host(host::TargetChanged{{kPid + 2, true}});
  totals(625394164, 20, kPid + 2);
  totals(625394165, 5000, kPid + 2);
  totals(625394166, 5000, kPid + 2);
  CHECK(rig["ios.process.network.received"] ==
        "warmup warmup 800 unsupported-schema not-reported 1000 stale-source counter-reset warmup "
        "warmup warmup 0");
  CHECK(rig["ios.process.network.sent"] ==
        "warmup warmup 0 0 not-reported 0 stale-source 0 warmup warmup warmup 0");
}

TEST_CASE("Battery power is measured only once the cable is known to be out") {
  Rig rig(sources::kBattery);
  const auto read = [&](const Object& external, int milliamps) {
    rig.now += 1s;
    rig.Emit(kBatteryReading, wire::Archive(Object::Dictionary({{"CurrentCapacity", 100},
                                                                {"Temperature", 3279},
                                                                {"Voltage", 4330},
                                                                {"InstantAmperage", milliamps},
                                                                {"ExternalConnected", external}})));
    return rig.pipeline.ledger().StatusOf(metrics::kBatteryPower).state;
  };
  CHECK(read(true, -71) == MetricState::kNotApplicable);
  CHECK(read(false, 900) == MetricState::kEligible);
  read(false, -71);
  read(false, 0);
  read(false, 65465);
  read(nullptr, -71);
  CHECK(rig["ios.battery.power"] ==
        "external-power stale-source 307.43 0 source-sentinel unsupported-schema");
  CHECK(rig["ios.battery.voltage"] == "external-power 4330 4330 4330 4330 unsupported-schema");
  CHECK(rig["ios.battery.temperature"] == "32.79 32.79 32.79 32.79 32.79 32.79");
  CHECK(rig["ios.battery.level"] == "100 100 100 100 100 100");
}

TEST_CASE("GPU rows become sums per 100 ms, across batches and per ring") {
  GpuRig rig;
  rig.now += 1s;
  rig.Send(GpuRows({{1, 1}}));
  rig.Send(GpuSchema());
  rig.Send(GpuRows({{10, 1000}, {50, 1005}, {90, 1012}, {110, 1020}}));
  rig.Send(GpuSchema());
  rig.Send(GpuRows({{20, 4294967290}, {30, 3}}, 1));
  // A repeat, a row without cycles, and a total that starts again.
  rig.Send(GpuRows({{110, 1020}, {150, 1023}, {160, 1030, 0}, {170, 4}, {210, 9}}));
  rig.Send(GpuRows({{310, 500}}, 0, 1));
  rig.Send(Object::Array({GpuRows({{390, 900}, {420, 901}})}));
  rig.filter->Flush(rig);

  CHECK(rig["_total"] == "warmup 12 11 5 warmup 1");
  CHECK(rig["_own"] == "6 4 2 2 2");
  CHECK(rig["GRC_GPU_CYCLES"] == "30 20 10 10 10");
  CHECK(rig["GRC_ENCODER_ID"] == "90 150 210 390 420");
  CHECK(rig["GRC_NOVEL"] == "?90 ?150 ?210 ?390 ?420");
  CHECK(rig["_total@1.0"] == "warmup 9");
  CHECK(rig.State() == "data-ready");
  CHECK(NumberOf(rig.Summary(), "rows") == 10);
  CHECK(rig.filter->Counts().rejected == 6);
  CHECK(rig.filter->Counts().unknown_shapes.counts().size() == 1);
  CHECK(!rig.Send(GpuSchema("GRC_OTHER")));
}

TEST_CASE("A GPU row from the far future does not hide the rows after it") {
  GpuRig rig;
  rig.now += 1s;
  rig.Send(GpuSchema());
  rig.Send(GpuRows({{10, 1000}, {50, 1005}, {3'600'000, 1006}}));
  rig.Send(GpuRows({{210, 1010}, {250, 1017}, {310, 1020}}));
  rig.filter->Flush(rig);
  CHECK(rig["_total"] == "warmup 5 warmup 7 3");
}

TEST_CASE("Two integers are not a sample, and rows that come late still count") {
  GpuRig rig;
  rig.Send(GpuSchema());
  for (int beat = 0; beat < 1246; ++beat) {
    if (beat == 99) CHECK(rig.State() == "activating");
    rig.now += 100ms;
    rig.Send(Object::Array({3, kStartTicks + beat}));
    rig.Host(host::Tick{});
  }
  CHECK(rig.State() == "schema-ready-no-data");
  CHECK(rig.pipeline.ledger().StatusOf(metrics::kGpuCounter).reason == "schema-ready-no-data");
  CHECK(rig.filter->Counts().unknown_shapes.counts().empty());

  rig.Host(host::Ended{});
  const bool has_rows = GENERATE(false, true);
  std::vector<Object> flushed;
  if (has_rows) flushed.push_back(GpuRows({{10, 1}, {20, 8}, {124'750, 9}}));
  rig.Send(Object::Array(flushed));
  rig.filter->Flush(rig);
  rig.pipeline.Finish();
  CHECK(rig["_total"] == (has_rows ? "warmup 7" : ""));  // The last row is after the end.
  CHECK(rig.State() == (has_rows ? "data-ready" : "schema-ready-no-data"));
  CHECK(rig.pipeline.partial_reasons().empty());
}

TEST_CASE("A GPU source fails with a schema of unknown form, with none, or with its service") {
  GpuRig rig;
  SECTION("the older form") {
    rig.Send(Object::Array({0, 1, 2, 3, Object::Array({Object::Array({"ALU Limiter", 100})})}));
    rig.Send(GpuRows({{10, 1}, {20, 2}}));
    CHECK(rig.account().unknown_shapes.counts().size() == 1);
  }
  SECTION("none") {
    rig.now += 10s;
    rig.Host(host::Tick{});
    rig.pipeline.Finish();
    CHECK(rig.pipeline.partial_reasons().at(0) == "gpu-counters: the GPU sent no schema");
  }
  SECTION("its service") {
    rig.Host(host::SourceChanged{sources::kGpuCounters, {SourceState::kFailed, "refused"}});
  }
  CHECK(rig.State() == "source-failed");
  CHECK(rig.pipeline.ledger().StatusOf(metrics::kGpuCounter).state == MetricState::kFailed);
}

TEST_CASE("Every second's screenshot is accounted for") {
  using enum ScreenshotBeat::Outcome;
  Rig rig(sources::kScreenshots);
  for (ScreenshotBeat beat : std::vector<ScreenshotBeat>{{{}, kNew, 500, 300ms, "heic", "q28"},
                                                         {{}, kSkipped},
                                                         {.outcome = kFailed, .fault = "Cut."},
                                                         {{}, kNew, 200, 100ms, "heic", "q28"},
                                                         {{}, kUnchanged},
                                                         {{}, kNotInFront}}) {
    beat.time = rig.now += 1s;
    beat.EmitTo(rig);
  }
  CHECK(rig["ios.screenshot"] == "1 resource-limited source-failed 1 1 not-foreground");
  const Findings summary = PartOf(rig.pipeline.Describe(), "screenshots");
  for (const auto& [name, count] : std::map<std::string, double>{{"seen", 4},
                                                                 {"saved", 3},
                                                                 {"failed", 1},
                                                                 {"skipped", 1},
                                                                 {"bytes", 700},
                                                                 {"encode_p50_ms", 100},
                                                                 {"encode_p95_ms", 300}}) {
    CAPTURE(name);
    CHECK(NumberOf(summary, name) == count);
  }
  CHECK(TextOf(summary, "format") == "heic");
  CHECK(NumberOf(rig.pipeline.Describe(), "screenshot_time_s") == 5);
}

}  // namespace perfowl
