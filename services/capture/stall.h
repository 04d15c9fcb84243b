#pragma once

#include "core/series/sample.h"
#include "services/capture/phone_slot.h"

namespace perfowl {

// Darwin's SIGSTOP and SIGCONT.
inline constexpr int kStopSignal = 17;
inline constexpr int kContinueSignal = 19;

// The one app that may be stalled, since every phone has it and it holds no work of the user's.
inline constexpr char kSettingsApp[] = "com.apple.Preferences";

struct MadeStall {
  TimeRange sent;     // From one signal to the other.
  Duration margin{};  // The longer time that a signal's answer took.
};

// Stops the process of Settings for `length`. If it cannot be resumed now, it is when the phone's
// changes are next undone.
absl::StatusOr<MadeStall> StallSettings(PhoneSlot& slot, Duration length,
                                        const SessionStopwatch& stopwatch);

}  // namespace perfowl
