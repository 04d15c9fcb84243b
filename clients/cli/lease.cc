#include "clients/cli/lease.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <future>
#include <thread>

#include "absl/strings/str_format.h"
#include "clients/cli/interrupts.h"
#include "clients/cli/profile_commands.h"
#include "clients/cli/terminal.h"
#include "core/base/text.h"
#include "proto/json/printer.h"

namespace perfowl::cli {
namespace {

template <typename Enum>
Enum Chosen(const std::string& word, Enum otherwise = {}) {
  return EnumOfWord<Enum>(word).value_or(otherwise);
}

v1::StartMode UsualMode(const Arguments& arguments) {
  if (!arguments.launch_arguments.empty() || !arguments.environment.empty())
    return v1::START_MODE_RELAUNCH;
  if (!arguments.test_command.empty()) return v1::START_MODE_ATTACH;
  const bool repeats =
      arguments.repeat > 0 || !arguments.baseline.empty() || arguments.command == "ab";
  return repeats ? v1::START_MODE_RELAUNCH : v1::START_MODE_LAUNCH;
}

v1::CaptureOptions OptionsFor(const Arguments& arguments) {
  v1::CaptureOptions options;
  options.mutable_only()->Add(arguments.only.begin(), arguments.only.end());
  options.mutable_exclude()->Add(arguments.exclude.begin(), arguments.exclude.end());
  options.mutable_include()->Add(arguments.include.begin(), arguments.include.end());
  if (arguments.logs) options.add_include("logs");
  options.set_debug_logs(arguments.debug_logs);
  options.mutable_signposts()->Add(arguments.signposts.begin(), arguments.signposts.end());
  options.mutable_arguments()->Add(arguments.launch_arguments.begin(),
                                   arguments.launch_arguments.end());
  options.mutable_environment()->insert(arguments.environment.begin(), arguments.environment.end());
  AskForStacks(arguments.profile, options);
  options.set_screenshots(Chosen<v1::ScreenshotMode>(arguments.screenshots));
  options.set_raw(Chosen<v1::RawMode>(arguments.raw));
  options.set_frame_source(Chosen<v1::FrameSource>(arguments.frame_source));
  options.set_mode(Chosen(arguments.mode, UsualMode(arguments)));
  return options;
}

v1::PrepareRequest RequestFor(const Arguments& arguments) {
  v1::PrepareRequest request;
  request.set_udid(arguments.device);
  request.set_bundle_id(arguments.app);
  request.set_holder(Holder());
  request.set_try_nearest_ios(arguments.try_nearest_ios);
  request.set_wait_s(ToSeconds(arguments.wait.value_or(0s)));
  request.set_connection(arguments.connection);
  request.set_condition(arguments.condition);
  request.set_wait_cool_s(ToSeconds(arguments.wait_cool.value_or(0s)));
  request.set_clear_data(arguments.clear_data);
  *request.mutable_options() = OptionsFor(arguments);
  return request;
}

}  // namespace

std::string UserAtHost() {
  std::array<char, 128> host{};
  gethostname(host.data(), host.size() - 1);
  const passwd* user = getpwuid(getuid());
  return ValidUtf8(
      absl::StrFormat("%.64s@%s", user == nullptr ? "someone" : user->pw_name, host.data()));
}

std::string Holder() { return absl::StrFormat("%s (pid %d)", UserAtHost(), getpid()); }

absl::StatusOr<std::unique_ptr<Lease>> Lease::Prepare(const Arguments& arguments,
                                                      const DaemonClient& daemon,
                                                      const Package* package) {
  std::unique_ptr<Lease> lease(new Lease(arguments, daemon));
  RETURN_IF_ERROR(lease->PrepareAgain(package));
  return lease;
}

absl::Status Lease::PrepareAgain(const Package* package) {
  v1::PrepareRequest request = RequestFor(arguments_);
  request.set_lease_id(id_);
  if (package != nullptr) request.set_package_id(package->id());
  // A session never changes its route unasked.
  if (!connection_.empty()) request.set_connection(connection_);
  const bool is_quiet = !id_.empty() && package != nullptr;
  std::string shown;
  absl::Status status = daemon_.Stream<v1::PrepareResponse>(
      request,
      [&](const v1::PrepareResponse& progress) {
        id_ = progress.lease_id();
        connection_ = progress.device().connection();
        const bool is_news = progress.slow() &&
                             !(is_quiet && progress.state() == v1::CAPTURE_STATE_DEVICE_PREPARING);
        if (is_news && std::exchange(shown, progress.progress()) != progress.progress())
          Note(shown, Style::kDim);
        return absl::OkStatus();
      },
      [] { return Interrupt() == 0; });
  if (Interrupt() != 0)
    return absl::CancelledError("Interrupted while the phone was being prepared.");
  fresh_ = status.ok();
  return status;
}

Lease::~Lease() {
  held_ = false;
  if (holder_.joinable()) holder_.join();
  if (id_.empty()) return;
  v1::ReleaseRequest request;
  request.set_lease_id(id_);
  // If this fails, the lease runs out by itself.
  daemon_.Call<v1::ReleaseResponse>(request).IgnoreError();
}

void Lease::Hold() {
  v1::HoldLeaseRequest request;
  request.set_lease_id(id_);
  // The future is ready when its promise is destroyed: at the answer, or at a failure before it.
  auto unanswered = std::make_unique<std::promise<void>>();
  const std::future<void> answered = unanswered->get_future();
  holder_ = std::thread([this, request, unanswered = std::move(unanswered)]() mutable {
    const auto on_answer = [&](const v1::HoldLeaseResponse&) {
      unanswered.reset();
      return absl::OkStatus();
    };
    daemon_.Stream<v1::HoldLeaseResponse>(request, on_answer, [this] { return held_.load(); })
        .IgnoreError();
    unanswered.reset();
  });
  while (answered.wait_for(100ms) != std::future_status::ready && Interrupt() == 0) {
  }
}

absl::StatusOr<v1::StartResponse> Lease::Start(const Arguments& run, bool keep_lease) {
  if (!fresh_ && (arguments_.wait_cool || !arguments_.condition.empty()))
    RETURN_IF_ERROR(PrepareAgain(nullptr));
  fresh_ = false;
  // A condition ends with this process, unless the session is meant to outlive it.
  const bool holds = keep_lease || (!arguments_.condition.empty() && arguments_.command != "start");
  if (holds && !holder_.joinable()) Hold();
  v1::StartRequest request;
  request.set_lease_id(id_);
  request.set_request_id(std::to_string(++starts_));
  *request.mutable_options() = OptionsFor(run);
  request.set_duration_s(ToSeconds(run.duration.value_or(0s)));
  request.mutable_tags()->insert(run.tags.begin(), run.tags.end());
  request.set_around_command(!run.test_command.empty());
  request.set_awaits_command(request.around_command() || run.until_launched);
  request.set_keep_lease(keep_lease);
  ASSIGN_OR_RETURN(v1::StartResponse response, daemon_.Call<v1::StartResponse>(request));
  if (!keep_lease) id_.clear();  // It ends with the session.
  return response;
}

}  // namespace perfowl::cli
