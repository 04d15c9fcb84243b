#include "services/store/session_writer.h"

#include <utility>

#include "absl/strings/str_format.h"
#include "core/base/error.h"
#include "perfowl/v1/stored.pb.h"
#include "services/store/files.h"
#include "services/store/layout.h"
#include "services/store/spare_records.h"
#include "services/store/store.h"

namespace perfowl {
namespace {

// A flood is written without waiting for the period to end.
constexpr uint64_t kWakeBytes = uint64_t{2} << 20;
// Syncing the database as it grows leaves the seal little to wait for.
constexpr uint64_t kDatabaseSyncBytes = uint64_t{1} << 20;

}  // namespace

SessionWriter::SessionWriter(const Store& store, std::string folder, std::string start,
                             SessionDatabase& database)
    : store_(store),
      files_(*store.settings().file_system),
      folder_(std::move(folder)),
      start_(std::move(start)),
      database_(database),
      raw_log_(files_, folder_, kRawLog),
      spare_log_(files_, folder_, kSpareLog),
      wire_log_(files_, folder_, kWireLog),
      screenshot_log_(files_, folder_, kScreenshotLog),
      thread_([this] { Run(); }) {}

SessionWriter::~SessionWriter() { StopThread(); }

uint64_t SessionWriter::Add(SourceId source, RecordKind kind, SessionTime time,
                            std::string_view payload, bool with_spare) {
  const std::scoped_lock lock(mutex_);
  now_ = time;
  if (source != SourceId::kHost && !Admit(payload.size())) return 0;
  const auto number = static_cast<uint8_t>(source);
  const uint64_t sequence = raw_queue_.Add(number, kind, time, payload);
  if (with_spare) spare_queue_.Add(number, kind, time, SparePayload(sequence, payload));
  return sequence;
}

void SessionWriter::AddWire(SourceId source, RecordKind kind, SessionTime time,
                            std::string_view compressed) {
  const std::scoped_lock lock(mutex_);
  if (!Admit(compressed.size(), /*is_flood=*/true)) return;
  wire_queue_.Add(static_cast<uint8_t>(source), kind, time, compressed);
}

void SessionWriter::AddScreenshot(SessionTime time, std::string extension, std::string bytes) {
  const std::scoped_lock lock(mutex_);
  if (!Admit(bytes.size())) return;
  picture_bytes_ += bytes.size();
  picture_queue_.push_back({time, std::move(extension), std::move(bytes)});
}

bool SessionWriter::Admit(size_t bytes, bool is_flood) {
  if (stopping_) return false;
  const StoreSettings& settings = store_.settings();
  const uint64_t queued = taken_bytes_ + FreshBytes() + bytes;
  if (health_.status.ok() && health_.disk_bytes + queued > settings.session_quota_bytes) {
    Fail(Error(
        absl::StatusCode::kResourceExhausted, "session-quota",
        absl::StrFormat("The session reached its quota of %d bytes.", settings.session_quota_bytes),
        "Record less, or give the daemon a larger quota."));
  }
  if (health_.status.ok() && queued > settings.queue_limit_bytes) {
    Fail(Error(absl::StatusCode::kResourceExhausted, "disk-too-slow",
               absl::StrFormat("The disk fell %d bytes behind.", queued),
               "Record without --raw full, or put the data folder on a faster disk."));
  }
  if (is_flood ? !health_.status.ok() : queued > 2 * settings.queue_limit_bytes) {
    ++dropped_items_;
    dropped_bytes_ += bytes;
    return false;
  }
  if (FreshBytes() + bytes >= kWakeBytes) wake_.notify_one();
  return true;
}

void SessionWriter::Fail(absl::Status status) {
  if (status.ok() || !health_.status.ok()) return;
  health_.status = std::move(status);
  failed_at_ = now_;
}

RecordingHealth SessionWriter::health() const {
  const std::scoped_lock lock(mutex_);
  return health_;
}

SessionWriter::Result SessionWriter::Finish() {
  StopThread();
  Result result{.status = WriteQueued()};
  if (!result.status.ok()) result.status = WriteQueued();
  result.status.Update(database_synced_);
  for (const LogWriter* log : {&raw_log_, &spare_log_, &wire_log_, &screenshot_log_}) {
    result.segments.insert(result.segments.end(), log->segments().begin(), log->segments().end());
  }
  result.screenshot_bytes = screenshot_bytes_;

  const std::scoped_lock lock(mutex_);
  if (!health_.status.ok()) {
    result.losses.push_back(absl::StrFormat("%s at %.1f s, with %d bytes written: %s",
                                            ReasonOf(health_.status), ToSeconds(failed_at_),
                                            health_.disk_bytes, CauseOf(health_.status)));
  }
  if (longest_stall_ >= store_.settings().stall_limit) {
    result.losses.push_back(
        absl::StrFormat("the disk stalled for %.1f s, and %d bytes were overdue",
                        ToSeconds(longest_stall_), stalled_bytes_));
  }
  if (dropped_items_ + taken_bytes_ > 0) {
    result.losses.push_back(
        absl::StrFormat("%d records of %d bytes were dropped, and %d bytes could not be written",
                        dropped_items_, dropped_bytes_, taken_bytes_));
  }
  return result;
}

void SessionWriter::Run() {
  while (true) {
    const SteadyTime next = SteadyNow() + store_.settings().sync_period;
    WriteQueued().IgnoreError();  // The health has it.
    std::unique_lock lock(mutex_);
    wake_.wait_until(lock, next, [&] { return stopping_ || FreshBytes() >= kWakeBytes; });
    if (stopping_) return;
  }
}

void SessionWriter::StopThread() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  if (thread_.joinable()) thread_.join();
}

