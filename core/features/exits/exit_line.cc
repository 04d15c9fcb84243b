#include "core/features/exits/exit_line.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "absl/strings/ascii.h"
#include "core/wire/stored_fields.h"

namespace perfowl {
namespace {

// XNU's namespaces.
enum Domain : uint32_t {
  kNone = 0,
  kJetsam = 1,
  kSignal = 2,
  kFrontBoard = 10,
  kRunningBoard = 15
};
constexpr uint64_t kWatchdogCode = 0x8badf00d;

// Removes all of `text` up to and including `word`. False, with no change, if it is not there.
bool SkipPast(std::string_view& text, std::string_view word) {
  const size_t at = text.find(word);
  if (at != std::string_view::npos) text.remove_prefix(at + word.size());
  return at != std::string_view::npos;
}

std::optional<uint64_t> TakeNumber(std::string_view& text) {
  const bool hexadecimal = text.starts_with("0x");
  uint64_t number = 0;
  const auto [end, error] =
      std::from_chars(text.data() + (hexadecimal ? 2 : 0), text.data() + text.size(), number,
                      hexadecimal ? 16 : 10);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(end - text.data());
  return number;
}

// From "LABEL:jetsam(1)", or from "LABEL:17" for a number that has no name.
std::optional<uint64_t> Labelled(std::string_view text, std::string_view label) {
  if (!SkipPast(text, label)) return std::nullopt;
  text = text.substr(0, text.find_first_of(" >"));
  SkipPast(text, "(");
  return TakeNumber(text);
}

void ReadContext(std::string_view context, ExitLine& line) {
  const auto has = [&](std::string_view word) {
    return context.find(word) != std::string_view::npos;
  };
  line.domain = Labelled(context, "domain:");
  line.code = Labelled(context, "code:").value_or(0);
  if (has("<FBProcessExitContext; watchdog")) {
    line.domain = kFrontBoard;
    line.code = kWatchdogCode;
  }
  if (!line.domain && has("| voluntary")) line.domain = kNone;
  line.slow_to_quit = has("Failed to terminate gracefully") || has("process-exit watchdog");
}

void ReadStatus(std::string_view numbers, ExitLine& line) {
  const auto next = [&](std::string_view before) {
    return SkipPast(numbers, before) ? TakeNumber(numbers) : std::nullopt;
  };
  line.domain = next("(");
  line.code = next(", ").value_or(0);
  line.wait_status = next(", ");
}

// Of a process written as "app<ID>:PID", "app<ID(...)>:PID" or "xpcservice<ID([app<...>:1])>:PID".
// A helper's name holds its app's, so the id is the first and the pid the last.
bool ReadProcess(std::string_view process, NamedExit& exit) {
  const size_t colon = process.rfind(':');
  if (colon == std::string_view::npos) return false;
  std::string_view digits = process.substr(colon + 1);
  exit.line.pid = static_cast<int32_t>(TakeNumber(digits).value_or(0));
  if (SkipPast(process, "<")) exit.bundle_id = process.substr(0, process.find_first_of("(>"));
  return exit.line.pid > 0;
}

class ExitLineReader final : public LineReader {
 public:
  explicit ExitLineReader(std::string_view bundle_id) : bundle_id_(bundle_id) {}

  bool OnLine(const wire::LogLine& line, const ReaderIo& io) override {
    if (io.app.running != 0) last_pid_ = io.app.running;
    std::optional<NamedExit> exit = ParseExitLine(line.message);
    if (!exit || (exit->bundle_id != bundle_id_ && exit->line.pid != last_pid_)) return false;
    exit->line.ticks = line.ticks;
    io.out.Emit(kExitLine, wire::EncodeFields(exit->line));
    return true;
  }

 private:
  const std::string bundle_id_;
  int32_t last_pid_ = 0;
};

}  // namespace

std::string_view NameOf(ExitCause cause) {
  constexpr std::array kNames{"unknown", "voluntary",     "killed",  "requested",
                              "crash",   "out-of-memory", "watchdog"};
  return kNames.at(static_cast<size_t>(cause) - 1);
}

std::optional<int32_t> ExitLine::Signal() const {
  const uint64_t signal = domain == kSignal ? code : wait_status.value_or(0) & 0x7F;
  return signal == 0 ? std::nullopt : std::optional(static_cast<int32_t>(signal));
}

ExitCause ExitLine::Cause() const {
  const auto among = [](uint64_t number, std::initializer_list<uint64_t> numbers) {
    return std::ranges::count(numbers, number) > 0;
  };
  if (!domain) return ExitCause::kUnknown;
  switch (*domain) {
    case kNone:
    case kSignal:
      if (!Signal()) return ExitCause::kVoluntary;
      // Darwin's SIGILL to SIGFPE, and SIGBUS to SIGPIPE. Test runners send SIGKILL and SIGTERM.
      return among(*Signal(), {4, 5, 6, 7, 8, 10, 11, 12, 13}) ? ExitCause::kCrash
                                                               : ExitCause::kKilled;
    case kJetsam:
      if (among(code, {9, 17})) return ExitCause::kKilled;  // It had been idle.
      return code == 100 ? ExitCause::kWatchdog
                         : ExitCause::kOutOfMemory;  // 100 is the CPU's limit.
    case kFrontBoard:
    case kRunningBoard:
      if (code == kWatchdogCode) return slow_to_quit ? ExitCause::kKilled : ExitCause::kWatchdog;
      // Suspended with a lock held; too many resources; a background task that overran; no call.
      if (among(code, {0xdead10cc, 0xd00d2bad, 0x2182bad2, 0xbaadca11}))
        return ExitCause::kWatchdog;
      // A plain request; a force-quit; the app switcher.
      return among(code, {0, 0xfbfbfbfb, 0xdeadfa11}) ? ExitCause::kKilled : ExitCause::kUnknown;
    default:
      // Code signing, dyld, privacy, the Objective-C runtime and the like end an app for its
      // faults.
      return ExitCause::kCrash;
  }
}

std::optional<NamedExit> ParseExitLine(std::string_view message) {
  NamedExit exit;
  std::string_view rest = message;
  const bool is_context = SkipPast(rest, "Process exited: ");
  if (!is_context && !SkipPast(rest, "termination reported by launchd")) return std::nullopt;

  std::string_view process = message.substr(0, message.size() - rest.size());
  process = process.substr(0, process.rfind(']') + 1);
  // SpringBoard's other form: "Process exited: <FBApplicationProcess: 0x1; app<ID>:PID(v2)> ->
  // ...".
  if (process.empty() && SkipPast(rest, "; ")) process = rest.substr(0, rest.find(" -> "));
  if (!ReadProcess(process, exit)) return std::nullopt;
  is_context ? ReadContext(rest, exit.line) : ReadStatus(rest, exit.line);
  return exit;
}

std::unique_ptr<LineReader> MakeExitLineReader(const ReaderSetup& setup) {
  return std::make_unique<ExitLineReader>(setup.bundle_id);
}

}  // namespace perfowl
