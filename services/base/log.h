#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"

// The daemon's log. Thread-safe. Never log a token, or a name that a phone's owner chose.
namespace perfowl {

using LogFields = std::initializer_list<std::pair<std::string_view, std::string_view>>;

void LogInfo(std::string_view message, LogFields fields = {});
void LogWarning(std::string_view message, LogFields fields = {});
void LogError(std::string_view message, LogFields fields = {});

// From this call on, a thread of its own writes the log, so that a stalled disk or a full pipe
// holds up no phone; of more than 1,024 waiting lines, the oldest are lost. Lines of JSON go to
// `path` and, as it reaches 10 MiB, to three older files. With no path, lines of text go to
// standard error. Call it before any other thread starts.
absl::Status BeginLog(const std::string& path);
// Waits until what has been logged is written. Nothing is logged afterwards.
void EndLog();

}  // namespace perfowl
