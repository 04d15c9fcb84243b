#include "services/store/chunk.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/base/bytes.h"
#include "services/store/layout.h"

namespace perfowl {
namespace {

// A row is these fields in this order, with no padding.
auto FieldsOf(Sample& row) { return std::tie(row.time, row.value, row.span_s, row.quality); }
auto FieldsOf(Bucket& row) {
  return std::tie(row.time, row.sum, row.min, row.max, row.count, row.quality);
}

template <typename Row>
constexpr size_t kRowSize = std::is_same_v<Row, Sample> ? 21 : 37;

bool HasValue(const Sample& row) { return std::isfinite(row.value); }
bool HasValue(const Bucket& row) { return row.count > 0; }

template <typename Row>
std::string Encode(std::span<const Row> rows, uint32_t seed) {
  std::string bytes(rows.size() * kRowSize<Row>, '\0');
  char* at = bytes.data();
  const auto put = [&](const auto& field) {
    std::memcpy(at, &field, sizeof field);
    at += sizeof field;
  };
  for (Row row : rows) std::apply([&](auto&... fields) { (put(fields), ...); }, FieldsOf(row));
  AppendLe(bytes, wire::Crc32(bytes, seed));
  return bytes;
}

template <typename Row>
absl::StatusOr<std::vector<Row>> Decode(std::string_view bytes, uint32_t seed) {
  const auto damaged = [] { return Damaged("Some of the session's stored samples are damaged."); };
  if (bytes.size() % kRowSize<Row> != sizeof(uint32_t)) return damaged();
  const size_t size = bytes.size() - sizeof(uint32_t);
  if (wire::Crc32(bytes.substr(0, size), seed) != LoadLe<uint32_t>(&bytes[size])) return damaged();

  std::vector<Row> rows(size / kRowSize<Row>);
  const char* at = bytes.data();
  const auto get = [&](auto& field) {
    std::memcpy(static_cast<void*>(&field), at, sizeof field);
    at += sizeof field;
  };
  SessionTime previous;
  for (Row& row : rows) {
    std::apply([&](auto&... fields) { (get(fields), ...); }, FieldsOf(row));
    const auto quality = static_cast<size_t>(row.quality);
    if (row.time < previous || row.time > wire::kLatestTime || quality == 0 ||
        quality >= kQualityLimit || !HasValue(row)) {
      return damaged();
    }
    previous = row.time;
  }
  return rows;
}

// `finer` is in order of time, and so is the result.
std::vector<Bucket> Coarsen(std::span<const Bucket> finer, Duration width) {
  std::vector<Bucket> coarse;
  size_t slot_begin = 0;
  SessionTime slot_end;
  for (const Bucket& bucket : finer) {
    if (bucket.time >= slot_end) {
      slot_begin = coarse.size();
      slot_end = bucket.time - bucket.time.time_since_epoch() % width + width;
    }
    const auto alike =
        std::find_if(coarse.begin() + static_cast<ptrdiff_t>(slot_begin), coarse.end(),
                     [&](const Bucket& other) {
                       return IsMeasured(other.quality) == IsMeasured(bucket.quality);
                     });
    if (alike == coarse.end()) {
      coarse.push_back(bucket);
    } else {
      alike->Merge(bucket);
    }
  }
  return coarse;
}

}  // namespace

std::vector<Level> LevelsOf(std::span<const Sample> samples) {
  constexpr size_t kLeastSaving = 3;
  // Fewer rows than this are read about as fast as any summary of them.
  constexpr size_t kFewRows = 32;
  std::vector<Bucket> buckets(samples.size());
  std::ranges::transform(samples, buckets.begin(), Bucket::Of);
  std::vector<Level> levels;
  size_t finer_size = samples.size();
  for (size_t number = 0; number < kLevelWidths.size() && finer_size > kFewRows; ++number) {
    buckets = Coarsen(buckets, kLevelWidths[number]);
    if (buckets.size() * kLeastSaving > finer_size) continue;
    finer_size = buckets.size();
    levels.push_back({number, buckets});
  }
  return levels;
}

std::string EncodeSamples(std::span<const Sample> samples, uint32_t seed) {
  return Encode(samples, seed);
}
std::string EncodeBuckets(std::span<const Bucket> buckets, uint32_t seed) {
  return Encode(buckets, seed);
}

absl::StatusOr<std::vector<Sample>> DecodeSamples(std::string_view bytes, uint32_t seed) {
  return Decode<Sample>(bytes, seed);
}
absl::StatusOr<std::vector<Bucket>> DecodeBuckets(std::string_view bytes, uint32_t seed) {
  return Decode<Bucket>(bytes, seed);
}

}  // namespace perfowl
