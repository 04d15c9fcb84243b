#pragma once

#include <memory>
#include <string>

#include "services/base/deadline.h"
#include "services/screenshots/shot.h"

namespace perfowl {

// One picture for the daemon's one ShotProcess. Jobs are served in turn. A source holds at most one
// and asks its phone for nothing meanwhile, so pictures never pile up and every phone gets its
// share.
class ShotJob {
 public:
  struct Result {
    absl::StatusOr<Shot> shot;
    Duration took{};  // Not counting the wait for its turn.
  };

  ShotJob(std::string png, ShotFormat format, std::string previous);
  ShotJob(const ShotJob&) = delete;
  ShotJob& operator=(const ShotJob&) = delete;
  // Never waits. A job that has not begun is dropped, and one that has is left to finish.
  ~ShotJob() = default;

  // Null if the deadline comes first. The result lives as long as this object.
  Result* Wait(const Deadline& deadline);

 private:
  struct State;
  class Worker;

  const std::shared_ptr<State> state_;
};

}  // namespace perfowl
