#pragma once

#include <functional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/series/sample.h"

namespace perfowl {

// One series' samples in order of time, a few thousand at most in memory. Not thread-safe.
class SampleCursor {
 public:
  // Some of the samples, which `load` gives in order. Runs may overlap.
  struct Run {
    SessionTime first;
    std::function<absl::StatusOr<std::vector<Sample>>()> load;
  };

  explicit SampleCursor(std::vector<Run> runs);

  // The next samples, valid until the next call; none at the end. Damage is "session-damaged".
  absl::StatusOr<std::span<const Sample>> Next();

  // Gives the remaining samples to `visit`, as Next does.
  template <typename Visit>
  absl::Status ForEachSpan(Visit visit) {
    while (true) {
      const auto samples = Next();
      if (!samples.ok() || samples->empty()) return samples.status();
      visit(*samples);
    }
  }

  // The same, one by one.
  template <typename Visit>
  absl::Status ForEach(Visit visit) {
    return ForEachSpan([&](std::span<const Sample> samples) {
      for (const Sample& sample : samples) visit(sample);
    });
  }

 private:
  std::vector<Run> runs_;
  size_t next_run_ = 0;
  std::vector<Sample> loaded_;
  size_t given_ = 0;
};

}  // namespace perfowl
