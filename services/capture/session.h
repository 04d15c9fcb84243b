#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <memory>

#include "core/session/ending.h"
#include "services/base/mutex.h"
#include "services/capture/recording.h"
#include "services/capture/session_feed.h"
#include "services/capture/stall.h"
#include "services/capture/supervisor.h"
#include "services/screenshots/session_screenshots.h"

namespace perfowl {

// One capture, from Start to its seal. Run is its one sequence: it takes the inbox's items in
// order, gives them to the recording and its pipeline, and publishes the live window. It never
// waits on the phone, a subscriber or, until the seal, the disk. Every other call is thread-safe.
class Session final : private PipelineOutput {
 public:
  // Both run on the sequence, in this order. The report is published after the first; and after the
  // second too, unless the phone is slow to confirm that its sources have stopped.
  struct Hooks {
    std::function<void(v1::Report&)> sealed;  // It may add to the report.
    std::function<void()> clean;              // Nothing of the session's is left on the phone.
  };

  // `header` holds what is known at Start. It stops by itself after its duration, or else after
  // `max_duration`. Every thread but the sequence is made here.
  static absl::StatusOr<std::shared_ptr<Session>> Create(Store& store, Preparation preparation,
                                                         const CapturePlan& plan,
                                                         const v1::Report& header, RunTerms terms,
                                                         Duration max_duration);

  ~Session() override { supervisor_.reset(); }

  void Run(const Hooks& hooks);

  // Fixes the session's end, and returns at once.
  void Stop(const StopCause& cause);
  // Somebody has begun to listen to the feed, and need not wait for the next snapshot.
  void OnSubscribed() { inbox_.Wake(); }
  // The marker was made `age` ago.
  absl::StatusOr<SessionTime> Mark(std::string name, Duration age);

  // As StallSettings, in a session of Settings.
  absl::StatusOr<MadeStall> Stall(Duration length);

  const std::string& id() const { return id_; }
  // As of the last few seconds.
  uint64_t dropped() const { return dropped_; }
  Duration queue_lag() const { return shown_lag_; }
  SessionFeed& feed() { return *feed_; }
  const std::shared_ptr<SessionScreenshots>& screenshots() const { return screenshots_; }

 private:
  Session(std::shared_ptr<PhoneSlot> slot, RunTerms terms, Duration duration)
      : slot_(std::move(slot)), terms_(terms), duration_(duration) {}

  void OnSample(size_t index, const SeriesId& id, const Sample& sample) override;
  void OnProvisional(size_t index, const SeriesId& id, const Sample& sample) override;
  void OnRow(const TableSpec& table, const Row& row) override;
  void OnSourceChanged(SourceId source) override;
  void OnMetricChanged(Metric metric) override;
  void OnRequest(SourceId source, SourceRequest request) override;

  void Supervise(Preparation preparation);
  void Capture();
  v1::Report Seal();
  SteadyTime stop_asked();
  void Drain();
  void Record(const std::vector<Inbox::Item>& items);
  void Tick();
  void RecordAccounts();
  void PublishSnapshot();
  SessionTime Now() const { return inbox_.stopwatch().Now(); }

  const std::shared_ptr<PhoneSlot> slot_;
  const RunTerms terms_;
  const Duration duration_;
  std::string id_;
  std::string bundle_id_;
  bool owns_condition_ = false;
  const PhoneInfo phone_at_start_ = slot_->phone().info();
  Inbox inbox_;
  const Cancellation stop_;
  std::unique_ptr<SessionFeed> feed_;
  std::shared_ptr<SessionScreenshots> screenshots_;

  Mutex mutex_;  // Orders markers and the end.
  SteadyTime stop_asked_ PROTECTED_BY(mutex_);
  size_t markers_ PROTECTED_BY(mutex_) = 0;
  SessionTime last_marker_ PROTECTED_BY(mutex_);
  std::atomic<bool> started_ = false;
  std::atomic<uint64_t> dropped_ = 0;
  std::map<int, uint64_t> logged_events_;  // How many of each kind the feed was given.
  std::atomic<Duration> shown_lag_{};

  // The sequence's own.
  LiveWindow window_;  // Outlives the recording, which feeds it.
  std::unique_ptr<Recording> recording_;
  std::unique_ptr<SourceEnvironment> environment_;
  std::unique_ptr<Supervisor> supervisor_;
  Duration queue_lag_{};
  SessionTime accounts_time_;
  std::array<double, kSourceLimit> bytes_per_second_{};
};

}  // namespace perfowl
