#include "core/features/sysmon/sysmon.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/features/sysmon/cpu_check.h"
#include "core/features/sysmon/helpers.h"
#include "core/features/sysmon/labels.h"
#include "core/pipeline/archived_record.h"
#include "core/pipeline/counter_rate.h"
#include "core/trace/clock_check.h"
#include "core/trace/stream_clock.h"

namespace perfowl {
namespace {

using wire::Value;

constexpr SourceId kSource = sources::kSysmontap;

enum class Reading { kAsItIs, kTotal, kCpuOfDevice, kPages };

struct Field {
  Metric metric;
  std::string_view attribute;
  Reading reading;
};

constexpr std::array<Field, 11> kProcessFields{{
    {metrics::kProcessCpu, "cpuUsage", Reading::kAsItIs},
    {metrics::kProcessCpuNormalized, "cpuUsage", Reading::kCpuOfDevice},
    {metrics::kFootprint, "physFootprint", Reading::kAsItIs},
    {metrics::kResident, "memResidentSize", Reading::kAsItIs},
    {metrics::kVirtual, "memVirtualSize", Reading::kAsItIs},
    {metrics::kCompressed, "memCompressed", Reading::kAsItIs},
    {metrics::kThreads, "threadCount", Reading::kAsItIs},
    {metrics::kContextSwitches, "ctxSwitch", Reading::kTotal},
    {metrics::kInterruptWakeups, "intWakeups", Reading::kTotal},
    {metrics::kProcessDiskRead, "diskBytesRead", Reading::kTotal},
    {metrics::kProcessDiskWritten, "diskBytesWritten", Reading::kTotal},
}};

constexpr std::array<Field, 5> kSystemFields{{
    {metrics::kFreeMemory, "vmFreeCount", Reading::kPages},
    {metrics::kDeviceDiskRead, "diskBytesRead", Reading::kTotal},
    {metrics::kDeviceDiskWritten, "diskBytesWritten", Reading::kTotal},
    {metrics::kDeviceNetworkReceived, "netBytesIn", Reading::kTotal},
    {metrics::kDeviceNetworkSent, "netBytesOut", Reading::kTotal},
}};

struct RowTime {
  SessionTime time;
  Duration device_time;
  float span_s = 1;

  // For a row that follows one of its own kind from `last`.
  RowTime After(std::optional<Duration>& last) const {
    const Duration since = device_time - last.value_or(device_time);
    last = device_time;
    return {time, device_time, since > 0ns ? static_cast<float>(ToSeconds(since)) : 1};
  }
};

// The attribute that changes in every row. Without it, the phone leaves out a process whose values
// are all as in its last row, and a true omission looks the same.
constexpr std::string_view kAlwaysChanging = "procAge";

class SysmonDeriver final : public Deriver {
 public:
  using Deriver::Deriver;

  void OnRecord(const RawRecord& record) override {
    if (record.kind == kHelperName) return helpers_.ReadName(record.payload);
    if (record.kind == kSysmonConfig) {
      const Value config = wire::ParseArchive(record.payload).value_or(Value());
      process_labels_.SetIfPresent(config["procAttrs"]);
      system_labels_.SetIfPresent(config["sysAttrs"]);
      return;
    }
    ReadArchivedRecord(record, sink(), [&](const Value& message) {
      // Tap messages say that the stream started, flushed, is alive or has stopped.
      if (!message["k"].absent()) return true;
      if (!message.is_array()) return ReadRow(message, record.received);
      bool understood = true;
      for (const Value& row : InOrderOfTime(message)) understood &= ReadRow(row, record.received);
      return understood;
    });
  }

  void OnNewEpoch(SourceId) override {
    clock_.Reset(context().now, context().clocks.absolute.time);
    ForgetTotals();
  }

  void Finish() override {
    SettleDeath(context().target.latest().pid == process_.pid);
    const MetricSet cpu{metrics::kProcessCpu, metrics::kProcessCpuNormalized};
    if (!(context().selected & cpu).empty()) cpu_check_.Report(cpu, sink());
    clock_check_.Report(kSource, MetricsOfSource(kSource), sink());
  }

