#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <thread>

#include "clients/cli/arguments.h"
#include "clients/cli/daemon_client.h"
#include "clients/cli/package.h"
#include "perfowl/v1/capture_service.pb.h"

namespace perfowl::cli {

// This user, machine and process, as other clients are told.
std::string Holder();
// Its first part, as `name@host`.
std::string UserAtHost();

// A prepared phone. Destroying it gives the phone back, at once or when its session is sealed. So
// does the death of this process.
class Lease {
 public:
  // Shows progress, waits for a busy phone if the user asked for that, and ends at an interrupt. It
  // installs `package` unless that is null.
  static absl::StatusOr<std::unique_ptr<Lease>> Prepare(const Arguments& arguments,
                                                        const DaemonClient& daemon,
                                                        const Package* package);
  ~Lease();

  absl::Status Install(const Package& package) { return PrepareAgain(&package); }

  // `run` is the arguments that it was prepared with, but for what is recorded, for how long and
  // with which tags. Before each run but the first, the phone cools and gets its condition again.
  absl::StatusOr<v1::StartResponse> Start(const Arguments& run, bool keep_lease);

 private:
  Lease(const Arguments& arguments, const DaemonClient& daemon)
      : arguments_(arguments), daemon_(daemon) {}

  absl::Status PrepareAgain(const Package* package);
  // Returns once the daemon would notice the death of this process.
  void Hold();

  const Arguments& arguments_;
  const DaemonClient& daemon_;
  std::string id_;
  std::string connection_;
  int starts_ = 0;
  bool fresh_ = false;  // No session has run since it was last prepared.
  std::atomic<bool> held_ = true;
  std::thread holder_;
};

}  // namespace perfowl::cli
