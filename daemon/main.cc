#include <grpc/grpc.h>
#include <poll.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_format.h"
#include "absl/synchronization/mutex.h"
#include "clients/web/assets.h"
#include "core/base/error.h"
#include "daemon/metrics_endpoint.h"
#include "daemon/options.h"
#include "daemon/own_figures.h"
#include "daemon/profile_api.h"
#include "daemon/server.h"
#include "services/base/allocator.h"
#include "services/base/descriptor.h"
#include "services/base/guarded.h"
#include "services/base/log.h"
#include "services/capture/capture_manager.h"
#include "services/capture/recovery.h"
#include "services/gate/run_index.h"
#include "services/screenshots/shot_process.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

#endif

namespace perfowl {
namespace {

constexpr int kBadUsage = 2;
constexpr int kFault = 3;

const Wakeup* termination = nullptr;

void SetUpProcess() {
  // Everything that the daemon makes is private, its socket too from the moment that it is bound.
  umask(S_IRWXG | S_IRWXO);
  TuneAllocator();
  // Debian's Abseil is built to record the order of every lock that gRPC takes.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // Never undone. gRPC's shutdown would wait out a poll of 10 s, which it begins whenever a client
  // reads a reply more slowly than it is written.
  grpc_init();
  termination = new Wakeup();
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    std::signal(number, [](int) { termination->Signal(); });
  }
  // Each is then an error that the writer handles.
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
}

// Runs no library's clean-up. A call to a phone that was given up on can still be inside
// libimobiledevice, and would crash when OpenSSL freed its locks.
[[noreturn]] void Exit(int code) {
#ifdef __SANITIZE_ADDRESS__
  __lsan_do_leak_check();
#endif
  std::_Exit(code);
}

// Returns at a signal, or when the daemon has been idle for long enough.
void Serve(const DaemonOptions& options, Server& server, Store& store, CaptureManager& captures) {
  const Duration period = std::min<Duration>(2s, options.idle_exit.value_or(2s));
  SteadyTime last_lease = SteadyNow();
  pollfd signalled{.fd = termination->descriptor(), .events = POLLIN};
  do {
    server.SetServing(store.CheckUsable().ok());
    if (server.TakeHasServed()) ReturnFreedMemory();
    if (!captures.idle()) last_lease = SteadyNow();
    if (options.idle_exit &&
        std::min<Duration>(server.IdleTime(), SteadyNow() - last_lease) >= *options.idle_exit) {
      return LogInfo("Nobody has used the daemon for a while.");
    }
  } while (poll(&signalled, 1, static_cast<int>(ToMilliseconds(period)) + 1) <= 0);
}

absl::Status Run(const DaemonOptions& options) {
  RETURN_IF_ERROR(BeginLog(options.log_file));
  Listeners device_changes;
  ASSIGN_OR_RETURN(const auto directory,
                   DeviceDirectory::Create(options.devices,
                                           [&](const PhoneInfo&) { device_changes.WakeAll(); }));
  ASSIGN_OR_RETURN(const auto store, Store::Open(options.store));
  const Recovery recovery(*store);
  const Indexer indexer(*store);
  ASSIGN_OR_RETURN(const auto profiles, OpenProfiles(options));
  CaptureManager captures(*directory, *store, device_changes, options.max_duration,
                          AnswerAfterSeal(*profiles, *store));
  const Call daemon{*directory, *store, captures, *profiles, device_changes, ReportScript()};
  std::unique_ptr<MetricsEndpoint> metrics;
  if (options.metrics) {
    ASSIGN_OR_RETURN(metrics, MetricsEndpoint::Start(*options.metrics, options.listen,
                                                     [&] { return OwnFigures(daemon); }));
    LogInfo(absl::StrFormat("Serving metrics on %s", metrics->endpoint().ToString()));
  }
  ASSIGN_OR_RETURN(const auto server, Server::Start(options.listen, daemon));
  for (const Endpoint& endpoint : server->endpoints()) {
    LogInfo(absl::StrFormat("Listening on %s", endpoint.ToString()));
  }

  Serve(options, *server, *store, captures);
  LogInfo("Sealing what is running, and stopping.");
  server->SetServing(false);
  captures.Shutdown();
  return absl::OkStatus();
}

}  // namespace
}  // namespace perfowl

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == perfowl::kServeShots) {
    perfowl::ServeShots();
    return 0;
  }
  const auto parsed = perfowl::ParseOptions(argc, argv);
  if (const int* exit_code = std::get_if<int>(&parsed)) return *exit_code;
  perfowl::SetUpProcess();
  const auto& options = std::get<perfowl::DaemonOptions>(parsed);
  const absl::Status status = perfowl::Guarded([&] { return perfowl::Run(options); });
  if (!status.ok() && !options.log_file.empty()) perfowl::LogError(std::string(status.message()));
  perfowl::EndLog();
  if (status.ok()) perfowl::Exit(0);
  absl::FPrintF(stderr, "perfowld: %s\n", status.message());
  perfowl::Exit(absl::IsInvalidArgument(status) ? perfowl::kBadUsage : perfowl::kFault);
}
