// Frames as current phones send them, Apple's rules for hitches, and the checks on the trace.

#include <fstream>

#include "fixtures/phone/trace/frame_signposts.h"
#include "tests/unit/frames/played.h"
#include "tests/unit/support/catch.h"

namespace perfowl::testing {
namespace {

using sim::Motion;
using sim::StallKind;

constexpr SourceId kTrace = sources::kActivityTrace;

// In milliseconds, to the nanosecond. An epoch's first frame has none.
std::vector<double> TrueFrameTimes(const Rig& rig, Duration until) {
  std::vector<double> truth;
  for (const sim::Frame& frame : std::span(rig.timeline().frames).subspan(1)) {
    const Duration interval((frame.end - frame.previous) * 125 / 3);
    if (TimeOf(frame.end) <= SessionTime(until)) truth.push_back(ToMilliseconds(interval));
  }
  return truth;
}

std::vector<double> FrameTimes(Rig& rig) {
  std::vector<double> times;
  for (const Sample& sample : rig.Samples(metrics::kFrameTime)) {
    if (sample.measured()) times.push_back(sample.value);
  }
  return times;
}

TEST_CASE("Begin and End rows give the same frames and hitches as one row, whatever the version") {
  const sim::Timeline timeline =
      Play({{.ms = 1000},
            {.ms = 1000, .stall_ms = 60},
            {.ms = 1300, .stall_ms = 120, .stall_kind = StallKind::kRender}});
  Played older({.activity = {.ios_minor = 3}}, timeline);
  REQUIRE(FrameTimes(older) == TrueFrameTimes(older, 3s));
  REQUIRE(Found(timeline.stalls, older.Hitches()) == 2);

  using sim::FieldsOn;
  const FieldsOn fields_on = GENERATE(FieldsOn::kBothRows, FieldsOn::kBegin, FieldsOn::kEnd);
  const double noise = GENERATE(0, 200);
  Played newer({.noise_per_second = noise, .activity = {.ios_minor = 6, .fields_on = fields_on}},
               timeline);
  CHECK(newer.Samples(metrics::kFrameTime) == older.Samples(metrics::kFrameTime));
  CHECK(newer.results.rows["hitches"] == older.results.rows["hitches"]);
  CHECK(newer.results.rows["commit_stalls"] == older.results.rows["commit_stalls"]);
  CHECK(newer.State() == "healthy");
}

TEST_CASE("Each of Apple's format strings gives every frame") {
  const auto [file, ios, count] =
      GENERATE(table<std::string, int, int>({{"FrameLifetime-18.4.txt", 18, 2},
                                             {"FrameUpdate-26.5.txt", 26, 8},
                                             {"FrameUpdate-27.0.txt", 27, 8}}));
  std::ifstream lines("../shared/captures/format-strings/" + file);
  if (!lines) {
    WARN("skipped: ../shared/captures is not there");
    return;
  }
  int formats = 0;
  for (std::string format; std::getline(lines, format); ++formats) {
    CAPTURE(format);
    Played rig({.ios = ios, .activity = {.ios_minor = 4, .frame_format = format}},
               Play({{.ms = 500}, {.ms = 700, .stall_ms = 50}}, ios));
    CHECK(FrameTimes(rig) == TrueFrameTimes(rig, 1s));
    CHECK(Found(rig.timeline().stalls, rig.Hitches()) == 1);
  }
  CHECK(formats == count);
}

TEST_CASE("A hitch is blamed on the stage that was late, where the frame says which") {
  const int ios = GENERATE(18, 26, 27);
  const auto [kind, name] = GENERATE(table<StallKind, std::string>(
      {{StallKind::kCommit, "commit"}, {StallKind::kRender, "render"}, {StallKind::kGpu, "gpu"}}));
  const double stall_ms = GENERATE(25, 142);
  CAPTURE(ios, name, stall_ms);
  Played rig({.ios = ios},
             Play({{.ms = 1000}, {.ms = 1200, .stall_ms = stall_ms, .stall_kind = kind}}, ios));
  REQUIRE(rig.Hitches().size() == 1);
  CHECK(Found(rig.timeline().stalls, rig.Hitches()) == 1);
  // A FrameLifetime has no times of the render server's or the GPU's.
  CHECK(rig.Hitches()[0].text == (ios == 18 ? "unknown" : name));
}

TEST_CASE("The first frame after a rest is judged only by its presentation target") {
  const int ios = GENERATE(18, 26);
  const bool has_target = GENERATE(false, true);
  const double stall_ms = GENERATE(0, 70);
  CAPTURE(ios, has_target, stall_ms);
  sim::Timeline timeline =
      Play({{.ms = 700}, {800, Motion::kStill}, {.ms = 1700, .stall_ms = stall_ms}}, ios);
  if (!has_target) {
    for (sim::Frame& frame : timeline.frames) frame.target = 0;
  }
  Played rig({.ios = ios}, timeline);
  const size_t late = has_target && stall_ms > 0 ? 1 : 0;
  CHECK(rig.Hitches().size() == late);
  CHECK(Found(timeline.stalls, rig.Hitches()) == late);
}

TEST_CASE("Going from three buffers to two is no hitch, unless the frame is later than that") {
  const int ios = GENERATE(18, 26);
  const double stall_ms = GENERATE(0, 60);
  CAPTURE(ios, stall_ms);
  sim::Timeline timeline =
      Play({{.ms = 1000}, {.ms = 1200, .stall_ms = stall_ms, .buffers = 2}}, ios);
  Played rig({.ios = ios}, timeline);
  CHECK(rig.Hitches().size() == timeline.stalls.size());
  CHECK(Found(timeline.stalls, rig.Hitches()) == (stall_ms > 0 ? 1 : 0));
  if (stall_ms > 0) return;

  // The same frame is a hitch if the count had been two all along.
  std::ranges::find(timeline.frames, 2, &sim::Frame::buffers)[-1].buffers = 2;
  CHECK_FALSE(Played({.ios = ios}, timeline).Hitches().empty());
}

TEST_CASE("A frame whose begin time was never set is no hitch") {
  Played rig({.activity = {.unset_begins = true}}, Play({{.ms = 3300}}));
  CHECK(rig.Hitches().empty());
  CHECK(FrameTimes(rig) == TrueFrameTimes(rig, 3s));
}

TEST_CASE("A trace that goes silent leaves a gap from when its frames stopped") {
  Rig rig({}, Play({{.ms = 15'000}}));
  rig.RunUntil(2s);
  rig.trace_is_silent = true;
  const bool noticed = GENERATE(false, true);
  rig.RunUntil(noticed ? 12s : 7s);
  if (noticed) rig.Close(kTrace, {SourceState::kTimedOut, "no data or heartbeat for 10 s"});
  const SessionTime end = rig.now();
  rig.Host(host::Ended{});
  rig.pipeline.Finish();
  std::vector<Event> gaps = rig.Events("gap");
  std::erase_if(gaps, [](const Event& gap) { return !gap.text.starts_with("activity-trace"); });
  REQUIRE(gaps.size() == 1);
  CHECK(ToSeconds(gaps[0].time) == Approx(2).margin(0.02));
  CHECK(abs(gaps[0].time + gaps[0].duration - end) < 1ms);
  CHECK(rig.StatisticsOf(metrics::kFrameTime).lost);
  CHECK_FALSE(rig.StatisticsOf(metrics::kBrokeOff).values);
}

TEST_CASE("An animation that breaks off until the end has its length; one that goes on has 0") {
  const int ios = GENERATE(15, 18, 26);
  const double stall_ms = GENERATE(0, 900, 20'000);
  CAPTURE(ios, stall_ms);
  Rig rig({.ios = ios}, Play({{.ms = 2000}, {.ms = 5000, .stall_ms = stall_ms}}, ios));
  rig.RunUntil(6s);
  rig.Stop();
  const bool broke_off = stall_ms == 20'000;
  CHECK(rig.StatisticsOf(metrics::kBrokeOff).values.value().max ==
        Approx(broke_off ? 4000 : 0).margin(60));
  CHECK(rig.Events("animation-broke-off").size() == (broke_off ? 1 : 0));
}

TEST_CASE("Counted frames are held against the graphics service, which stops at 60") {
  const auto outcome = [](const sim::Stretch& stretch, std::optional<int> compositor_fps) {
    Rig rig({}, Play({stretch}));
    rig.compositor_fps = compositor_fps;
    rig.RunUntil(6s);
    rig.Stop();
    return rig.Checked("frame-rate");
  };
  CHECK(outcome({.ms = 7000}, {}) == "agrees");
  CHECK(outcome({.ms = 7000, .refresh_hz = 120}, {}) == "agrees");
  CHECK(outcome({.ms = 7000, .cadence = 2}, {}) == "agrees");
  CHECK(outcome({.ms = 7000, .cadence = 2}, 36) == "agrees");
  CHECK(outcome({.ms = 7000, .cadence = 2}, 60) == "disagrees");
  CHECK(outcome({7000, Motion::kStill}, {}) == "not-checked");
}

TEST_CASE("The trace's clock is held against the phone's, and a late delivery is no fault") {
  const auto outcome = [](Duration lag, sim::Ticks skew) {
    Rig rig({.activity = {.slept = sim::kSleptTicks + skew}}, Play({{.ms = 10'000}}));
    rig.lag = lag;
    rig.RunUntil(lag + 2s);
    rig.Stop();
    return rig.Checked("activity-trace-clock");
  };
  CHECK(outcome(0s, 0) == "agrees");
  CHECK(outcome(6700ms, 0) == "agrees");
  CHECK(outcome(0s, sim::TicksFromMs(300)) == "agrees");
  CHECK(outcome(0s, sim::TicksFromMs(5000)) == "disagrees");
  CHECK(outcome(0s, -sim::TicksFromMs(40'000)) == "disagrees");

  // Frames from the fallback are not doubted for the trace's clock.
  Played rig({.activity = {.slept = sim::kSleptTicks - sim::TicksFromMs(40'000)}},
             Play({{.ms = 12'000}}));
  CHECK(rig.Checked("core-profile-clock") == "agrees");
}

TEST_CASE("Of rows that cannot be read, a few of the system's own are kept, and no app's text") {
  struct : RecordSink {
    void Emit(RecordKind, std::string_view) override {}
  } sink;
  const std::unique_ptr<EdgeFilter> filter = FilterOf(kTrace);
  const sim::Timeline timeline = Play({{.ms = 300}});
  const auto feed = [&](const std::string& bytes) {
    REQUIRE(filter->Filter(DataBody(bytes), AppPids::Only(kAppPid), sink).ok());
  };

  // Any app can write a signpost under Core Animation's names.
  const sim::LogRecord forged{.continuous_time = 1,
                              .pid = 77,
                              .sender_path = "/Applications/Messenger.app/Messenger",
                              .subsystem = "com.apple.coreanimation",
                              .category = "IOMFBServer",
                              .type = "Event",
                              .name = "FrameLifetime",
                              .format = "owl %{public}s",
                              .arguments = {sim::Words(std::string(sim::kPrivateLogText))}};
  feed(sim::ActivityTraceEncoder({}, 1).Encode({}, 1, std::span(&forged, 1)));
  feed(sim::EncodeActivityTrace({.frame_format = std::string(sim::kOddFrameFormat)}, timeline));
  REQUIRE(filter->Counts().unread_rows.size() == 1);
  CHECK(filter->Counts().unread_rows[0].find(sim::kOddFrameFormat) != std::string::npos);

  for (int variant = 0; variant < 40; ++variant) {
    feed(sim::EncodeActivityTrace(
        {.frame_format = std::string(sim::kOddFrameFormat) + std::string(variant * 100 + 1, ' ')},
        timeline));
  }
  const FilterCounts counts = filter->Counts();
  CHECK(counts.unread_rows.size() == FilterCounts::kMostUnreadRows);
  std::string kept;
  for (const std::string& row : counts.unread_rows) kept += row;
  for (const Tally* tally : {&counts.unknown_shapes, &counts.top_rejected}) {
    for (const auto& [name, count] : tally->counts()) kept += name;
  }
  CHECK(kept.size() < 16'000);
  CHECK(kept.find("owl") == std::string::npos);
  CHECK(kept.find("essenger") == std::string::npos);
}

}  // namespace
}  // namespace perfowl::testing
