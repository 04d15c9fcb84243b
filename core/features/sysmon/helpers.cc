#include "core/features/sysmon/helpers.h"

#include "core/base/bytes.h"
#include "core/base/text.h"
#include "core/features/sysmon/sysmon.h"

namespace perfowl {

void HelperSums::ReadName(std::string_view payload) {
  ByteReader reader(payload);
  const auto pid = reader.Read<int32_t>();
  names_[pid] = ValidUtf8(reader.rest().substr(0, 128));
}

void HelperSums::Forget() {
  coalition_ = 0;
  readings_.clear();
}

void HelperSums::Read(const wire::Value& row, const Labels& labels, int32_t app, bool carries_over,
                      Sample at) {
  const wire::Value processes = row["Processes"];
  const bool is_new = std::exchange(app_, app) != app;
  const bool is_first = is_new || coalition_ == 0;
  if (is_first) Forget();
  if (app != 0)
    coalition_ = labels.Find(processes[app], "coalitionID").AsInt().value_or(coalition_);
  if (coalition_ == 0 || (!carries_over && processes.size() == 0)) {
    at.quality = app == 0                     ? Quality::kProcessGone
                 : !labels.Has("coalitionID") ? Quality::kUnsupportedSchema
                 : is_new                     ? Quality::kWarmup
                                              : Quality::kNotReported;
    sink_.Add(metrics::kHelpersCpu, at);
    return sink_.Add(metrics::kHelpersFootprint, at);
  }
  if (!carries_over) readings_.clear();
  for (const wire::Value dead : row["DeadProcesses"])
    readings_.erase(static_cast<int32_t>(dead.AsInt().value_or(0)));
  ForEachHelper(processes, labels, app, coalition_, [&](int32_t pid, const wire::Value& values) {
    const std::optional<double> cpu = labels.Find(values, "cpuUsage").AsDouble();
    readings_[pid] = {is_first ? std::nullopt : cpu,
                      labels.Find(values, "physFootprint").AsDouble().value_or(0)};
  });
  Publish(at);
}

void HelperSums::Publish(Sample at) {
  constexpr size_t kMostNames = 64;
  Sample cpu = at;
  Sample footprint = at;
  std::map<std::string, Reading> by_name;
  for (const auto& [pid, reading] : readings_) {
    const std::string name = names_.contains(pid) ? names_[pid] : "unnamed";
    sink_.AddRow(tables::kHelpers, at.time, {pid, name, reading.cpu, reading.footprint});
    cpu.value += reading.cpu.value_or(0);
    if (!reading.cpu) cpu.quality = Quality::kWarmup;
    footprint.value += reading.footprint;
    Reading& named = by_name[name];
    if (reading.cpu) named.cpu = named.cpu.value_or(0) + *reading.cpu;
    named.footprint += reading.footprint;
  }
  sink_.Add(metrics::kHelpersCpu, cpu);
  sink_.Add(metrics::kHelpersFootprint, footprint);
  for (const auto& [name, reading] : by_name) {
    Summary& summary =
        summaries_[summaries_.size() < kMostNames || summaries_.contains(name) ? name : "others"];
    summary.cpu_sum += reading.cpu.value_or(0);
    summary.cpu_samples += reading.cpu ? 1 : 0;
    summary.peak_footprint = std::max(summary.peak_footprint, reading.footprint);
  }
}

void HelperSums::Describe(Findings& findings) const {
  std::vector<std::pair<std::string, Summary>> sorted(summaries_.begin(), summaries_.end());
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const auto& each) { return each.second.peak_footprint; });
  for (const auto& [name, summary] : sorted) {
    Findings& helper = findings.Part("helpers")
                           .Set("name", name)
                           .Set("peak_footprint_bytes", summary.peak_footprint);
    if (summary.cpu_samples > 0) helper.Set("cpu_percent", summary.cpu_sum / summary.cpu_samples);
  }
}

}  // namespace perfowl
