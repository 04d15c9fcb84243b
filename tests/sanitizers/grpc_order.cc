// Linked into the daemon under ThreadSanitizer alone. The system's gRPC is not instrumented, so
// whatever it hands from one thread to another would look like a race. These stand in front of the
// functions by which it does so, and tell the sanitizer of the order that they give. Suppressions
// would also match the stack that started a thread, and so hide every race between two handlers.

#include <dlfcn.h>
#include <grpc/grpc.h>
#include <grpc/support/sync.h>
#include <sanitizer/tsan_interface.h>

#include "absl/synchronization/mutex.h"

namespace {

char batches;

// The library's own definition of the function that calls this.
template <typename Function>
[[gnu::noinline]] Function* Original() {
  Dl_info caller{};
  dladdr(__builtin_return_address(0), &caller);
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, caller.dli_sname));
}

}  // namespace

grpc_call_error grpc_call_start_batch(grpc_call* call, const grpc_op* ops, size_t nops, void* tag,
                                      void* reserved) {
  static auto* const original = Original<decltype(grpc_call_start_batch)>();
  __tsan_release(&batches);
  return original(call, ops, nops, tag, reserved);
}

grpc_event grpc_completion_queue_next(grpc_completion_queue* cq, gpr_timespec deadline,
                                      void* reserved) {
  static auto* const original = Original<decltype(grpc_completion_queue_next)>();
  __tsan_release(&batches);
  const grpc_event event = original(cq, deadline, reserved);
  __tsan_acquire(&batches);
  return event;
}

int gpr_cv_wait(gpr_cv* cv, gpr_mu* mu, gpr_timespec abs_deadline) {
  static auto* const original = Original<decltype(gpr_cv_wait)>();
  __tsan_release(mu);
  const int timed_out = original(cv, mu, abs_deadline);
  __tsan_acquire(mu);
  return timed_out;
}

void absl::Mutex::Lock() {
  static auto* const original = Original<void(Mutex*)>();
  original(this);
  __tsan_acquire(this);
}

void absl::Mutex::Unlock() {
  static auto* const original = Original<void(Mutex*)>();
  __tsan_release(this);
  original(this);
}
