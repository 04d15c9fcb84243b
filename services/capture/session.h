#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "services/capture/session_feed.h"
#include "services/capture/supervisor.h"
#include "services/screenshots/session_screenshots.h"
#include "services/store/recording.h"

namespace perfowl {

// One capture, from Start to its seal. Run is its one sequence: it takes the inbox's items in
// order, gives them to the recording and its pipeline, and publishes the live window. It never
// waits on the phone, a subscriber or, until the seal, the disk. Every other call is thread-safe.
class Session final : private PipelineOutput {
 public:
  // `header` holds what is known at Start. It stops by itself after `duration`.
  static absl::StatusOr<std::shared_ptr<Session>> Create(Store& store, Preparation preparation,
                                                         const CapturePlan& plan,
                                                         const v1::Report& header,
                                                         Duration duration);

  // Returns when every source has been closed. Before that, `sealed` is called, and then the report
  // is published.
  void Run(const std::function<void(const v1::Report&)>& sealed);

  // Fixes the session's end, and returns at once.
  void Stop();
  // Somebody has begun to listen to the feed, and need not wait for the next snapshot.
  void OnSubscribed() { inbox_.Wake(); }
  absl::StatusOr<SessionTime> Mark(std::string name);

  const std::string& id() const { return id_; }
  // As of the last few seconds.
  uint64_t dropped() const { return dropped_; }
  Duration queue_lag() const { return shown_lag_; }
  SessionFeed& feed() { return *feed_; }
  const std::shared_ptr<SessionScreenshots>& screenshots() const { return screenshots_; }

 private:
  Session(Preparation preparation, Duration duration)
      : preparation_(std::move(preparation)), duration_(duration) {}

  void OnSample(size_t index, const SeriesId& id, const Sample& sample) override;
  void OnProvisional(size_t index, const SeriesId& id, const Sample& sample) override;
  void OnEvent(const TimelineEvent& event) override;
  void OnSourceChanged(SourceId source) override;
  void OnMetricChanged(Metric metric) override;
  void OnDemand(SourceId source, bool wanted) override;

  void Capture();
  void Drain();
  void Record(const std::vector<Inbox::Item>& items);
  void Tick();
  void RecordAccounts();
  void PublishSnapshot();
  SessionTime Now() const { return inbox_.stopwatch().Now(); }

  Preparation preparation_;
  const Duration duration_;
  std::string id_;
  Inbox inbox_;
  const Cancellation stop_;
  std::unique_ptr<SessionFeed> feed_;
  std::shared_ptr<SessionScreenshots> screenshots_;

  std::mutex mutex_;  // Orders markers and the end.
  SteadyTime stop_asked_;
  size_t markers_ = 0;
  std::atomic<bool> started_ = false;
  std::atomic<uint64_t> dropped_ = 0;
  std::atomic<Duration> shown_lag_{};

  // The sequence's own.
  LiveWindow window_;  // Outlives the recording, which feeds it.
  std::unique_ptr<Recording> recording_;
  std::unique_ptr<Supervisor> supervisor_;
  Duration queue_lag_{};
  SessionTime accounts_time_;
  std::array<double, kSourceCount> bytes_per_second_{};
};

}  // namespace perfowl
