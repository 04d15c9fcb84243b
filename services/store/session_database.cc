#include "services/store/session_database.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <set>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "services/base/files.h"
#include "services/store/layout.h"

namespace perfowl {
namespace {

constexpr char kSchema[] = R"(
  BEGIN;
  PRAGMA user_version = 2;
  CREATE TABLE chunks (
    metric TEXT, key TEXT, id INTEGER, first_ns INTEGER, last_ns INTEGER, count INTEGER,
    levels INTEGER, raw_sequence INTEGER, crc INTEGER, PRIMARY KEY (metric, key, id)) WITHOUT ROWID;
  CREATE TABLE samples (id INTEGER PRIMARY KEY, data BLOB);
  CREATE TABLE levels (id INTEGER PRIMARY KEY, data BLOB);
  CREATE TABLE screenshots (time_ns INTEGER, file TEXT, bytes INTEGER, sha256 TEXT);
  COMMIT)";

// Screenshots alone are worth a transaction when this many wait.
constexpr size_t kScreenshotBatch = 64;

int64_t LevelId(const ChunkRef& chunk, size_t level) {
  return static_cast<int64_t>(static_cast<uint64_t>(chunk.id) * 8 + level);
}

int64_t Nanoseconds(SessionTime time) { return time.time_since_epoch().count(); }

SessionTime TimeOf(int64_t nanoseconds) {
  return std::clamp(SessionTime(Duration(nanoseconds)), SessionTime(), wire::kLatestTime);
}

int64_t RowCrc(std::string_view metric, std::string_view key, std::array<int64_t, 5> numbers) {
  std::string bytes = std::string(metric).append(key);
  for (const int64_t number : numbers) AppendLe(bytes, number);
  return wire::Crc32(bytes);
}

ChunkRef InMemory(std::vector<Sample> samples) {
  if (!std::ranges::is_sorted(samples, {}, &Sample::time)) {
    std::ranges::stable_sort(samples, {}, &Sample::time);
  }
  ChunkRef chunk{samples.front().time, samples.back().time, samples.size()};
  chunk.in_memory = std::make_shared<const std::vector<Sample>>(std::move(samples));
  return chunk;
}

}  // namespace

SessionDatabase::SessionDatabase(const std::string& folder, Mode mode)
    : path_(PathOf(folder, kDatabaseFile)), mode_(mode) {}

void SessionDatabase::Add(size_t index, const SeriesId& id, const Sample& sample,
                          uint64_t sequence) {
  const Lock lock(memory_mutex_);
  if (index >= open_.size()) open_.resize(index + 1);
  OpenChunk& open = open_[index];
  if (open.samples.empty()) open.id = id;
  open.samples.push_back(sample);
  open.samples.back().time = std::min(sample.time, wire::kLatestTime);
  if (open.samples.size() == kChunkSamples) Close(open, sequence);
}

void SessionDatabase::AddScreenshot(SavedScreenshot screenshot) {
  const Lock lock(memory_mutex_);
  screenshots_.push_back(std::move(screenshot));
}

void SessionDatabase::Finish(uint64_t sequence) {
  const Lock lock(memory_mutex_);
  for (OpenChunk& open : open_) {
    if (!open.samples.empty()) Close(open, sequence);
  }
  finished_ = true;
}

void SessionDatabase::Close(OpenChunk& open, uint64_t sequence) {
  full_.push_back({open.id, InMemory(std::exchange(open.samples, {})), sequence});
  full_.back().chunk.id = ++last_chunk_id_;
}

absl::Status SessionDatabase::Create(FileSystem& files) {
  const Lock lock(file_mutex_);
  RETURN_IF_ERROR(files.Create(path_).status());
  ASSIGN_OR_RETURN(auto file, Sqlite::Open(path_, /*writable=*/true));
  RETURN_IF_ERROR(file->RunScript(kSchema));
  file_ = std::move(file);
  return absl::OkStatus();
}

