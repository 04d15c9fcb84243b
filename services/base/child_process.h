#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace perfowl {

// A program that works for the daemon, and is killed with this object. It inherits the environment,
// standard output and standard error, and no other descriptor.
class ChildProcess {
 public:
  // `command` begins with the name that it is shown by. `input`, if given, is the program's
  // standard input.
  static absl::StatusOr<std::unique_ptr<ChildProcess>> Start(const std::string& path,
                                                             std::vector<std::string> command,
                                                             int input = -1);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  pid_t pid() const { return pid_; }

 private:
  explicit ChildProcess(pid_t pid) : pid_(pid) {}

  const pid_t pid_;
};

// A path that runs this program again. On Linux it does so even after an upgrade has replaced it.
std::string OwnProgram();

}  // namespace perfowl
