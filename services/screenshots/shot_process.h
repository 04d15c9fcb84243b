#pragma once

#include <memory>
#include <string>

#include "services/base/deadline.h"
#include "services/base/descriptor.h"
#include "services/posix/child_process.h"
#include "services/screenshots/shot.h"

namespace perfowl {

// The argument with which perfowld calls ServeShots, and does nothing else.
inline constexpr char kServeShots[] = "--serve-screenshots";

// For a process that only encodes. Each picture takes tens of MiB, which would otherwise be given
// back to the system and faulted in again.
void KeepFreedMemory();

// Answers a ShotProcess on standard input until that is closed. HEICs are made at low priority.
void ServeShots();

// MakeShot in another process, which is replaced after a number of pictures. x265 3.5 loses 1.2 KiB
// each time that it is opened, and libheif opens it for each picture. A codec that crashes or hangs
// there costs one picture. Not thread-safe.
class ShotProcess {
 public:
  // `program` is perfowld, and is started when a picture needs it.
  ShotProcess(std::string program, int pictures_per_process)
      : program_(std::move(program)), pictures_per_process_(pictures_per_process) {}

  absl::StatusOr<Shot> Make(std::string_view png, ShotFormat format, const Deadline& deadline);
  // Ends the process, which gives back its memory.
  void Rest();

  // Null while it rests.
  const ChildProcess* process() const { return process_.get(); }

 private:
  absl::Status Start();

  const std::string program_;
  const int pictures_per_process_;
  int pictures_left_ = 0;
  Descriptor socket_;
  std::unique_ptr<ChildProcess> process_;
};

}  // namespace perfowl
