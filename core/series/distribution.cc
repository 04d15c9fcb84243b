#include "core/series/distribution.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>

namespace perfowl {
namespace {

// Rounding can take the mean of equal values just past them.
Distribution WithMean(double min, double max, double total, double count) {
  return {.mean = std::clamp(total / count, min, max), .min = min, .max = max, .total = total};
}

// Of values that each count once, which needs no sort. It reorders them.
Distribution Select(std::span<double> values, double total) {
  const size_t count = values.size();
  const auto [min, max] = std::ranges::minmax(values);
  Distribution result = WithMean(min, max, total, static_cast<double>(count));
  double squares = 0;
  for (const double value : values) squares += (value - result.mean) * (value - result.mean);
  result.deviation = std::sqrt(squares / static_cast<double>(count));

  // `index` is no less than the last one.
  auto at = [values, last = size_t{0}](size_t index) mutable {
    const std::span<double> rest = values.subspan(last);
    std::ranges::nth_element(rest, rest.begin() + static_cast<ptrdiff_t>(index - last));
    last = index;
    return values[index];
  };
  const auto rank = [&](size_t percent) { return (count * percent + 99) / 100; };
  const double lower_middle = at((count - 1) / 2);
  result.median = (lower_middle + at(count / 2)) / 2;
  result.p95 = at(rank(95) - 1);
  result.p99 = at(rank(99) - 1);
  const std::span<double> top = values.last(rank(1));
  result.top_percent_mean =
      std::accumulate(top.begin(), top.end(), 0.0) / static_cast<double>(top.size());
  return result;
}

}  // namespace

// Values that count for more or less than one. With none such, it agrees with Select.
class Values::Weighted {
 public:
  explicit Weighted(const Values& values) : sorted_(values.parts_) {
    for (const double value : values.listed_) sorted_.emplace_back(value, 1);
    for (const auto& [bits, count] : values.tally_)
      sorted_.emplace_back(std::bit_cast<double>(bits), count);
    std::ranges::sort(sorted_);
    for (const auto& [value, weight] : sorted_) weight_ += weight;
  }

  double Percentile(double percent) const { return Reaching(weight_ * percent / 100 - Rounding()); }

  Distribution Distribute(double total) const {
    Distribution result = WithMean(sorted_.front().first, sorted_.back().first, total, weight_);
    result.median = (Percentile(50) + Reaching(weight_ / 2 + Rounding())) / 2;
    result.p95 = Percentile(95);
    result.p99 = Percentile(99);
    double squares = 0;
    for (const auto& [value, weight] : sorted_)
      squares += weight * (value - result.mean) * (value - result.mean);
    result.deviation = std::sqrt(squares / weight_);
    result.top_percent_mean = MeanOfGreatest(std::min(std::ceil(weight_ / 100), weight_));
    return result;
  }

 private:
  // Far less than any value's weight, and more than a sum of weights is off by.
  double Rounding() const { return std::max(1e-9, weight_ * 1e-14); }

  double Reaching(double wanted) const {
    for (double reached = 0; const auto& [value, weight] : sorted_) {
      reached += weight;
      if (reached >= wanted) return value;
    }
    return sorted_.back().first;
  }

  double MeanOfGreatest(double wanted) const {
    double sum = 0;
    double left = wanted;
    for (auto each = sorted_.rbegin(); each != sorted_.rend() && left > 0; ++each) {
      sum += each->first * std::min(each->second, left);
      left -= each->second;
    }
    return sum / wanted;
  }

  std::vector<std::pair<double, double>> sorted_;  // Each value and its weight.
  double weight_ = 0;
};

void Values::Tally() {
  for (const double value : listed_) {
    total_ += value;
    ++tally_[std::bit_cast<uint64_t>(value)];
  }
  listed_.clear();
}

Distribution Values::Distribute() {
  if (!tally_.empty()) Tally();
  const double total = std::accumulate(listed_.begin(), listed_.end(), total_);
  return tally_.empty() && parts_.empty() ? Select(listed_, total)
                                          : Weighted(*this).Distribute(total);
}

double Values::Percentile(double percent) const { return Weighted(*this).Percentile(percent); }

}  // namespace perfowl
