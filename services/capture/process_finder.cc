#include "services/capture/process_finder.h"

#include "core/base/error.h"
#include "services/device/errors.h"

namespace perfowl {
namespace {

// Listings say /private/var where the process list says /var.
std::string_view WithoutPrivate(std::string_view path) {
  constexpr std::string_view kPrivate = "/private";
  if (path.starts_with(kPrivate)) path.remove_prefix(kPrivate.size());
  if (path.ends_with('/')) path.remove_suffix(1);
  return path;
}

// The executable's folder and name.
std::pair<std::string, std::string> PathOf(const wire::Value& process) {
  const std::string path(WithoutPrivate(process["realAppName"].AsString().value_or("")));
  const size_t slash = path.rfind('/');
  if (slash == std::string::npos) return {};
  return {path.substr(0, slash), path.substr(slash + 1)};
}

Target TargetOf(const wire::Value& process) {
  return {static_cast<int32_t>(process["pid"].AsInt().value_or(0)),
          process["foregroundRunning"].AsBool().value_or(false)};
}

// A refusal is an answer too.
absl::Status UnlessAnswered(const absl::Status& status) {
  return absl::IsDeadlineExceeded(status) || absl::IsCancelled(status) ||
                 ReasonOf(status) == device::kUnresponsive ||
                 ReasonOf(status) == device::kConnectionLost
             ? status
             : absl::OkStatus();
}

}  // namespace

absl::StatusOr<ProcessFinder::Answer> ProcessFinder::Find(Target last, bool may_list,
                                                          const Deadline& deadline) {
  std::optional<Target> state;
  if (last.pid != 0) {
    ASSIGN_OR_RETURN(state, StateOf(last.pid, deadline));
    if (state && state->pid != 0) return Answer{*state, true};
  }
  ASSIGN_OR_RETURN(const std::optional<int32_t> pid, PidOfBundle(deadline));
  if (pid == 0) return Answer{{}, true};
  if (pid) {
    ASSIGN_OR_RETURN(const std::optional<Target> own, StateOf(*pid, deadline));
    if (own) return Answer{*own, true};
  }
  if (!may_list) return Answer{pid && pid != last.pid ? Target{*pid} : state.value_or(last)};
  ASSIGN_OR_RETURN(const Target listed, FindInList(pid, deadline));
  return Answer{listed, true, true};
}

absl::StatusOr<Target> ProcessFinder::FindInList(std::optional<int32_t> pid,
                                                 const Deadline& deadline) {
  const auto reply = link_.device_info().Call("runningProcesses", {}, deadline);
  RETURN_IF_ERROR(reply.status());
  const wire::Value processes = ResultOf(reply);
  if (!processes.is_array()) return device::ProtocolError("its process list is not a list");
  // While one process is dying beside its successor, the one in front or the newer is the app.
  const auto rank = [](const wire::Value& process) {
    const Target target = TargetOf(process);
    return std::pair(target.foreground, target.pid);
  };
  wire::Value found;
  for (const wire::Value process : processes) {
    // A test run installs the app afresh, which moves it away from the path that Prepare saw.
    const bool is_app = IsApp(process) || (pid && process["pid"].AsInt() == pid);
    if (is_app && rank(process) > rank(found)) found = process;
  }
  return Adopt(found);
}

bool ProcessFinder::IsAt(std::string_view path) const {
  return WithoutPrivate(path) == WithoutPrivate(app_.path);
}

Target ProcessFinder::Adopt(const wire::Value& process) {
  const std::string folder = PathOf(process).first;
  if (!folder.empty() && !IsAt(folder)) {
    app_.path = folder;
    moved_ = true;
  }
  const Target target = TargetOf(process);
  seen_pid_ = target.pid;
  return target;
}

absl::StatusOr<std::optional<int32_t>> ProcessFinder::PidOfBundle(const Deadline& deadline) {
  const auto reply = link_.Ask(process_control_,
                               "processIdentifierForBundleIdentifier:", {app_.bundle_id}, deadline);
  RETURN_IF_ERROR(UnlessAnswered(reply.status()));
  const std::optional<int64_t> pid = ResultOf(reply).AsInt();
  // No phone is known to answer for an extension.
  if (app_.extension && pid <= 0) return std::nullopt;
  return pid ? std::optional(std::max(static_cast<int32_t>(*pid), 0)) : std::nullopt;
}

absl::StatusOr<std::optional<Target>> ProcessFinder::StateOf(int32_t pid,
                                                             const Deadline& deadline) {
  const auto reply = link_.Ask(link_.device_info(), "runningProcessWithPid:", {pid}, deadline);
  RETURN_IF_ERROR(UnlessAnswered(reply.status()));
  return reply.ok() ? std::optional(Adopt(ResultOf(reply))) : std::nullopt;
}

bool ProcessFinder::IsApp(const wire::Value& process) const {
  if (const wire::Value id = process["bundleIdentifier"]; id.kind() == wire::Value::Kind::kString) {
    return id.Is(app_.bundle_id);
  }
  // Never by name: two apps can share one. An extension's executable lies deeper in the bundle.
  const auto [folder, file] = PathOf(process);
  return !folder.empty() && IsAt(folder) && (app_.executable.empty() || file == app_.executable);
}

}  // namespace perfowl
