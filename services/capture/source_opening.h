#pragma once

#include <functional>
#include <memory>

#include "services/capture/generation.h"
#include "services/capture/phone_slot.h"
#include "services/capture/source_queue.h"

namespace perfowl {

// What all of a session's sources share. It outlives them.
struct SourceEnvironment {
  CapturePlan plan;
  MetricSet selected;
  PhoneSlot& slot;
  Inbox& inbox;
  SessionScreenshots& screenshots;
  // Keeps a flood's wire bytes; empty unless the plan asks for that.
  std::function<void(SourceId, std::string_view body)> keep_wire;
};

// One opening of one source, from its channel to its confirmed stop: it takes the phone's messages
// off the queue, through the edge filter, to the session. Used on the source's thread alone.
class SourceOpening final : private SourceIo {
 public:
  SourceOpening(const SourceRow& row, const SourceEnvironment& environment, Generation& generation,
                SourceQueue& queue, bool wide);
  // Closes the channel, and passes on what had arrived by then.
  ~SourceOpening() override;

  absl::Status Start(bool reopening, const Deadline& deadline);

  // Serves the stream until `stop` is cancelled, which is OK, or until a fault: RESOURCE_EXHAUSTED
  // with the reason "overload" if the queue overflowed, DEADLINE_EXCEEDED if it went silent.
  absl::Status Serve(const Cancellation& stop);

  // OK if the phone confirms that the source has stopped, or if it was never started.
  absl::Status Stop(const Deadline& deadline);

 private:
  const CapturePlan& plan() const override { return environment_.plan; }
  const MetricSet& selected() const override { return environment_.selected; }
  const PhoneProfile& profile() const override { return generation_.link().profile(); }
  Phone& phone() override { return environment_.slot.phone(); }
  SessionScreenshots& screenshots() override { return environment_.screenshots; }
  SessionTime Now() const override { return environment_.inbox.stopwatch().Now(); }
  bool wide() const override { return wide_; }
  Target target() const override { return generation_.app().target(); }
  absl::StatusOr<Target> AskTarget(const Deadline& deadline) override;
  absl::StatusOr<wire::Message> Call(std::string_view selector, const wire::Arguments& arguments,
                                     const Deadline& deadline) override;
  void Deliver(wire::Message message) override { queue_.Push(std::move(message)); }
  void CountConsumed(size_t size) override { queue_.CountConsumed(size); }
  absl::Status Await(const Deadline& deadline, const std::function<bool()>& done) override;
  void Emit(RecordKind kind, std::string_view payload) override;

  // Takes one message, if one comes by `deadline`. Returns whether it did.
  absl::StatusOr<bool> Pump(const Deadline& deadline);
  // The queue's next message. A hole is recorded where it lies, even while the source stops.
  absl::StatusOr<std::optional<wire::Message>> Pop(const Deadline& deadline);
  absl::Status Consume(wire::Message message);
  void ReportFilterCounts();

  const SourceRow& row_;
  const SourceEnvironment& environment_;
  Generation& generation_;
  SourceQueue& queue_;
  const bool wide_;
  const FilterCounts earlier_counts_;  // Of the openings before this one.
  FilterCounts own_counts_;
  std::unique_ptr<Source> source_;
  std::unique_ptr<EdgeFilter> filter_;
  std::shared_ptr<DtxConnection> own_connection_;
  DtxChannel channel_;
  bool started_ = false;
  bool hole_reported_ = false;
  bool filter_failed_ = false;
  SteadyTime last_message_ = SteadyNow();
  SteadyTime next_counts_ = SteadyNow();
};

}  // namespace perfowl