  void Describe(Findings& findings, SessionTime) const override { helpers_.Describe(findings); }

 private:
  struct ProcessEpoch {
    int32_t pid = 0;
    std::optional<Duration> last_row;
    std::optional<RowTime> listed_dead;
    std::optional<std::array<Sample, kProcessFields.size()>>
        readings;  // Of the last row that had it.
    std::array<CounterRate, kProcessFields.size()> rates;
  };
  struct SystemEpoch {
    std::optional<Duration> last_load;
    std::optional<Duration> last_row;
    std::optional<double> memory_size;
    std::array<CounterRate, kSystemFields.size()> rates;
  };

  void ForgetTotals() {
    SettleDeath(false);
    helpers_.Forget();
    process_ = {};
    system_ = {};
    cpu_check_.Break();
  }

  // An array has its rows in any order, and any of them may hold the lists that label the others.
  std::vector<Value> InOrderOfTime(const Value& message) {
    std::vector<Value> rows;
    for (const Value row : message) {
      LearnFrom(row);
      rows.push_back(row);
    }
    std::ranges::stable_sort(
        rows, {}, [](const Value& row) { return row["EndMachAbsTime"].AsUint().value_or(0); });
    return rows;
  }

  void LearnFrom(const Value& row) {
    process_labels_.SetIfPresent(row["ProcessesAttributes"]);
    system_labels_.SetIfPresent(row["SystemAttributes"]);
    if (const auto count = row["CPUCount"].AsDouble(); count > 0) cpu_count_ = count;
  }

  bool ReadRow(const Value& row, SessionTime received) {
    LearnFrom(row);
    const Value processes = row["Processes"];
    const Value system = row["System"];
    const bool has_load = !row["SystemCPUUsage"].absent() || !row["PerCPUUsage"].absent();
    if (processes.absent() && system.absent() && !has_load) {
      return !row["Type"].absent();  // A row of lists alone, or of coalitions.
    }
    const std::optional<uint64_t> ticks = row["EndMachAbsTime"].AsUint();
    if (!ticks) return false;
    const ClockAnchor& anchor = context().clocks.absolute;
    const Duration device_time = anchor.timebase.Between(anchor.ticks, *ticks);
    clock_check_.Note(anchor.Place(*ticks), received);
    const StreamClock::Placed placed = clock_.Place(device_time, received);
    if (placed.clock_changed) {
      sink().Observe(kSource, "clock changed");
      ForgetTotals();
    }

    const RowTime at{placed.time, device_time};
    bool understood = true;
    if (has_load) ReadLoad(row, at);
    if (!system.absent()) understood &= ReadSystem(system, at.After(system_.last_row));
    if (!processes.absent()) understood &= ReadProcess(row, processes, at);
    return understood;
  }

  bool ReadProcess(const Value& row, const Value& processes, RowTime at) {
    const int32_t pid = context().target.At(at.time).pid;
    SettleDeath(pid == process_.pid && !processes[pid].absent());
    if (pid != process_.pid) {
      process_ = {.pid = pid};
      cpu_check_.Break();
    }
    const bool is_new = std::exchange(last_pid_, pid) != pid;
    at = at.After(process_.last_row);
    if (has_helpers_)
      helpers_.Read(row, process_labels_, pid, !process_labels_.Has(kAlwaysChanging),
                    {at.time, 0, at.span_s});

    // Pid 0 is the kernel's.
    const Value values = pid == 0 ? Value() : processes[pid];
    if (values.absent()) {
      ReadOmission(row, at, is_new);
      return processes.is_dictionary();
    }
    // A row is keyed by its pid, so a pid in the wrong place shows that the labels are wrong.
    if (!process_labels_.Fits(values) ||
        process_labels_.Find(values, "pid").AsInt().value_or(pid) != pid) {
      process_.readings.reset();
      AllMissing(kProcessFields, at, Quality::kUnsupportedSchema);
      return false;
    }

    const bool first = !process_.readings;
    auto& readings = process_.readings.emplace();
    for (size_t i = 0; i < kProcessFields.size(); ++i) {
      const Value value = process_labels_.Find(values, kProcessFields[i].attribute);
      Sample reading = readings[i] = Read(kProcessFields[i], value);
      if (first && kProcessFields[i].attribute == "cpuUsage" && !value.absent())
        reading.quality = Quality::kWarmup;
      Derive(kProcessFields[i], reading, at, process_.rates[i]);
    }
    const auto number = [&](std::string_view name) {
      return process_labels_.Find(values, name).AsDouble();
    };
    const auto user = number("cpuTotalUser");
    const auto system = number("cpuTotalSystem");
    cpu_check_.Note(at.device_time, number("cpuUsage"),
                    user && system ? std::optional(*user + *system) : std::nullopt);
    return true;
  }