absl::Status SessionWriter::WriteQueued() {
  std::unique_lock lock(mutex_);
  taken_bytes_ += FreshBytes();
  raw_log_.Add(raw_queue_.Take());
  spare_log_.Add(spare_queue_.Take());
  wire_log_.Add(wire_queue_.Take());
  for (Picture& picture : std::exchange(picture_queue_, {}))
    pictures_.push_back(std::move(picture));
  picture_bytes_ = 0;
  lock.unlock();

  const SteadyTime began = SteadyNow();
  absl::Status status = Write();
  const absl::Status room = store_.CheckRoomFor(0);
  const Duration elapsed = SteadyNow() - began;

  lock.lock();
  if (elapsed > longest_stall_) {
    longest_stall_ = elapsed;
    stalled_bytes_ = taken_bytes_ + FreshBytes();
  }
  taken_bytes_ = raw_log_.waiting_bytes() + spare_log_.waiting_bytes() + wire_log_.waiting_bytes();
  for (const Picture& picture : pictures_) taken_bytes_ += picture.bytes.size();
  health_.disk_bytes = start_.size() + raw_log_.written_bytes() + spare_log_.written_bytes() +
                       wire_log_.written_bytes() + screenshot_log_.written_bytes() +
                       screenshot_bytes_ + database_bytes_;
  Fail(status);
  // With every source stopped, a disk that is nearly full has cost nothing.
  if (!stopping_) Fail(room);
  return status;
}

absl::Status SessionWriter::Write() {
  if (!created_) RETURN_IF_ERROR(CreateFolder());
  created_ = true;
  RETURN_IF_ERROR(raw_log_.Flush());
  RETURN_IF_ERROR(spare_log_.Flush());
  RETURN_IF_ERROR(wire_log_.Flush());
  RETURN_IF_ERROR(WritePictures());
  return CommitSeries();
}

absl::Status SessionWriter::CreateFolder() {
  RETURN_IF_ERROR(files_.MakeFolder(folder_));
  RETURN_IF_ERROR(database_.Create(files_));
  RETURN_IF_ERROR(ReplaceFile(files_, folder_, kStartFile, start_));
  return files_.Sync(PathOf(store_.settings().folder, kSessionsFolder));
}

absl::Status SessionWriter::WritePictures() {
  for (; !pictures_.empty(); pictures_.pop_front()) {
    const Picture& picture = pictures_.front();
    if (!picture.bytes.empty()) {
      const std::string folder = PathOf(folder_, kScreenshotsFolder);
      const std::string name = ScreenshotName(picture_files_ + 1, picture.extension);
      // The folder's own name is synced with the log's first segment.
      if (picture_files_ == 0) RETURN_IF_ERROR(files_.MakeFolder(folder));
      RETURN_IF_ERROR(WriteFile(files_, PathOf(folder_, name), picture.bytes));
      RETURN_IF_ERROR(files_.Sync(folder));
      ++picture_files_;
      screenshot_bytes_ += picture.bytes.size();
      last_picture_ = {{}, name, picture.bytes.size(), Sha256Hex(picture.bytes)};
    }
    if (picture_files_ == 0) continue;
    last_picture_.time = picture.time;
    database_.AddScreenshot(last_picture_);
    v1::StoredFile file;
    file.set_name(last_picture_.file);
    file.set_bytes(last_picture_.bytes);
    file.set_sha256(last_picture_.sha256);
    screenshot_records_.Add(static_cast<uint8_t>(SourceId::kScreenshots), wire::kSavedPicture,
                            picture.time, file.SerializeAsString());
  }
  screenshot_log_.Add(screenshot_records_.Take());
  return screenshot_log_.Flush();
}

absl::Status SessionWriter::CommitSeries() {
  RETURN_IF_ERROR(database_.Commit(raw_log_.checkpoint()));
  const std::string path = PathOf(folder_, kDatabaseFile);
  database_bytes_ = StampOf(path).value_or(FileStamp()).bytes;
  if (database_bytes_ < database_synced_bytes_ + kDatabaseSyncBytes) return absl::OkStatus();
  database_synced_bytes_ = database_bytes_;
  absl::Status synced = files_.Sync(path);
  database_synced_.Update(synced);
  return synced;
}

}  // namespace perfowl
