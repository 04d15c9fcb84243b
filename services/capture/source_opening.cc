#include "services/capture/source_opening.h"

#include <utility>

#include "absl/strings/str_format.h"
#include "core/base/error.h"

namespace perfowl {
namespace {

constexpr Duration kLongestSilence = 10s;

}  // namespace

SourceOpening::SourceOpening(const SourceRow& row, const SourceEnvironment& environment,
                             SessionLink& link, SourceQueue& queue, Configuration configuration)
    : row_(row),
      environment_(environment),
      link_(link),
      queue_(queue),
      configuration_(configuration),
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
  if (row_.lane == Lane::kOwn && lent_.connection)
    queue_.CountLateReplies(lent_.connection->late_replies() - earlier_late_replies_);
}

absl::Status SourceOpening::Start(const Deadline& deadline) {
  // A tap that will not start on a used connection may only stay silent.
  constexpr Duration kReuseTime = 2s;
  if (row_.lane != Lane::kNone) {
    auto lent = link_.control->ConnectionFor(row_, deadline);
    // Whatever the reason, it is the phone's and not this source's, and may pass.
    if (!lent.ok()) return absl::UnavailableError(CauseOf(lent.status()));
    lent_ = *std::move(lent);
    earlier_late_replies_ = lent_.connection->late_replies();
    ChannelHandlers handlers{
        .on_push = [&queue = queue_](wire::Message message) { queue.Push(std::move(message)); },
        .on_closed = [&queue = queue_](const absl::Status& cause) { queue.Close(cause); }};
    ASSIGN_OR_RETURN(channel_, lent_.connection->OpenChannel(
                                   row_.channel, std::move(handlers),
                                   is_reusing() ? deadline.Within(kReuseTime) : deadline));
  }
  RETURN_IF_ERROR(deadline.Check());
  started_ = true;
  return source_->Start(is_reusing() ? deadline.Within(kReuseTime) : deadline);
}

absl::Status SourceOpening::Serve(const Cancellation& stop) {
  last_message_ = SteadyNow();
  SteadyTime next_poll = SteadyNow();
  const Duration patience = 2 * link_.control->answer_time();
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

    const absl::Status polled = source_->Poll(Deadline::In(patience, stop));
    if (!stop.cancelled()) RETURN_IF_ERROR(polled);
    if (SteadyNow() >= next_counts_) ReportFilterCounts();
    if (row_.period > 0s)
      next_poll += *row_.period * ((SteadyNow() - next_poll) / *row_.period + 1);
  }
  return absl::OkStatus();
}

PhoneSlot::Stop SourceOpening::Stop(const Deadline& deadline) {
  if (!started_ || source_->Stop(deadline).ok()) return PhoneSlot::Stop::kConfirmed;
  return channel_.open() && !link_.lost.cancelled() ? PhoneSlot::Stop::kUnconfirmed
                                                    : PhoneSlot::Stop::kConnectionLost;
}

void SourceOpening::Discard(bool for_good) {
  if (lent_.connection) link_.control->Discard(row_, *lent_.connection, for_good);
}

absl::Status SourceOpening::Filter(std::string_view bytes, int32_t app_pid) {
  queue_.CountConsumed(bytes.size());
  return filter_->Filter(bytes, AppPids::Only(app_pid), *this);
}

absl::StatusOr<Target> SourceOpening::AskTarget(const Deadline& deadline) {
  return link_.app.Refresh(deadline);
}

std::string SourceOpening::ExecutableOf(int32_t pid, const Deadline& deadline) {
  const auto reply =
      link_.control->Ask(link_.control->device_info(), "execnameForPid:", {pid}, deadline);
  return ResultOf(reply).AsString().value_or("");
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
  } else if (const absl::Status filtered =
                 filter_->Filter(message.body, app_state().Now().pids, *this);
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