  // The first table for a process may be from just before its start, or from just after an exit
  // that is not yet known. The phone has then never seen it, and does not list it as dead.
  void ReadOmission(const Value& row, RowTime at, bool is_new) {
    bool listed_dead = false;
    for (const Value dead : row["DeadProcesses"]) listed_dead |= dead.AsInt() == process_.pid;
    if (listed_dead) process_.readings.reset();
    if (process_.readings && !process_labels_.Has(kAlwaysChanging)) {
      sink().Observe(kSource, "unchanged process left out");
      for (size_t i = 0; i < kProcessFields.size(); ++i)
        Derive(kProcessFields[i], (*process_.readings)[i], at, process_.rates[i]);
      return;
    }
    cpu_check_.Break();
    if (listed_dead) {
      process_.listed_dead = at;
    } else {
      AllMissing(kProcessFields, at,
                 process_.pid == 0 ? Quality::kProcessGone
                 : is_new          ? Quality::kWarmup
                                   : Quality::kNotReported);
    }
  }

  // The phone lists as dead any process that it failed to sample, so only the next row tells.
  void SettleDeath(bool lives) {
    if (const auto at = std::exchange(process_.listed_dead, std::nullopt))
      AllMissing(kProcessFields, *at, lives ? Quality::kNotReported : Quality::kProcessGone);
  }

  bool ReadSystem(const Value& values, RowTime at) {
    // Phones have been seen to send these values in an order other than their labels'.
    const auto size = system_labels_.Find(values, "physMemSize").AsDouble();
    const auto free = system_labels_.Find(values, "vmFreeCount").AsDouble();
    if (!system_.memory_size) system_.memory_size = size;
    if (!system_labels_.Fits(values) || (size && (size != system_.memory_size || free > size))) {
      AllMissing(kSystemFields, at, Quality::kUnsupportedSchema);
      return false;
    }
    for (size_t i = 0; i < kSystemFields.size(); ++i) {
      Derive(kSystemFields[i],
             Read(kSystemFields[i], system_labels_.Find(values, kSystemFields[i].attribute)), at,
             system_.rates[i]);
    }
    return true;
  }

  void ReadLoad(const Value& row, RowTime at) {
    // The first load is a false 0 or 100.
    const bool first = !system_.last_load;
    at = at.After(system_.last_load);
    const auto load = [&](const Value& usage) {
      const Sample number = Number(usage["CPU_TotalLoad"]);
      return Sample{at.time, number.value, at.span_s, first ? Quality::kWarmup : number.quality};
    };
    sink().Add(metrics::kDeviceCpu, Scaled(load(row["SystemCPUUsage"]), 1, CpuCount()));
    const Value cores = row["PerCPUUsage"];
    for (size_t core = 0; cores.is_array() && core < cores.size(); ++core) {
      sink().Add(metrics::kCoreCpu, load(cores[cores.size() - 1 - core]), std::to_string(core));
    }
  }

  Sample Read(const Field& field, const Value& value) {
    const Sample reading = Number(value);
    if (reading.measured() && context().selected.Has(field.metric))
      sink().Observe(kSource, field.attribute);
    return reading;
  }

