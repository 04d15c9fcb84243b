// From the log relay's bytes to the rows of `exits`.

#include "core/features/exits/exits.h"

#include "tests/support/relay_line.h"
#include "tests/support/trace_filters.h"
#include "tests/unit/support/catch.h"
#include "tests/unit/support/source_rig.h"

namespace perfowl {
namespace {

using Texts = std::vector<std::string>;

struct ExitRig : Rig {
  ExitRig() : Rig(sources::kExitLines) { Wait(1s); }

  void Wait(Duration time) {
    for (const SessionTime until = now + time; now < until; Host(host::Tick{})) now += 200ms;
  }

  void Log(const std::string& message, Duration age = {}) {
    const RelayLine line{.message = message,
                         .ticks = kStartTicks + (now - age).time_since_epoch() / 1ms * kTicksPerMs,
                         .ticks_offset = ticks_offset};
    REQUIRE(
        filter->Filter(line.Entry(), AppPids::Only(pipeline.context().target.latest().pid), *this)
            .ok());
  }

  // Each as "PID CAUSE SIGNAL".
  Texts Exits() {
    pipeline.Finish();
    Texts exits;
    for (KeptRow& row : rows["exits"]) {
      exits.push_back(absl::StrFormat("%g %s %g", row.numbers["pid"], row.texts["cause"],
                                      row.numbers["signal"]));
    }
    return exits;
  }

