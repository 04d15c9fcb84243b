#include "stall.h"

#include "core/base/error.h"

namespace perfowl {

absl::StatusOr<MadeStall> StallSettings(PhoneSlot& slot, Duration length,
                                        const SessionStopwatch& stopwatch) {
  // It is never cancelled, so that a client's going cannot leave the process stopped.
  const Deadline deadline = Deadline::In(length + 10s);
  ASSIGN_OR_RETURN(const DtxChannel control,
                   slot.link()->connection().OpenChannel(
                       std::string(kServicePrefix) + "processcontrol", {}, deadline));
  const auto found =
      control.Call("processIdentifierForBundleIdentifier:", {kSettingsApp}, deadline);
  RETURN_IF_ERROR(found.status());
  const int64_t pid = ResultOf(found).AsInt().value_or(0);
  if (pid <= 0)
    return Error(absl::StatusCode::kFailedPrecondition, "app-not-running",
                 "Settings is not running.", "Launch it first.");

  const PhoneChange stopped{PhoneChange::Kind::kStoppedProcess, std::to_string(pid)};
  RETURN_IF_ERROR(slot.changes().Note(stopped));
  TimeRange stall{.from = stopwatch.Now()};
  const absl::Status status =
      control.Call("sendSignal:toPid:", {kStopSignal, pid}, deadline).status();
  const Duration first_answer = stopwatch.Now() - stall.from;
  if (status.ok()) deadline.Sleep(stall.from + length - stopwatch.Now()).IgnoreError();
  stall.to = stopwatch.Now();
  const absl::Status resumed =
      control.Call("sendSignal:toPid:", {kContinueSignal, pid}, deadline).status();
  const Duration second_answer = stopwatch.Now() - stall.to;
  if (resumed.ok() || absl::IsFailedPrecondition(status)) slot.changes().Forget(stopped);
  RETURN_IF_ERROR(status);
  RETURN_IF_ERROR(resumed);
  return MadeStall{stall, std::max(first_answer, second_answer)};
}

}  // namespace perfowl
