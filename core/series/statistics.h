#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "core/series/distribution.h"
#include "core/series/sample.h"
#include "core/series/slope.h"

namespace perfowl {

struct Statistics {
  uint64_t count = 0;
  std::array<uint64_t, kQualityLimit> missing{};  // By Quality.
  bool candidate = false;
  bool lost = false;                   // Some of the data was lost, so the worst moment may be.
  std::optional<Distribution> values;  // Absent with no measured sample.
  std::optional<double> coverage;      // Absent when no sample was expected.
  std::optional<double> percentile;    // The one that was asked for.
  std::optional<Slope> slope;
};

struct StatisticsOptions {
  // Around a test command, no sample is expected while the app is gone or behind.
  bool around_command = false;
  std::optional<double> percentile;  // A further one, from 0 to 100.
  bool slope = false;
  uint64_t least_count = 0;  // With fewer measured samples there are no values.
};

// Whether a sample that is missing for this reason stands for data that should have come.
bool IsLoss(Quality quality);

// Gathers one series' samples, in order of time, and gives their exact statistics.
class StatisticsBuilder {
 public:
  explicit StatisticsBuilder(MetricKind kind, StatisticsOptions options = {})
      : kind_(kind), options_(options), values_(/*repeat=*/kind == MetricKind::kPerFrame) {}

  // `share` is the part of the sample that lies in the range. Of the ranges that share a sample,
  // it is `counted` in one. The value of a count or a ratio is that of the part alone.
  void Add(const Sample& sample, double share = 1, bool counted = true);
  void Add(std::span<const Sample> samples);

  // More samples may be added afterwards.
  Statistics Finish();

 private:
  struct Sums {
    double by_span = 0;
    double reciprocals = 0;
    double measured_span = 0;
    // What was expected: in seconds for a per-frame metric, else in samples.
    double met = 0;
    double unmet = 0;
  };

  void AddTo(Sums& sums, const Sample& sample, double share, bool counted);

  MetricKind kind_;
  StatisticsOptions options_;
  Statistics counts_;
  Values values_;
  std::vector<std::pair<double, double>> points_;  // For the slope.
  Sums sums_;
};

}  // namespace perfowl