absl::Status SessionDatabase::Commit(uint64_t checkpoint) {
  const Lock file_lock(file_mutex_);
  Lock memory_lock(memory_mutex_);
  std::vector<FullChunk> chunks(
      full_.begin(), std::ranges::upper_bound(full_, checkpoint, {}, &FullChunk::sequence));
  if (chunks.empty() && screenshots_.size() < (finished_ ? 1 : kScreenshotBatch)) {
    return absl::OkStatus();
  }
  const std::vector<SavedScreenshot> screenshots(screenshots_.begin(), screenshots_.end());
  memory_lock.Release();

  RETURN_IF_ERROR(file_->Transact([&]() REQUIRES(file_mutex_) {
    for (FullChunk& chunk : chunks) RETURN_IF_ERROR(Insert(chunk));
    for (const SavedScreenshot& shot : screenshots) {
      RETURN_IF_ERROR(file_->Run(
          "INSERT INTO screenshots VALUES (?, ?, ?, ?)",
          {Nanoseconds(shot.time), shot.file, static_cast<int64_t>(shot.bytes), shot.sha256}));
    }
    return absl::OkStatus();
  }));

  memory_lock.Retake();
  for (const FullChunk& full : chunks) written_[full.id].emplace_back(full.chunk).in_memory.reset();
  full_.erase(full_.begin(), full_.begin() + std::ssize(chunks));
  screenshots_.erase(screenshots_.begin(), screenshots_.begin() + std::ssize(screenshots));
  return absl::OkStatus();
}

absl::Status SessionDatabase::Insert(FullChunk& full) {
  ChunkRef& chunk = full.chunk;
  RETURN_IF_ERROR(file_->Run("INSERT INTO samples VALUES (?, ?)",
                             {chunk.id, Sqlite::Blob{EncodeSamples(*chunk.in_memory, chunk.id)}}));
  int64_t levels = 0;
  for (const Level& level : LevelsOf(*chunk.in_memory)) {
    levels |= int64_t{1} << level.number;
    const int64_t id = LevelId(chunk, level.number);
    RETURN_IF_ERROR(file_->Run("INSERT INTO levels VALUES (?, ?)",
                               {id, Sqlite::Blob{EncodeBuckets(level.buckets, id)}}));
  }
  chunk.levels = levels;
  const std::string_view metric = full.id.metric->id;
  const int64_t first = Nanoseconds(chunk.first);
  const int64_t last = Nanoseconds(chunk.last);
  const auto count = static_cast<int64_t>(chunk.count);
  return file_->Run("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    {metric, full.id.key, chunk.id, first, last, count, levels,
                     static_cast<int64_t>(full.sequence),
                     RowCrc(metric, full.id.key, {chunk.id, first, last, count, levels})});
}

absl::Status SessionDatabase::OpenForReading() {
  if (file_ || mode_ != Mode::kRead) return absl::OkStatus();
  ASSIGN_OR_RETURN(auto file, Sqlite::Open(path_, /*writable=*/false));
  ASSIGN_OR_RETURN(version_, file->Version());
  if (version_ == 0) return Damaged("The session's database is empty.");
  if (version_ < 1 || version_ > kVersion) {
    return wire::UnknownVersion("session's database", version_, kVersion);
  }
  file_ = std::move(file);
  return absl::OkStatus();
}

absl::Status SessionDatabase::LoadIndex() {
  if (mode_ != Mode::kRead) return absl::OkStatus();
  const Lock file_lock(file_mutex_);
  if (index_loaded_) return absl::OkStatus();
  bool sound = true;
  std::vector<int64_t> ids;
  Index index;
  RETURN_IF_ERROR(
      Query("SELECT * FROM chunks", {}, [&](const Sqlite::Row& row) REQUIRES(file_mutex_) {
        const std::array numbers{row.Integer(2), row.Integer(3), row.Integer(4), row.Integer(5),
                                 row.Integer(6)};
        sound &= version_ == 1 || RowCrc(row.Bytes(0), row.Bytes(1), numbers) == row.Integer(8);
        const auto [id, first, last, count, levels] = numbers;
        ids.push_back(id);
        // A metric of another release stays in its report, but has no row to be served by.
        if (const auto metric = FindMetric(row.Bytes(0))) {
          index[{*metric, ValidUtf8(row.Bytes(1))}].push_back(
              {TimeOf(first), TimeOf(last), std::min<size_t>(count, kChunkSamples), id,
               static_cast<uint32_t>(levels)});
        }
        return absl::OkStatus();
      }));
  // Chunks are numbered from 1, with none left out.
  std::ranges::sort(ids);
  for (int64_t expected = 1; const int64_t id : ids) sound &= id == expected++;
  if (!sound) return Damaged("The index of the session's samples is damaged.");
  index_loaded_ = true;
  const Lock memory_lock(memory_mutex_);
  written_ = std::move(index);
  return absl::OkStatus();
}

