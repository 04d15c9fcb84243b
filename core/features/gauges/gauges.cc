#include "core/features/gauges/gauges.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/pipeline/archived_record.h"
#include "core/pipeline/counter_rate.h"

namespace perfowl {
namespace {

using wire::Value;
using Field = std::pair<Metric, std::string_view>;

// Finds the target's readings in each reply, and never another process's.
class GaugeDeriver : public Deriver {
 public:
  GaugeDeriver(const CaptureContext& context, DeriverSink& sink, SourceId source)
      : Deriver(context, sink), source_(source) {}

  void OnRecord(const RawRecord& record) final {
    ReadArchivedRecord(record, sink(), [&](const Value& reply) {
      SettleOmission();
      const int32_t pid = context().target.latest().pid;
      if (std::exchange(pid_, pid) != pid) OnNewEpoch(source_);
      const SessionTime time = TimeOf(record.received);
      const Value readings = pid == 0 ? Value() : reply[pid];
      if (readings.is_dictionary()) {
        patience_ = 0;
        return Read(readings, time, std::exchange(last_reading_, time));
      }
      const bool understood = readings.absent() && (reply.is_dictionary() || reply.is_null());
      const Quality why = understood ? WhyAbsent(reply) : Quality::kUnsupportedSchema;
      // The network gauge took a sample at this call too, which its next reply holds.
      if (why == Quality::kWarmup && source_ == sources::kAppNetwork)
        last_reading_ = record.received;
      if (why == Quality::kNotReported) {
        omitted_ = time;
      } else {
        AllMissing(time, why);
      }
      return understood;
    });
  }

  void Finish() final { SettleOmission(); }

  void OnNewEpoch(SourceId) override {
    patience_ = kFirstEmptyReplies;
    last_reading_.reset();
  }

 protected:
  // The time that a reply is about.
  virtual SessionTime TimeOf(SessionTime received) { return received; }

  // `last` is the time of this process's previous readings. False if these hold nothing known.
  virtual bool Read(const Value& readings, SessionTime time, std::optional<SessionTime> last) = 0;

  Sample Reading(const Value& readings, std::string_view key, SessionTime time) const {
    const std::optional<double> value = readings[key].AsDouble();
    if (!value) return Sample::Missing(time, Quality::kUnsupportedSchema);
    sink().Observe(source_, key);
    return *value < 0 ? Sample::Missing(time, Quality::kSourceSentinel) : Sample{time, *value};
  }

 private:
  // A gauge has nothing to say of a process until it has watched it for a moment.
  static constexpr int kFirstEmptyReplies = 3;

  Quality WhyAbsent(const Value& reply) {
    if (pid_ == 0) return Quality::kProcessGone;
    if (reply.size() > 0 || patience_ == 0) return Quality::kNotReported;
    --patience_;
    return Quality::kWarmup;
  }

  // A reply can lack the app before the news of its exit has come, so its reason waits for the
  // next.
  void SettleOmission() {
    const bool lives = context().target.latest().pid == pid_;
    if (const auto time = std::exchange(omitted_, std::nullopt))
      AllMissing(*time, lives ? Quality::kNotReported : Quality::kProcessGone);
  }

  void AllMissing(SessionTime time, Quality reason) const {
    for (const Metric metric : MetricsOfSource(source_).Values()) {
      sink().Add(metric, Sample::Missing(time, reason));
    }
  }

  const SourceId source_;
  int32_t pid_ = 0;
  int patience_ = kFirstEmptyReplies;
  std::optional<SessionTime> last_reading_;
  std::optional<SessionTime> omitted_;
};

// The phone's own `energy.cost` and `energy.overhead` are 10 too low, so the parts are summed.
class EnergyDeriver final : public GaugeDeriver {
 public:
  EnergyDeriver(const CaptureContext& context, DeriverSink& sink)
      : GaugeDeriver(context, sink, sources::kEnergy) {}

  void Describe(Findings& findings, SessionTime) const override {
    findings.Set("thermal_state_at_start", first_state_);
  }

 private:
  static constexpr std::array<Field, 5> kCosts{{
      {metrics::kEnergyCpu, "energy.cpu.cost"},
      {metrics::kEnergyGpu, "energy.gpu.cost"},
      {metrics::kEnergyNetwork, "energy.networking.cost"},
      {metrics::kEnergyLocation, "energy.location.cost"},
      {metrics::kEnergyDisplay, "energy.display.cost"},
  }};
  static constexpr std::array<std::string_view, 5> kOverheads{
      "energy.cpu.overhead", "energy.gpu.overhead", "energy.location.overhead",
      "energy.display.overhead", "energy.appstate.overhead"};

  // A sum of the parts that are measured. With none, it is missing for their reason.
  static void Include(const Sample& part, Sample& sum) {
    if (part.measured()) sum = {part.time, sum.value + part.value};
    if (!sum.measured() && part.quality == Quality::kSourceSentinel) sum.quality = part.quality;
  }

