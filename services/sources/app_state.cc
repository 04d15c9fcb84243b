#include "services/sources/app_state.h"

#include <algorithm>

namespace perfowl {

AppState::View AppState::Now() const {
  const Lock lock(mutex_);
  return view_;
}

void AppState::SetTarget(Target target, std::optional<SteadyTime> confirmed) {
  Lock lock(mutex_);
  view_.confirmed = confirmed.value_or(view_.confirmed);
  if (target == view_.target) return;
  view_.active |= target.pid != view_.target.pid;
  view_.target = target;
  view_.pids.Set(target.pid);
  ++view_.changes;
  lock.Release();
  listeners_.WakeAll();
}

void AppState::SetActive(int32_t pid, bool active) {
  const Lock lock(mutex_);
  if (pid == view_.target.pid && std::exchange(view_.active, active) != active) ++view_.changes;
}

void AppState::NoteChange() {
  const Lock lock(mutex_);
  ++view_.changes;
}

void AppState::NoteExit(Exit exit) {
  constexpr size_t kMostKept = 16;
  Lock lock(mutex_);
  // A launch that died before it had a pid is the latest exit, or the next one that is named.
  auto known = std::ranges::find_if(exits_, [&](const Exit& other) {
    return other.pid == exit.pid ||
           ((other.pid == 0 || exit.pid == 0) && other.cause != ExitCause::kRequested &&
            SteadyNow() - other.time < 2s);
  });
  if (known == exits_.end()) known = exits_.insert(known, {.time = SteadyNow()});
  *known = {std::max(known->pid, exit.pid), known->time, std::max(known->cause, exit.cause),
            known->logged || exit.logged, known->reported || exit.reported};
  if (exits_.size() > kMostKept) exits_.erase(exits_.begin());
  lock.Release();
  listeners_.WakeAll();
}

std::vector<AppState::Exit> AppState::Exits() const {
  const Lock lock(mutex_);
  return exits_;
}

bool AppState::IsLoggedAsGone(int32_t pid) const {
  const Lock lock(mutex_);
  return std::ranges::any_of(exits_,
                             [&](const Exit& exit) { return exit.pid == pid && exit.logged; });
}

}  // namespace perfowl