  void Derive(const Field& field, Sample sample, RowTime at, CounterRate& rate) {
    sample.time = at.time;
    sample.span_s = at.span_s;
    if (field.reading == Reading::kTotal && sample.measured())
      sample = rate.Next(at.time, at.device_time, sample.value);
    if (field.reading == Reading::kCpuOfDevice) sample = Scaled(sample, 1, CpuCount());
    if (field.reading == Reading::kPages) sample = Scaled(sample, context().facts.page_size, 1);
    sink().Add(field.metric, sample);
  }

  static Sample Number(const Value& value) {
    if (value.is_null()) return {.quality = Quality::kNotReported};
    const std::optional<double> number = value.AsDouble();
    if (!number) return {.quality = Quality::kUnsupportedSchema};
    return {.value = *number, .quality = *number < 0 ? Quality::kSourceSentinel : Quality::kValid};
  }

  // A factor of 0 is one that the phone has not stated.
  static Sample Scaled(Sample sample, double times, double over) {
    if (!sample.measured()) return sample;
    if (times == 0 || over == 0) return Sample::Missing(sample.time, Quality::kUnsupportedSchema);
    sample.value = sample.value * times / over;
    return sample;
  }

  double CpuCount() const { return cpu_count_.value_or(context().facts.cpu_count); }

  void AllMissing(std::span<const Field> fields, RowTime at, Quality reason) {
    for (const Field& field : fields) sink().Add(field.metric, {at.time, 0, at.span_s, reason});
  }

  Labels process_labels_;
  Labels system_labels_;
  std::optional<double> cpu_count_;
  StreamClock clock_;
  int32_t last_pid_ = 0;  // Unlike process_.pid, it outlasts a loss.
  ProcessEpoch process_;
  SystemEpoch system_;
  CpuCheck cpu_check_;
  const bool has_helpers_ = !(context().selected & MetricsOfGroup("helpers")).empty();
  HelperSums helpers_{sink()};
  ClockCheck clock_check_;
};

void AddAttributes(std::span<const Field> fields, const MetricSet& metrics,
                   std::vector<std::string>& names) {
  for (const Field& field : fields) {
    if (metrics.Has(field.metric) && std::ranges::count(names, field.attribute) == 0) {
      names.emplace_back(field.attribute);
    }
  }
}

}  // namespace

SysmonAttributes SysmonAttributesFor(const MetricSet& metrics) {
  // The tap demands the pid. The other two check the order of the system's values.
  SysmonAttributes attributes{.process = {"pid"}, .system = {"physMemSize", "vmFreeCount"}};
  AddAttributes(kProcessFields, metrics, attributes.process);
  AddAttributes(kSystemFields, metrics, attributes.system);
  if (!(metrics & MetricsOfGroup("helpers")).empty()) {
    AddAttributes(kProcessFields, {metrics::kProcessCpu, metrics::kFootprint}, attributes.process);
    attributes.process.emplace_back("coalitionID");
  }
  if (attributes.process.size() > 1) attributes.process.emplace_back(kAlwaysChanging);
  if (std::ranges::count(attributes.process, "cpuUsage") > 0)
    attributes.process.insert(attributes.process.end(), {"cpuTotalUser", "cpuTotalSystem"});
  return attributes;
}

Feature SysmonFeature() {
  using namespace metrics;
  return {.metrics = {kProcessCpu,
                      kProcessCpuNormalized,
                      kDeviceCpu,
                      kCoreCpu,
                      kFootprint,
                      kResident,
                      kVirtual,
                      kCompressed,
                      kFreeMemory,
                      kThreads,
                      kContextSwitches,
                      kInterruptWakeups,
                      kProcessDiskRead,
                      kProcessDiskWritten,
                      kDeviceDiskRead,
                      kDeviceDiskWritten,
                      kDeviceNetworkReceived,
                      kDeviceNetworkSent,
                      kHelpersCpu,
                      kHelpersFootprint},
          .tables = {&tables::kHelpers},
          .sources = {{kSource, "sysmontap", Due::kAlways}},
          .deriver = MakeDeriver<SysmonDeriver>};
}

}  // namespace perfowl
