#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "services/base/descriptor.h"
#include "services/device/plist_client.h"
#include "services/sources/source.h"

namespace perfowl {

// What the sources of log lines share: a connection to com.apple.os_trace_relay for each process.
// The relay needs no tunnel and no image, and sends nothing while a process is quiet.
class LogRelaySource : public Source {
 public:
  // `id` says whose readers its filter has.
  LogRelaySource(SourceIo& io, SourceId id) : Source(io), id_(id) {}

  // The relay ends with its connection, and confirms nothing.
  absl::Status Stop(const Deadline& deadline) override;
  std::unique_ptr<EdgeFilter> MakeFilter() override;

 protected:
  // Sees each line before the features' readers do.
  virtual void OnLine(const wire::LogLine& line) = 0;

  // The pids of the running processes that have these names.
  absl::StatusOr<std::vector<int32_t>> PidsOf(std::initializer_list<std::string_view> names,
                                              const Deadline& deadline);
  absl::Status Listen(int32_t pid, const Deadline& deadline);
  // Each open relay is read for a while more, since a process's last lines can follow its death.
  void CloseSoon();

  // Waits for lines, a Wake or the deadline's cancellation, and filters those that have come.
  absl::Status ReadLines(const Deadline& deadline);
  void Wake() const { wakeup_.Signal(); }

 private:
  struct Relay {
    PlistClient client;
    int32_t pid = 0;
    std::string unread;
    std::optional<SteadyTime> closes;
  };

  absl::StatusOr<PlistClient> Request(const Plist& request, Plist& reply, const Deadline& deadline);
  // Returns whether anything came.
  absl::StatusOr<bool> Drain(Relay& relay);

  const SourceId id_;
  const Wakeup wakeup_;
  std::vector<Relay> relays_;
};

}  // namespace perfowl
