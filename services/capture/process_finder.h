#pragma once

#include <optional>

#include "services/capture/control_link.h"
#include "services/device/phone.h"

namespace perfowl {

// Asks a phone which process is an app's, and whether it is in front. The whole process list is
// 80 KB and costs the phone CPU that would show in the measurement, so it is read only where the
// questions about one bundle or one pid do not tell. Not thread-safe.
class ProcessFinder {
 public:
  struct Answer {
    Target target;
    bool confirmed = false;  // The phone has just said where the app is, and not only that it runs.
    bool listed = false;     // The whole list was read.
  };

  // `link` and `process_control`, which may be closed, outlive the finder.
  ProcessFinder(InstalledApp app, ControlLink& link, const DtxChannel& process_control)
      : app_(std::move(app)), link_(link), process_control_(process_control) {}

  // `last` is what was known before, and stands where nothing cheap says otherwise.
  absl::StatusOr<Answer> Find(Target last, bool may_list, const Deadline& deadline);

  // Whether `path` is the app's folder.
  bool IsAt(std::string_view path) const;

  // Whether, since the last call, the app has been found in another folder than it was in before.
  bool TakeMoved() { return std::exchange(moved_, false); }
  // Whether the folder of this process has been looked at.
  bool HasSeen(int32_t pid) const { return pid == seen_pid_; }

 private:
  // Each gives nothing if the phone would not say, and fails if it did not answer.
  absl::StatusOr<std::optional<int32_t>> PidOfBundle(const Deadline& deadline);
  absl::StatusOr<std::optional<Target>> StateOf(int32_t pid, const Deadline& deadline);

  absl::StatusOr<Target> FindInList(std::optional<int32_t> pid, const Deadline& deadline);
  bool IsApp(const wire::Value& process) const;
  Target Adopt(const wire::Value& process);

  InstalledApp app_;
  bool moved_ = false;
  int32_t seen_pid_ = 0;
  ControlLink& link_;
  const DtxChannel& process_control_;
};

}  // namespace perfowl
