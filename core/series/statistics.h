#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "core/series/sample.h"

namespace perfowl {

// Of measured samples only.
struct Distribution {
  double mean = 0;
  double min = 0;
  double max = 0;
  double median = 0;
  double p95 = 0;  // Nearest rank, as p99 is.
  double p99 = 0;
  double total = 0;
  double deviation = 0;         // Of the population.
  double top_percent_mean = 0;  // The mean of the greatest 1%, which is at least one sample.
};

struct Statistics {
  uint64_t count = 0;
  std::array<uint64_t, kQualityLimit> missing{};  // By Quality.
  bool candidate = false;
  std::optional<Distribution> values;  // Absent with no measured sample.
  std::optional<double> coverage;      // Absent when no sample was expected.
};

// Gathers one series' samples, in any order, and gives their exact statistics.
class StatisticsBuilder {
 public:
  // Around a test command, no sample is expected while the app is gone or behind.
  explicit StatisticsBuilder(MetricKind kind, bool around_command = false)
      : kind_(kind), around_command_(around_command) {}

  void Reserve(size_t samples) { values_.reserve(samples); }
  void Add(const Sample& sample);
  void Add(std::span<const Sample> samples);

  // More samples may be added afterwards.
  Statistics Finish();

 private:
  MetricKind kind_;
  bool around_command_;
  Statistics counts_;
  std::vector<double> values_;
  double weighted_sum_ = 0;
  double measured_span_ = 0;
  double unmet_ = 0;  // Expected and missing: in seconds for a per-frame metric, else in samples.
};

}  // namespace perfowl