absl::Status SessionDatabase::Query(const char* sql,
                                    std::initializer_list<Sqlite::Argument> arguments,
                                    const Sqlite::OnRow& on_row) {
  RETURN_IF_ERROR(OpenForReading());
  return file_ ? file_->Run(sql, arguments, on_row) : absl::OkStatus();
}

absl::StatusOr<std::vector<SeriesId>> SessionDatabase::SeriesIds() {
  RETURN_IF_ERROR(LoadIndex());
  const Lock memory_lock(memory_mutex_);
  std::set<SeriesId> ids;
  for (const auto& [id, chunks] : written_) ids.insert(id);
  for (const FullChunk& full : full_) ids.insert(full.id);
  for (const OpenChunk& open : open_) {
    if (!open.samples.empty()) ids.insert(open.id);
  }
  return std::vector(ids.begin(), ids.end());
}

absl::StatusOr<std::vector<ChunkRef>> SessionDatabase::Chunks(const SeriesId& id, SessionTime from,
                                                              SessionTime to) {
  RETURN_IF_ERROR(LoadIndex());
  const Lock memory_lock(memory_mutex_);
  std::vector<ChunkRef> chunks;
  if (const auto found = written_.find(id); found != written_.end()) {
    std::ranges::copy_if(found->second, std::back_inserter(chunks), [&](const ChunkRef& chunk) {
      return chunk.last >= from && chunk.first < to;
    });
  }
  for (const FullChunk& full : full_) {
    if (full.id == id) chunks.push_back(full.chunk);
  }
  for (const OpenChunk& open : open_) {
    if (!open.samples.empty() && open.id == id) chunks.push_back(InMemory(open.samples));
  }
  return chunks;
}

template <typename Row>
absl::StatusOr<std::vector<Row>> SessionDatabase::Load(
    const char* sql, int64_t id,
    absl::StatusOr<std::vector<Row>> (*decode)(std::string_view, uint32_t)) {
  const Lock lock(file_mutex_);
  std::optional<absl::StatusOr<std::vector<Row>>> rows;
  RETURN_IF_ERROR(Query(sql, {id}, [&](const Sqlite::Row& row) REQUIRES(file_mutex_) {
    rows = decode(row.Bytes(0), version_ == 1 ? 0 : id);
    return absl::OkStatus();
  }));
  if (!rows) return Damaged("Some of the session's stored samples are missing.");
  return *std::move(rows);
}

absl::StatusOr<std::vector<Sample>> SessionDatabase::LoadSamples(const ChunkRef& chunk) {
  if (chunk.in_memory) return *chunk.in_memory;
  return Load("SELECT data FROM samples WHERE id = ?", chunk.id, DecodeSamples);
}

absl::StatusOr<std::vector<Bucket>> SessionDatabase::LoadLevel(const ChunkRef& chunk,
                                                               size_t level) {
  return Load("SELECT data FROM levels WHERE id = ?", LevelId(chunk, level), DecodeBuckets);
}

SampleCursor SessionDatabase::Cursor(const std::vector<ChunkRef>& chunks) {
  std::vector<SampleCursor::Run> runs;
  runs.reserve(chunks.size());
  for (const ChunkRef& chunk : chunks) {
    runs.push_back(
        {chunk.first, [self = shared_from_this(), chunk] { return self->LoadSamples(chunk); }});
  }
  return SampleCursor(std::move(runs));
}

absl::StatusOr<std::vector<SavedScreenshot>> SessionDatabase::Screenshots(
    std::optional<SessionTime> near) {
  const Lock file_lock(file_mutex_);
  std::vector<SavedScreenshot> found;
  const auto add = [&](const Sqlite::Row& row) {
    if (!IsScreenshotName(row.Bytes(1))) return Damaged("The list of screenshots is damaged.");
    found.push_back({TimeOf(row.Integer(0)), std::string(row.Bytes(1)),
                     static_cast<uint64_t>(row.Integer(2)), std::string(row.Bytes(3))});
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(near ? Query("SELECT time_ns, file, bytes, sha256 FROM screenshots"
                               " ORDER BY abs(time_ns - ?) LIMIT 1",
                               {Nanoseconds(*near)}, add)
                       : Query("SELECT time_ns, file, bytes, sha256 FROM screenshots", {}, add));
  {
    const Lock memory_lock(memory_mutex_);
    found.insert(found.end(), screenshots_.begin(), screenshots_.end());
  }
  std::ranges::stable_sort(found, {}, &SavedScreenshot::time);
  return found;
}

}  // namespace perfowl
