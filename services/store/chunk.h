#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/series/buckets.h"

// A series is stored in chunks of samples. A chunk has coarser levels too, so that a long range is
// drawn without reading its samples.
namespace perfowl {

inline constexpr size_t kChunkSamples = 1024;
// The time that a bucket of each level covers. Buckets are aligned to the session's start.
inline constexpr std::array<Duration, 6> kLevelWidths{250ms, 1s, 4s, 16s, 64s, 256s};

struct Level {
  size_t number = 0;  // In kLevelWidths.
  std::vector<Bucket> buckets;
};

// The levels of `samples`, which are in order, that are much smaller than the next finer one.
std::vector<Level> LevelsOf(std::span<const Sample> samples);

// `seed` begins the checksum, so that one chunk's bytes cannot pass for another's.
std::string EncodeSamples(std::span<const Sample> samples, uint32_t seed);
std::string EncodeBuckets(std::span<const Bucket> buckets, uint32_t seed);
// `bytes` is untrusted. Each fails with "session-damaged".
absl::StatusOr<std::vector<Sample>> DecodeSamples(std::string_view bytes, uint32_t seed);
absl::StatusOr<std::vector<Bucket>> DecodeBuckets(std::string_view bytes, uint32_t seed);

}  // namespace perfowl
