#include "services/capture/source_opening.h"

#include <utility>

#include "absl/strings/str_format.h"
#include "core/base/error.h"

namespace perfowl {
namespace {

constexpr Duration kLongestSilence = 10s;

}  // namespace

SourceOpening::SourceOpening(const SourceRow& row, const SourceEnvironment& environment,
                             Generation& generation, SourceQueue& queue, bool wide)
    : row_(row),
      environment_(environment),
      generation_(generation),
      queue_(queue),
      wide_(wide),
      earlier_counts_(queue.Counts().filter) {
  queue_.Reset();
  source_ = row.make(*this);
  filter_ = source_->MakeFilter();
}

SourceOpening::~SourceOpening() {
  channel_.Close();
  while (true) {
    auto message = Pop(Deadline::In(0s));
    if (!message.ok() || !*message) break;
    Consume(**std::move(message)).IgnoreError();
  }
  if (filter_) filter_->Flush(*this);
  ReportFilterCounts();
  if (own_connection_) queue_.CountLateReplies(own_connection_->counters().late_replies);
}

absl::Status SourceOpening::Start(bool reopening, const Deadline& deadline) {
  if (row_.lane != Lane::kNone) {
    ChannelHandlers handlers{
        .on_push = [&queue = queue_](wire::Message message) { queue.Push(std::move(message)); },
        .on_closed = [&queue = queue_](const absl::Status& cause) { queue.Close(cause); }};
    ASSIGN_OR_RETURN(channel_, generation_.OpenChannel(row_, reopening, std::move(handlers),
                                                       deadline, own_connection_));
  }
  RETURN_IF_ERROR(deadline.Check());
  started_ = true;
  return source_->Start(deadline);
}

absl::Status SourceOpening::Serve(const Cancellation& stop) {
  last_message_ = SteadyNow();
  SteadyTime next_poll = SteadyNow();
  while (!stop.cancelled()) {
    if (queue_.AtHole()) {
      return Error(absl::StatusCode::kResourceExhausted, "overload",
                   absl::StrFormat("its queue overflowed at %.1f s, after %d bytes",
                                   ToSeconds(Now()), queue_.Counts().bytes_received),
                   "");
    }
    const SteadyTime until = row_.period ? next_poll : last_message_ + kLongestSilence;
    ASSIGN_OR_RETURN(const bool pumped, Pump(Deadline::In(until - SteadyNow(), stop)));
    if (pumped || stop.cancelled()) continue;
    if (!row_.period) return absl::DeadlineExceededError("no data or heartbeat for 10 s");

    const absl::Status polled = source_->Poll(Deadline::In(kLongestSilence, stop));
    if (!stop.cancelled()) RETURN_IF_ERROR(polled);
    next_poll += *row_.period * ((SteadyNow() - next_poll) / *row_.period + 1);
  }
  return absl::OkStatus();
}

absl::Status SourceOpening::Stop(const Deadline& deadline) {
  return started_ ? source_->Stop(deadline) : absl::OkStatus();
}

absl::StatusOr<Target> SourceOpening::AskTarget(const Deadline& deadline) {
  return generation_.app().Refresh(deadline);
}

absl::StatusOr<wire::Message> SourceOpening::Call(std::string_view selector,
                                                  const wire::Arguments& arguments,
                                                  const Deadline& deadline) {
  return channel_.Call(selector, arguments, deadline);
}

absl::Status SourceOpening::Await(const Deadline& deadline, const std::function<bool()>& done) {
  while (!done()) {
    RETURN_IF_ERROR(Pump(deadline).status());
    if (!done()) RETURN_IF_ERROR(deadline.Check());
  }
  return absl::OkStatus();
}

void SourceOpening::Emit(RecordKind kind, std::string_view payload) {
  environment_.inbox.Post(Inbox::Record{row_.id, kind, std::string(payload)});
}

absl::StatusOr<std::optional<wire::Message>> SourceOpening::Pop(const Deadline& deadline) {
  if (queue_.AtHole() && !std::exchange(hole_reported_, true)) {
    environment_.inbox.Post(host::MessagesDropped{row_.id});
  }
  return queue_.Pop(deadline);
}

absl::StatusOr<bool> SourceOpening::Pump(const Deadline& deadline) {
  ASSIGN_OR_RETURN(std::optional<wire::Message> message, Pop(deadline));
  if (!message) return false;
  last_message_ = SteadyNow();
  RETURN_IF_ERROR(Consume(*std::move(message)));
  if (last_message_ >= next_counts_) ReportFilterCounts();
  return true;
}

absl::Status SourceOpening::Consume(wire::Message message) {
  if (filter_ && environment_.keep_wire) environment_.keep_wire(row_.id, message.body);
  if (message.type() == wire::MessageType::kCompressed) {
    // One that cannot be decompressed goes on as it is, to be counted as unknown.
    if (const auto view = message.Parse(); view.ok()) message.body = view->PlainBody();
  }
  absl::Status inspected = source_->Inspect(message);
  if (!filter_) {
    ++own_counts_.matched;
    environment_.inbox.Post(Inbox::Record{row_.id, kDtxBody, std::move(message.body)});
  } else if (filter_failed_) {
    ++own_counts_.rejected;
  } else if (const absl::Status filtered = filter_->Filter(message.body, target().pid, *this);
             !filtered.ok()) {
    filter_failed_ = true;
    return absl::DataLossError(CauseOf(filtered));
  }
  return inspected;
}

void SourceOpening::ReportFilterCounts() {
  FilterCounts counts = earlier_counts_;
  counts.Add(own_counts_);
  if (filter_) counts.Add(filter_->Counts());
  queue_.SetFilterCounts(std::move(counts));
  next_counts_ = SteadyNow() + 900ms;
}

}  // namespace perfowl