  const std::unique_ptr<EdgeFilter> filter = FilterOf(sources::kExitLines);
  size_t ticks_offset = 75;
};

std::string Exited(const std::string& context,
                   const std::string& process = "app<dev.perfowl.fixture(6F1C)>:40400") {
  return "[" + process + "] Process exited: " + context + ".";
}

std::string Specific(const std::string& status) {
  return "<RBSProcessExitContext| specific, status:<RBSProcessExitStatus| " + status + ">>";
}

const std::string kAbort = Specific("domain:signal(2) code:SIGABRT(6)");
const std::string kWatchdog = Specific("domain:frontboard(10) code:watchdog(0x8badf00d)");

TEST_CASE("Each form of the system's exit lines gives its cause and signal") {
  const auto [line, exit] = GENERATE(table<std::string, std::string>({
      {Exited("<RBSProcessExitContext| voluntary>"), "voluntary 0"},
      {Exited(kAbort), "crash 6"},
      {Exited(kAbort, "application<dev.perfowl.fixture>:40400"), "crash 6"},
      {Exited(kAbort, "xpcservice<dev.perfowl.fixture([app<com.example.host>:7])>:40400"),
       "crash 6"},
      {"Process exited: <FBApplicationProcess: 0x1012f4a80; "
       "app<dev.perfowl.fixture(6F1C)>:40400(v1D9)> -> " +
           kAbort,
       "crash 6"},
      {Exited(Specific("domain:signal(2) code:SIGKILL(9)")), "killed 9"},
      {Exited(Specific("domain:signal(2) code:SIGTERM(15)")), "killed 15"},
      {Exited(Specific("domain:jetsam(1) code:per-process-limit(7)")), "out-of-memory 0"},
      {Exited(Specific("domain:jetsam(1) code:low-swap(13)")), "out-of-memory 0"},
      {Exited(Specific("domain:jetsam(1) code:17")), "killed 0"},
      {Exited(kWatchdog), "watchdog 0"},
      {Exited("<FBProcessExitContext; watchdog (\"watchdog provision violated\")>"), "watchdog 0"},
      {Exited(Specific("domain:frontboard(10) code:force-quit(0xfbfbfbfb)")), "killed 0"},
      {Exited(Specific("domain:runningboard(15) code:0xdead10cc")), "watchdog 0"},
      {Exited(Specific("domain:runningboard(15) code:0x1234")), "unknown 0"},
      {Exited(Specific("domain:dyld(6) code:1")), "crash 0"},
      {Exited("<RBSProcessExitContext| unknown>"), "unknown 0"},
      {LaunchdLine(kPid, "(0, 0, 0)"), "voluntary 0"},
      {LaunchdLine(kPid, "(0, 0, 768)"), "voluntary 0"},
      {LaunchdLine(kPid, "(0, 0, 11)"), "crash 11"},
      {LaunchdLine(kPid, "(2, 11, 11)"), "crash 11"},
      {LaunchdLine(kPid, "(2, 9, 9)"), "killed 9"},
      {LaunchdLine(kPid, "(1, 7, 9)"), "out-of-memory 9"},
      {LaunchdLine(kPid, "(3, 2, 9)"), "crash 9"},
      {LaunchdLine(kPid, "(10, 2343432205, 9)"), "watchdog 9"},
      {LaunchdLine(kPid, "(10, 4227595259, 9)"), "killed 9"},
      {LaunchdLine(kPid, "(11, 0, 6)"), "crash 6"},
      {LaunchdLine(kPid, "without exit status"), "unknown 0"},
      {"A line about something else", "unknown 0"},
  }));
  CAPTURE(line);
  // The line may come before the app is seen to be gone, or after.
  for (const bool line_first : {false, true}) {
    ExitRig rig;
    if (line_first) rig.Log(line);
    rig.Wait(600ms);
    rig.Host(host::TargetChanged{});
    rig.Wait(600ms);
    if (!line_first) rig.Log(line);
    rig.Wait(6s);
    CHECK(rig.Exits() == Texts{"40400 " + exit});
  }
}

TEST_CASE("Of two accounts of one exit the graver stands, and a late line makes no second exit") {
  ExitRig rig;
  std::string exit;
  SECTION("a swipe in the app switcher") {
    rig.Log(LaunchdLine(kPid, "(0, 0, 0)"));
    rig.Log(Exited(Specific("domain:frontboard(10) code:user-quit(0xdeadfa11)")));
    exit = "killed 0";
  }
  SECTION("an app that was told to end, and was slow to") {
    rig.Log(LaunchdLine(kPid, "(10, 2343432205, 9)"));
    rig.Log(Exited(kWatchdog + " Failed to terminate gracefully after 5.0s"));
    exit = "killed 9";
  }
  SECTION("Perfowl's own kill") {
    rig.Log(LaunchdLine(kPid, "(2, 9, 9)"));
    rig.Host(host::TargetChanged{.exit_requested = true});
    exit = "requested 9";
  }
  SECTION("a crash just before Perfowl's own kill") {
    rig.Log(LaunchdLine(kPid, "(2, 6, 6)"));
    rig.Host(host::TargetChanged{.exit_requested = true});
    exit = "crash 6";
  }
  rig.Host(host::TargetChanged{});
  rig.Wait(8s);
  rig.Log(LaunchdLine(kPid, "(0, 0, 0)"));
  CHECK(rig.Exits() == Texts{"40400 " + exit});
}

TEST_CASE("Other processes' exits are not the app's, and none of their text is stored") {
  ExitRig rig;
  rig.Log(Exited(kAbort, "app<dev.perfowl.fixture.other(6F1C)>:404001"));
  rig.Log(Exited(kAbort, "app<com.example.diary>:4040"));
  rig.Log(Exited(
      kAbort,
      "xpcservice<com.apple.WebKit.WebContent([app<dev.perfowl.fixture(6F1C)>:40400])>:40401"));
  rig.Log("[app<dev.perfowl.fixture(6F1C)>:40400] is in front");
  CHECK(rig.Exits().empty());
  CHECK(rig.account().bytes_written == 0);
  CHECK(rig.filter->Counts().rejected == 4);
}

TEST_CASE(
    "A process that was never seen alive still has its death, wherever a record's ticks lie") {
  ExitRig rig;
  rig.ticks_offset = GENERATE(73, 75);
  rig.Host(host::TargetChanged{.exit_requested = true});
  const bool launched = GENERATE(false, true);
  const bool line_first = GENERATE(false, true);
  CAPTURE(rig.ticks_offset, launched, line_first);
  rig.Wait(200ms);
  if (launched) rig.Host(host::LaunchRequested{});
  if (line_first) rig.Log(LaunchdLine(50000, "(6, 1, 6)"));
  if (launched) rig.Host(host::LaunchAnswered{.died = true});
  if (!line_first) rig.Log(LaunchdLine(50000, "(6, 1, 6)"));
  CHECK(rig.Exits() == Texts{"40400 requested 0", "50000 crash 6"});
}

TEST_CASE("A line from before Start is not the session's") {
  ExitRig rig;
  rig.Log(LaunchdLine(300, "(2, 6, 6)"), 20s);
  CHECK(rig.Exits().empty());
}

TEST_CASE("A relay record's fields are read in place, and one that is cut anywhere is refused") {
  const RelayLine sent{.message = "héllo",
                       .pid = 4242,
                       .ticks = 77'000'000'000,
                       .ticks_offset = GENERATE(as<size_t>(), 73, 75),
                       .microseconds = 250,
                       .level = 0x10,
                       .subsystem = "com.example",
                       .category = "net"};
  const std::string bytes = sent.Entry();
  std::string_view stream = bytes;
  const std::string_view record = wire::TakeLogEntry(stream).record;
  CHECK(stream.empty());
  const wire::LogLine line = wire::ParseLogLine(record).value();
  CHECK((line.pid == 4242 && line.level == wire::LogLine::kError));
  CHECK((line.message == "héllo" && line.subsystem == "com.example" && line.category == "net"));
  CHECK(line.unix_microseconds == 1'800'000'000'000'250);
  CHECK((line.ticks == sent.ticks) == (sent.ticks_offset == 75));

  size_t taken = 0;
  for (size_t size = 0; size < record.size(); ++size) {
    stream = std::string_view(bytes).substr(0, size);
    taken += wire::TakeLogEntry(stream).state != wire::LogEntry::State::kUnfinished ? 1 : 0;
    taken += wire::ParseLogLine(record.substr(0, size)) ? 1 : 0;
  }
  CHECK(taken == 0);
  for (std::string_view bad : {"\x01\x01\x01\x01\x01", "\x02\xff\xff\xff\x7f"}) {
    CHECK(wire::TakeLogEntry(bad).state == wire::LogEntry::State::kBad);
  }
}

}  // namespace
}  // namespace perfowl
