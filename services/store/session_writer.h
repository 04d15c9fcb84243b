#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "core/derive/raw_record.h"
#include "services/store/recording.h"
#include "services/store/segment_log.h"
#include "services/store/session_database.h"

namespace perfowl {

// The thread that owns a running session's files, and the bounded queue before it. A failed write
// is tried again each period, so nothing that was queued is lost while the daemon lives.
//
// Thread-safe. Only Finish and the destructor wait on the disk.
class SessionWriter {
 public:
  // `start` is the start file's bytes. `store` and `database` outlive the writer.
  SessionWriter(const Store& store, std::string folder, std::string start,
                SessionDatabase& database);
  ~SessionWriter();

  // Returns the record's sequence, or 0 if the queue is full. The host's own are always taken.
  uint64_t Add(SourceId source, RecordKind kind, SessionTime time, std::string_view payload,
               bool with_spare);
  // Dropped as soon as sources must stop. Whatever is dropped is counted.
  void AddWire(SourceId source, RecordKind kind, SessionTime time, std::string_view compressed);
  void AddScreenshot(SessionTime time, std::string extension, std::string bytes);

  RecordingHealth health() const;

  struct Result {
    absl::Status status;              // Whether all that was queued is on disk.
    std::vector<std::string> losses;  // Reasons why the session is partial.
    std::vector<SegmentInfo> segments;
    uint64_t screenshot_bytes = 0;
  };
  // Writes what is left and ends the thread. Call it once.
  Result Finish();

 private:
  struct Picture {
    SessionTime time;
    std::string extension;
    std::string bytes;
  };

  // With mutex_ held.
  bool Admit(size_t bytes, bool is_flood = false);
  void Fail(absl::Status status);
  uint64_t FreshBytes() const {
    return raw_queue_.bytes() + spare_queue_.bytes() + wire_queue_.bytes() + picture_bytes_;
  }

  // On the thread, and in Finish once that has ended.
  void Run();
  void StopThread();
  absl::Status WriteQueued();
  absl::Status Write();
  absl::Status CreateFolder();
  absl::Status WritePictures();
  absl::Status CommitSeries();

  const Store& store_;
  FileSystem& files_;
  const std::string folder_;
  const std::string start_;
  SessionDatabase& database_;

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  BlockQueue raw_queue_;
  BlockQueue spare_queue_;
  BlockQueue wire_queue_;
  std::vector<Picture> picture_queue_;
  uint64_t picture_bytes_ = 0;
  uint64_t taken_bytes_ = 0;  // Taken by the thread, and not yet written.
  uint64_t dropped_items_ = 0;
  uint64_t dropped_bytes_ = 0;
  SessionTime now_;
  SessionTime failed_at_;
  RecordingHealth health_;
  bool stopping_ = false;

  // The thread's own.
  bool created_ = false;
  LogWriter raw_log_;
  LogWriter spare_log_;
  LogWriter wire_log_;
  LogWriter screenshot_log_;
  BlockQueue screenshot_records_;
  std::deque<Picture> pictures_;
  SavedScreenshot last_picture_;
  uint64_t picture_files_ = 0;
  uint64_t screenshot_bytes_ = 0;
  uint64_t database_bytes_ = 0;
  uint64_t database_synced_bytes_ = 0;
  // After a failed sync the system may never write those pages, and they are no longer in memory.
  absl::Status database_synced_;
  Duration longest_stall_{};
  uint64_t stalled_bytes_ = 0;

  std::thread thread_;
};

}  // namespace perfowl
