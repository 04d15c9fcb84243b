#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

namespace perfowl {

// The last few different ids that were added. 0 is no id.
class LatestIds {
 public:
  void Add(int64_t id) {
    if (id == 0 || Has(id)) return;
    std::shift_right(ids_.begin(), ids_.end(), 1);
    ids_.front() = id;
  }
  bool Has(std::optional<int64_t> id) const {
    return id.value_or(0) != 0 && std::ranges::find(ids_, *id) != ids_.end();
  }
  bool operator==(const LatestIds&) const = default;

 private:
  std::array<int64_t, 8> ids_{};
};

}  // namespace perfowl
