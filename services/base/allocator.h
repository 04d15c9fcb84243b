#pragma once

namespace perfowl {

// Sets the C library's allocator for the daemon's work. Call it before any thread starts.
void TuneAllocator();

}  // namespace perfowl
