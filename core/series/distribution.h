#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace perfowl {

// Of measured samples only.
struct Distribution {
  double mean = 0;
  double min = 0;
  double max = 0;
  double median = 0;
  double p95 = 0;  // Nearest rank, as every percentile is.
  double p99 = 0;
  double total = 0;
  double deviation = 0;         // Of the population.
  double top_percent_mean = 0;  // The mean of the greatest 1%, which is at least one sample.
};

// Gathers finite values, and gives their exact distribution. More may be added afterwards.
class Values {
 public:
  // Values that `repeat` are tallied once there are many. Frame times do: each is a whole number of
  // ticks, and together they fit in the session, so a day's millions have few distinct values.
  explicit Values(bool repeat) : repeat_(repeat) {}

  void Add(double value) {
    listed_.push_back(value);
    if (repeat_ && listed_.size() == kMostListed) Tally();
  }
  // A value that counts for `share` of one, and adds `amount` to the total.
  void AddPart(double value, double share, double amount) {
    total_ += amount;
    parts_.emplace_back(value, share);
  }

  bool empty() const { return listed_.empty() && tally_.empty() && parts_.empty(); }
  // These need a value.
  Distribution Distribute();
  double Percentile(double percent) const;

 private:
  class Weighted;
  static constexpr size_t kMostListed = 16'384;

  void Tally();

  bool repeat_;
  double total_ = 0;  // Of those that are not listed.
  std::vector<double> listed_;
  absl::flat_hash_map<uint64_t, uint64_t> tally_;  // How often each value came, by its bits.
  std::vector<std::pair<double, double>> parts_;   // Each value and its share.
};

}  // namespace perfowl
