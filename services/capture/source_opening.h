#pragma once

#include <functional>
#include <memory>

#include "services/capture/phone_slot.h"
#include "services/capture/session_link.h"
#include "services/capture/source_queue.h"
#include "services/sources/shared_kernel_trace.h"

namespace perfowl {

// What all of a session's sources share. It outlives them.
struct SourceEnvironment {
  CapturePlan plan;
  MetricSet selected;
  InstalledApp app;
  PhoneSlot& slot;
  Inbox& inbox;
  SessionScreenshots& screenshots;
  // Keeps a flood's wire bytes; empty unless the plan asks for that.
  std::function<void(SourceId, std::string_view body)> keep_wire;
  mutable SharedKernelTrace kernel_trace{plan.SourcesFor(selected)};
};

// Which of its configurations a source is opened with. Each is tried if the one before is refused.
enum class Configuration { kUsual, kShort, kWide };

// One opening of one source, from its channel to its confirmed stop: it takes the phone's messages
// off the queue, through the edge filter, to the session. Used on the source's thread alone.
class SourceOpening final : private SourceIo {
 public:
  SourceOpening(const SourceRow& row, const SourceEnvironment& environment, SessionLink& link,
                SourceQueue& queue, Configuration configuration);
  // Closes the channel, and passes on what had arrived by then.
  ~SourceOpening() override;

  absl::Status Start(const Deadline& deadline);
  // Whether its connection has served this source before.
  bool is_reusing() const { return lent_.served_before; }

  // Serves the stream until `stop` is cancelled, which is OK, or until a fault: RESOURCE_EXHAUSTED
  // with the reason "overload" if the queue overflowed, DEADLINE_EXCEEDED if it went silent.
  absl::Status Serve(const Cancellation& stop);

  // One that was never started counts as confirmed.
  PhoneSlot::Stop Stop(const Deadline& deadline);

  // Keeps its connection from being used again, as ControlLink::Discard does.
  void Discard(bool for_good);

 private:
  const CapturePlan& plan() const override { return environment_.plan; }
  const MetricSet& selected() const override { return environment_.selected; }
  const InstalledApp& app() const override { return environment_.app; }
  PhoneChanges& changes() override { return environment_.slot.changes(); }
  SharedKernelTrace& kernel_trace() override { return environment_.kernel_trace; }
  const PhoneProfile& profile() const override { return link_.control->profile(); }
  Phone& phone() override { return environment_.slot.phone(); }
  SessionScreenshots& screenshots() override { return environment_.screenshots; }
  SessionTime Now() const override { return environment_.inbox.stopwatch().Now(); }
  bool wide() const override { return configuration_ == Configuration::kWide; }
  bool shortened() const override { return configuration_ == Configuration::kShort; }
  std::string ExecutableOf(int32_t pid, const Deadline& deadline) override;
  AppState& app_state() override { return link_.app.state(); }
  absl::StatusOr<Target> AskTarget(const Deadline& deadline) override;
  absl::StatusOr<wire::Message> Call(std::string_view selector, const wire::Arguments& arguments,
                                     const Deadline& deadline) override;
  absl::Status Send(std::string_view selector) override { return channel_.Send(selector); }
  absl::Status Filter(std::string_view bytes, int32_t app_pid) override;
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
  SessionLink& link_;
  SourceQueue& queue_;
  const Configuration configuration_;
  const FilterCounts earlier_counts_;  // Of the openings before this one.
  FilterCounts own_counts_;
  std::unique_ptr<Source> source_;
  std::unique_ptr<EdgeFilter> filter_;
  ControlLink::Lent lent_;
  uint64_t earlier_late_replies_ = 0;
  DtxChannel channel_;
  bool started_ = false;
  bool hole_reported_ = false;
  bool filter_failed_ = false;
  SteadyTime last_message_ = SteadyNow();
  SteadyTime next_counts_ = SteadyNow();
};

}  // namespace perfowl
