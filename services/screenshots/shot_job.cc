#include "services/screenshots/shot_job.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "services/screenshots/shot_process.h"

namespace perfowl {
namespace {

constexpr int kPicturesPerProcess = 1000;
constexpr Duration kIdleLimit = 30s;
// A picture takes some tenths of a second, but only of what a busy machine has to spare.
constexpr Duration kPictureLimit = 120s;

}  // namespace

struct ShotJob::State {
  State(std::string png, ShotFormat format, std::string previous)
      : png(std::move(png)), format(format), previous(std::move(previous)) {}

  void Run(ShotProcess& process, const Deadline& deadline) {
    const SteadyTime began = SteadyNow();
    absl::StatusOr<Shot> shot = process.Make(png, format, previous, deadline);
    const std::lock_guard lock(mutex);
    result = {std::move(shot), SteadyNow() - began};
    finished.notify_all();
  }

  const std::string png;
  const ShotFormat format;
  const std::string previous;
  std::mutex mutex;
  std::condition_variable finished;
  std::optional<Result> result;
};

class ShotJob::Worker {
 public:
  ~Worker() {
    ending_.Cancel();
    thread_.join();
  }

  void Add(const std::shared_ptr<State>& job) {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(job);
    changed_.notify_one();
  }

 private:
  void Run() {
    ShotProcess process(OwnProgram(), kPicturesPerProcess);
    while (!ending_.cancelled()) {
      if (const std::shared_ptr<State> job = Next()) {
        job->Run(process, Deadline::In(kPictureLimit, ending_));
      } else {
        process.Rest();
      }
    }
  }

  // Null if none comes for a while.
  std::shared_ptr<State> Next() {
    std::shared_ptr<State> job;
    const auto take = [&] {
      for (; !job && !waiting_.empty(); waiting_.pop_front()) job = waiting_.front().lock();
      return job != nullptr;
    };
    Deadline::In(kIdleLimit, ending_).WaitUntil(mutex_, changed_, take).IgnoreError();
    return job;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::weak_ptr<State>> waiting_;
  const Cancellation ending_;
  std::thread thread_{&Worker::Run, this};
};

ShotJob::ShotJob(std::string png, ShotFormat format, std::string previous)
    : state_(std::make_shared<State>(std::move(png), format, std::move(previous))) {
  static Worker worker;
  worker.Add(state_);
}

ShotJob::Result* ShotJob::Wait(const Deadline& deadline) {
  const absl::Status waited = deadline.WaitUntil(state_->mutex, state_->finished,
                                                 [&] { return state_->result.has_value(); });
  return waited.ok() ? &*state_->result : nullptr;
}

}  // namespace perfowl
