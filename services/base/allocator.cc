#include "services/base/allocator.h"

#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace perfowl {

void TuneAllocator() {
#ifdef __GLIBC__
  // A rack of phones has hundreds of threads, and glibc would keep a heap for every few of them.
  mallopt(M_ARENA_MAX, 4);
  // Each snapshot and each of a flood's messages takes some hundreds of KiB for a moment. Giving
  // those pages back, and faulting them in again, costs as much as the work itself.
  mallopt(M_MMAP_THRESHOLD, 2 << 20);
  mallopt(M_TRIM_THRESHOLD, 4 << 20);
#endif
}

}  // namespace perfowl
