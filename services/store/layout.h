#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "core/wire/segment.h"

// The names and formats of the files in the data folder.
namespace perfowl {

inline constexpr char kSessionsFolder[] = "sessions";
inline constexpr char kTemporaryFolder[] =
    "perfowl-scratch";  // Emptied at each start, so not a name that a user's folder has.

// In a session's folder.
inline constexpr char kStartFile[] = "start";
inline constexpr char kManifestFile[] = "manifest";
inline constexpr char kDatabaseFile[] = "series.db";
inline constexpr char kScreenshotsFolder[] = "screenshots";
// Each is a run of segments, such as "raw-000001.seg".
inline constexpr char kRawLog[] = "raw";
inline constexpr char kSpareLog[] = "spare";
inline constexpr char kWireLog[] = "wire";
inline constexpr char kScreenshotLog[] = "shots";

// No raw record is later than the one before it by more than this. A replay accounts for each
// silent second, so it refuses a forged time that would set it years to fill.
inline constexpr Duration kLongestStep = 24h;

inline constexpr wire::FileFormat kManifestFormat{"PERFOWLM", 1, "manifest"};

std::string NewSessionId();
bool IsSessionId(std::string_view text);

// Numbers begin at 1.
std::string SegmentName(std::string_view log, uint64_t number);
std::string ScreenshotName(uint64_t number, std::string_view extension);
bool IsSegmentOf(std::string_view log, std::string_view name);
bool IsScreenshotName(std::string_view name);
// Whether a session's folder can hold such a file. No other name from a file becomes a path.
bool IsSessionFile(std::string_view name);

// "session-damaged". `cause` is a sentence.
absl::Status Damaged(std::string_view cause);

}  // namespace perfowl
