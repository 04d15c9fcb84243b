#include "services/device/tunnel/tcp_stack.h"

#include <lwip/init.h>
#include <lwip/priv/tcp_priv.h>

#include <algorithm>
#include <utility>

#include "services/device/errors.h"

namespace perfowl::device {
namespace {

// The most that one tunnel reads in its turn.
constexpr size_t kTurnBytes = 256 << 10;
constexpr Duration kTickPeriod = std::chrono::milliseconds(TCP_TMR_INTERVAL);

int PollTimeout(SteadyTime until) {
  if (until == SteadyTime::max()) return -1;
  const Duration left = until - SteadyNow();
  return static_cast<int>(
      std::chrono::ceil<std::chrono::milliseconds>(std::max(left, 0ns)).count());
}

// lwIP's timers have no work for an open connection with nothing under way, such as one that is
// kept for the next session.
bool NeedsTicks() {
  for (const tcp_pcb* pcb = tcp_active_pcbs; pcb != nullptr; pcb = pcb->next) {
    if (pcb->state != ESTABLISHED || pcb->unsent != nullptr || pcb->unacked != nullptr ||
        pcb->ooseq != nullptr || pcb->refused_data != nullptr ||
        tcp_is_flag_set(pcb, TF_ACK_DELAY | TF_ACK_NOW | TF_CLOSEPEND)) {
      return true;
    }
  }
  return tcp_tw_pcbs != nullptr;
}

}  // namespace

absl::StatusOr<std::shared_ptr<TcpStack>> TcpStack::Get() {
  static std::mutex mutex;
  static auto* current = new std::weak_ptr<TcpStack>;
  const std::lock_guard lock(mutex);
  std::shared_ptr<TcpStack> stack = current->lock();
  try {
    if (!stack) *current = stack = std::shared_ptr<TcpStack>(new TcpStack);
  } catch (const std::system_error& error) {
    return OutOfResources(error);
  }
  return stack;
}

TcpStack::~TcpStack() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  Wake();
  thread_.join();
}

void TcpStack::Add(std::shared_ptr<TcpInterface> interface) {
  const std::lock_guard lock(mutex_);
  added_.push_back(std::move(interface));
  Wake();
}

void TcpStack::Run() {
  // A stack can begin while the last one is still ending.
  static std::mutex lwip_mutex;
  const std::lock_guard owning_lwip(lwip_mutex);
  static std::once_flag initialised;
  std::call_once(initialised, lwip_init);

  Interfaces running;
  std::vector<pollfd> waits;
  std::vector<char> scratch(kTurnBytes);
  SteadyTime next_tick = SteadyNow();
  while (TakeAdded(running)) {
    waits.assign(1, {wakeup_.descriptor(), POLLIN});
    SteadyTime until = NeedsTicks() ? next_tick : SteadyTime::max();
    for (const auto& interface : running) until = std::min(until, interface->AddWaits(waits));
    poll(waits.data(), waits.size(), PollTimeout(until));
    if (waits[0].revents != 0) wakeup_.Clear();
    if (SteadyNow() >= next_tick) {
      tcp_tmr();
      next_tick = SteadyNow() + kTickPeriod;
    }
    std::erase_if(running,
                  [&](const auto& interface) { return !interface->Serve(waits, scratch); });
  }
}

bool TcpStack::TakeAdded(Interfaces& running) {
  const std::lock_guard lock(mutex_);
  // Their requests may have come with a signal that is cleared already.
  if (!added_.empty()) Wake();
  for (auto& interface : std::exchange(added_, {}))
    running.emplace_back(std::move(interface))->Start();
  return !stopping_ || !running.empty();
}

}  // namespace perfowl::device
