#include "services/capture/source_runner.h"

#include <utility>

#include "core/base/error.h"

namespace perfowl {
namespace {

constexpr size_t kHeavyQueueBytes = size_t{64} << 20;
constexpr size_t kLightQueueBytes = size_t{16} << 20;
constexpr Duration kStartTime = 10s;
constexpr Duration kConfirmTime = 4s;

bool IsOverload(const absl::Status& status) { return ReasonOf(status) == "overload"; }

bool IsFinal(const absl::Status& status) {
  return absl::IsUnimplemented(status) || absl::IsFailedPrecondition(status);
}

}  // namespace

SourceRunner::SourceRunner(const SourceRow& row, const SourceEnvironment& environment)
    : row_(row),
      environment_(environment),
      queue_(row.lane == Lane::kOwn ? kHeavyQueueBytes : kLightQueueBytes),
      wanted_(!row.kperf),
      thread_(&SourceRunner::Run, this) {}

SourceRunner::~SourceRunner() {
  Finish();
  thread_.join();
}

void SourceRunner::SetGeneration(std::shared_ptr<Generation> generation) {
  const std::lock_guard lock(mutex_);
  generation_.swap(generation);
  given_up_ = false;
  phase_ = Phase::kIdle;
  stop_.Cancel();
  changed_.notify_all();
}

void SourceRunner::SetWanted(bool wanted) {
  const std::lock_guard lock(mutex_);
  if (wanted && !row_.kperf && row_.has_wide_config && !wide_.exchange(true)) stop_.Cancel();
  if (std::exchange(wanted_, wanted) == wanted) return;
  given_up_ = false;
  phase_ = Phase::kIdle;
  if (!wanted) stop_.Cancel();
  changed_.notify_all();
}

void SourceRunner::Finish(const std::string& limit) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(finishing_, true)) return;
  limit_ = limit;
  stop_.Cancel();
  changed_.notify_all();
}

bool SourceRunner::finished() const {
  const std::lock_guard lock(mutex_);
  return finished_;
}

bool SourceRunner::AwaitOutcome(const Deadline& deadline) {
  const auto settled = [&] { return phase_ >= Phase::kStreaming || !wanted_ || finishing_; };
  return deadline.WaitUntil(mutex_, changed_, settled).ok();
}

void SourceRunner::Run() {
  ReopenBudget budget;
  bool opened_before = false;
  std::weak_ptr<Generation> previous;
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return finishing_ || (wanted_ && generation_ && !given_up_); });
    if (finishing_) break;
    std::shared_ptr<Generation> generation = generation_;
    const Cancellation stop = stop_ = Cancellation();
    lock.unlock();

    const bool reopening = previous.lock() == generation;
    previous = generation;
    if (!reopening) budget = {};
    if (std::exchange(opened_before, true)) queue_.CountReopen();
    const absl::Status ended = RunOpening(*generation, reopening, stop);
    generation.reset();
    if (IsOverload(ended)) {
      Finish(CauseOf(ended));
    } else if (!ended.ok() && !IsFinal(ended)) {
      const SessionTime now = environment_.inbox.stopwatch().Now();
      const Duration pause = budget.Take(now) - now;
      Deadline::In(pause, stop).Sleep(pause).IgnoreError();
    }
    lock.lock();
    if (IsFinal(ended) && !stop.cancelled()) given_up_ = true;
  }
  if (!limit_.empty() && (wanted_ || opened_before)) {
    environment_.inbox.Post(host::SourceChanged{row_.id, {SourceState::kFailed, limit_, true}});
  }
  finished_ = true;
  environment_.inbox.Wake();
}

absl::Status SourceRunner::RunOpening(Generation& generation, bool reopening,
                                      const Cancellation& stop) {
  absl::Status status;
  if (const SourceStatus probed = generation.link().StatusOf(row_.id);
      probed.state == SourceState::kMissing) {
    status = absl::UnimplementedError(probed.reason);
  } else if (row_.kperf) {
    status = environment_.slot.kperf().Acquire(row_.id, stop);
  }
  if (!status.ok()) {
    if (stop.cancelled()) return absl::OkStatus();
    ReportFault(status);
    return status;
  }

  bool confirmed = false;
  status = Stream(generation, reopening, stop, confirmed);
  if (row_.kperf) environment_.slot.kperf().Release(row_.id, confirmed);
  if (generation.lost().cancelled()) {
    Report(Phase::kDown, {SourceState::kFailed, "the phone was disconnected"});
    return absl::OkStatus();
  }
  if (status.ok()) environment_.slot.OnSourceStopped(row_.id, confirmed);
  if (status.ok() && confirmed) {
    Report(Phase::kIdle, {SourceState::kPrepared});
  } else if (status.ok()) {
    Report(Phase::kDown, {SourceState::kTimedOut, kUnconfirmedStop});
  }
  return status;
}

absl::Status SourceRunner::Stream(Generation& generation, bool reopening, const Cancellation& stop,
                                  bool& confirmed) {
  Report(Phase::kOpening, {SourceState::kActivating});
  SourceOpening opening(row_, environment_, generation, queue_, wide_);
  absl::Status status = opening.Start(reopening, Deadline::In(kStartTime, stop));
  if (status.ok()) {
    Report(Phase::kStreaming, {SourceState::kStreaming});
    status = opening.Serve(stop);
  } else if (stop.cancelled()) {
    status = absl::OkStatus();
  }
  const bool refused = absl::IsFailedPrecondition(status) && ReasonOf(status) != "kperf-busy";
  if (refused && row_.has_wide_config && !wide_.exchange(true)) status = absl::OkStatus();
  const bool is_fault = !status.ok() && !IsOverload(status) && !absl::IsAborted(status);
  if (is_fault && !generation.lost().cancelled()) ReportFault(status);
  // After a fault, only kperf is worth a long wait: its next owner depends on the answer.
  const Duration patience = status.ok() || row_.kperf ? kConfirmTime : 500ms;
  confirmed = opening.Stop(Deadline::In(patience, generation.lost())).ok();
  return status;
}

void SourceRunner::Report(Phase phase, SourceStatus status) {
  environment_.inbox.Post(host::SourceChanged{row_.id, std::move(status)});
  const std::lock_guard lock(mutex_);
  phase_ = phase;
  changed_.notify_all();
}

void SourceRunner::ReportFault(const absl::Status& fault) {
  const std::string reason = ReasonOf(fault);
  SourceState state = SourceState::kFailed;
  if (absl::IsUnimplemented(fault)) state = SourceState::kMissing;
  if (absl::IsDeadlineExceeded(fault) || reason == "device-unresponsive") {
    state = SourceState::kTimedOut;
  }
  const std::string cause = CauseOf(fault);
  Report(Phase::kDown, {state, reason.starts_with("lease-") ? reason + ": " + cause : cause});
}

}  // namespace perfowl
