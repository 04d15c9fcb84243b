#include "core/base/error.h"
#include "core/features/screenshots/screenshots.h"
#include "services/device/errors.h"
#include "services/sources/log_relay.h"

namespace perfowl {
namespace {

// The app's own log, which it follows from process to process.
class AppLines final : public LogRelaySource {
 public:
  explicit AppLines(SourceIo& io)
      : LogRelaySource(io, sources::kAppLines),
        watch_(io.app_state().listeners().Add([this] { Wake(); })) {}

  absl::Status Start(const Deadline& deadline) override { return Follow(deadline); }

  absl::Status Poll(const Deadline& deadline) override {
    RETURN_IF_ERROR(Follow(deadline));
    absl::Status status = ReadLines(deadline);
    if (status.ok()) return status;
    // A phone may end the relay with its process.
    ASSIGN_OR_RETURN(const Target now, io().AskTarget(deadline));
    return now.pid == pid_ ? status : absl::OkStatus();
  }

 private:
  absl::Status Follow(const Deadline& deadline) {
    const int32_t pid = io().target().pid;
    if (pid == pid_) return absl::OkStatus();
    CloseSoon();
    pid_ = pid;
    return pid == 0 ? absl::OkStatus() : Listen(pid, deadline);
  }

  void OnLine(const wire::LogLine& line) override {
    if (const std::optional<bool> active = ActiveAfter(line))
      io().app_state().SetActive(static_cast<int32_t>(line.pid), *active);
  }

  int32_t pid_ = 0;
  const Listeners::Registration watch_;
};

}  // namespace

std::vector<SourceRow> AppLinesSources() {
  return {
      {.id = sources::kAppLines, .lane = Lane::kNone, .make = MakeSource<AppLines>, .period = 0s}};
}

}  // namespace perfowl