  bool Read(const Value& readings, SessionTime time, std::optional<SessionTime> last) override {
    // A first reply can hold the network's cost alone.
    const auto add = [&](Metric metric, Sample sample) {
      if (!last) sample.quality = Quality::kWarmup;
      if (last && *last < time) sample.span_s = static_cast<float>(ToSeconds(time - *last));
      sink().Add(metric, sample);
    };
    Sample total = Sample::Missing(time, Quality::kUnsupportedSchema);
    Sample overhead = total;
    for (const auto& [metric, key] : kCosts) {
      const Sample cost = Reading(readings, key, time);
      add(metric, cost);
      Include(cost, total);
    }
    for (const std::string_view key : kOverheads) Include(Reading(readings, key, time), overhead);
    Include(Reading(readings, "energy.networkning.overhead", time),
            overhead);  // The phone's spelling.
    add(metrics::kEnergy, total);
    add(metrics::kEnergyOverhead, overhead);

    Sample state = ThermalState(readings, time);
    if (state.measured() && !first_state_) first_state_ = static_cast<int>(state.value);
    if (!last && state.quality == Quality::kUnsupportedSchema) state.quality = Quality::kWarmup;
    sink().Add(metrics::kThermalState, state);
    return total.quality != Quality::kUnsupportedSchema;
  }

  Sample ThermalState(const Value& readings, SessionTime time) const {
    if (readings["energy.inducedthermalstate.cost"].AsDouble() >= 0) {
      sink().Observe(sources::kEnergy, "a thermal state is being induced");
    }
    Sample state = Reading(readings, "energy.thermalstate.cost", time);
    if (!state.measured()) return state;
    const bool is_level = std::ranges::count(std::array{0.0, 1.0, 2.0, 3.0}, state.value) > 0;
    // That 0 to 3 are nominal, fair, serious and critical has not been seen on a hot phone.
    state.quality = is_level ? Quality::kCandidate : Quality::kSourceSentinel;
    return state;
  }

  std::optional<int> first_state_;
};

class AppNetworkDeriver final : public GaugeDeriver {
 public:
  AppNetworkDeriver(const CaptureContext& context, DeriverSink& sink)
      : GaugeDeriver(context, sink, sources::kAppNetwork) {}

  void OnNewEpoch(SourceId source) override {
    GaugeDeriver::OnNewEpoch(source);
    rates_ = {};
    last_reply_.reset();
  }

 private:
  static constexpr std::array<Field, 2> kTotals{{
      {metrics::kProcessNetworkReceived, "net.rx.bytes"},
      {metrics::kProcessNetworkSent, "net.tx.bytes"},
  }};
  // Readings are dated by the phone's calendar clock, which can be set.
  static constexpr Duration kClockJump = 5s;

  // A reply holds the sample that was taken at the previous call, so the first is the last
  // client's.
  SessionTime TimeOf(SessionTime received) override {
    return std::exchange(last_reply_, received).value_or(std::max(received - 1s, SessionTime()));
  }

  bool Read(const Value& readings, SessionTime time, std::optional<SessionTime> last) override {
    if (!last) {
      for (const auto& [metric, key] : kTotals)
        sink().Add(metric, Sample::Missing(time, Quality::kWarmup));
      return true;
    }
    const Value date = readings["time"];
    const std::optional<double> seconds = date.AsDate() ? date.AsDate() : date.AsDouble();
    const Duration device_time = FromSeconds(seconds.value_or(0));
    const bool repeated = seconds && last_ && device_time == last_->first;
    if (seconds && !repeated) FollowClock(device_time, time);
    for (size_t i = 0; i < kTotals.size(); ++i) {
      Sample sample = Reading(readings, kTotals[i].second, time);
      if (!seconds || repeated) {
        sample.quality = repeated ? Quality::kStaleSource : Quality::kUnsupportedSchema;
      }
      if (sample.measured()) sample = rates_[i].Next(time, device_time, sample.value);
      sink().Add(kTotals[i].first, sample);
    }
    return seconds.has_value();
  }

  void FollowClock(Duration device_time, SessionTime time) {
    if (last_ &&
        std::chrono::abs(device_time - last_->first - (time - last_->second)) > kClockJump) {
      rates_ = {};
    }
    last_ = {device_time, time};
  }

  std::optional<SessionTime> last_reply_;
  std::array<CounterRate, kTotals.size()> rates_;
  std::optional<std::pair<Duration, SessionTime>> last_;  // A reading's date and its arrival.
};

}  // namespace

Feature EnergyFeature() {
  using namespace metrics;
  return {.metrics = {kEnergy, kEnergyCpu, kEnergyGpu, kEnergyNetwork, kEnergyLocation,
                      kEnergyDisplay, kEnergyOverhead, kThermalState},
          .sources = {{sources::kEnergy, "energy", Due::kWhileRunning}},
          .deriver = MakeDeriver<EnergyDeriver>};
}

Feature AppNetworkFeature() {
  return {.metrics = {metrics::kProcessNetworkReceived, metrics::kProcessNetworkSent},
          .sources = {{sources::kAppNetwork, "app-network", Due::kWhileRunning}},
          .deriver = MakeDeriver<AppNetworkDeriver>};
}

}  // namespace perfowl
