// The trace and log filters, and the hitch judges. bench_frames.py runs this beside the peers'
// decoders, on the streams that it writes to FOLDER.
//
//   frames_bench [FOLDER]

#include <benchmark/benchmark.h>

#include <cstring>
#include <fstream>

#include "core/features/frames/hitch_judges.h"
#include "core/features/frames/records.h"
#include "core/wire/dtx_encoder.h"
#include "fixtures/phone/trace/activity_trace.h"
#include "fixtures/phone/trace/kdebug.h"
#include "tests/support/relay_line.h"
#include "tests/support/trace_filters.h"

namespace perfowl {
namespace {

struct FrameCounter final : RecordSink {
  void Emit(RecordKind kind, std::string_view payload) override {
    if (kind == trace::kPresented) frames += payload.size() / sizeof(uint64_t);
    if (kind == trace::kSignposts && batch.Decode(kind, payload)) frames += batch.frames.size();
  }
  trace::SignpostBatch batch;
  size_t frames = 0;
};

std::vector<std::string> MessagesOf(std::string_view stream) {
  constexpr size_t kBuffer = 256 << 10;
  std::vector<std::string> bodies;
  for (size_t at = 0; at < stream.size(); at += kBuffer) {
    bodies.push_back(wire::EncodeBody(wire::MessageType::kData, {}, stream.substr(at, kBuffer)));
  }
  return bodies;
}

// Each stream begins afresh, with a reset or a header, so one filter can read it again and again.
void Filter(benchmark::State& state, EdgeFilter* filter, const std::string& stream) {
  const std::vector<std::string> bodies = MessagesOf(stream);
  FrameCounter counter;
  for (auto _ : state) {
    counter.frames = 0;
    for (const std::string& body : bodies) {
      if (!filter->Filter(body, AppPids::Only(4242), counter).ok())
        return state.SkipWithError("not decoded");
    }
  }
  state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(stream.size()));
  state.counters["found"] = static_cast<double>(counter.frames);
}

// A new filter each time, since one stops keeping lines after a gibibyte.
void FilterLines(benchmark::State& state, const std::string& stream) {
  const CapturePlan plan = MakePlan({}, {.only = {"logs"}}).value();
  FrameCounter ignored;
  for (auto _ : state) {
    const std::unique_ptr<EdgeFilter> filter = FilterOf(sources::kAppLines, plan);
    if (!filter->Filter(stream, AppPids::Only(4242), ignored).ok())
      return state.SkipWithError("not decoded");
    state.counters["found"] = static_cast<double>(filter->Counts().matched);
  }
  state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(stream.size()));
}

std::string LogLines() {
  std::string stream;
  for (uint32_t i = 0; i < 4000; ++i) {
    stream += RelayLine{.message = "Fetched item " + std::to_string(i * 7919) + " of the feed",
                        .pid = 4242,
                        .microseconds = i,
                        .subsystem = "dev.perfowl.fixture",
                        .category = "network"}
                  .Entry();
  }
  return stream;
}

void Copy(benchmark::State& state, const std::string& stream) {
  const std::vector<std::string> bodies = MessagesOf(stream);
  std::string copy = bodies.front();
  for (auto _ : state) {
    for (const std::string& body : bodies) {
      std::memcpy(copy.data(), body.data(), body.size());
      benchmark::DoNotOptimize(copy.data());
      benchmark::ClobberMemory();
    }
  }
  state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(stream.size()));
}

// From iOS 16 both judges see every frame.
void Judge(benchmark::State& state) {
  const sim::Timeline timeline = sim::PlayScript({}, sim::RandomStallsScript(18, 200, 1));
  const ClockAnchor anchor;
  std::vector<Frame> frames;
  frames.reserve(timeline.frames.size());
  for (const sim::Frame& frame : timeline.frames) {
    frames.push_back({.begin = anchor.Place(frame.begin),
                      .end = anchor.Place(frame.end),
                      .previous = anchor.Place(frame.previous),
                      .interval = anchor.timebase.Between(frame.previous, frame.end),
                      .refresh = anchor.timebase.Between(0, frame.refresh),
                      .buffers = frame.buffers,
                      .follows_last = true});
  }
  std::vector<SessionTime> commits;
  commits.reserve(timeline.commits.size() + 1);
  for (const sim::Commit& commit : timeline.commits) commits.push_back(anchor.Place(commit.end));
  commits.push_back(SessionTime::max());

  size_t hitches = 0;
  for (auto _ : state) {
    LifetimeJudge by_lifetime;
    CommitJudge by_commits;
    auto commit = commits.begin();
    hitches = 0;
    for (const Frame& frame : frames) {
      while (*commit <= frame.end) by_commits.AddCommit(*commit++);
      benchmark::DoNotOptimize(by_commits.Judge(frame).animation);
      hitches += by_lifetime.Judge(frame).delays.size();
    }
  }
  state.counters["frames"] = static_cast<double>(frames.size());
  state.counters["hitches"] = static_cast<double>(hitches);
}

// 32 MiB of other records around ten seconds of frames.
std::string KernelFlood(const sim::Timeline& timeline) {
  const sim::Ticks start = timeline.frames.front().begin;
  sim::KernelEvents events = sim::BusyEvents(1 << 19, start, timeline.frames.back().end, 1);
  sim::Merge(events, sim::DisplayEvents(timeline.frames));
  return sim::EncodeKdebugHeader(sim::SystemThreads(), start) + std::string(sim::BytesOf(events));
}

}  // namespace
}  // namespace perfowl

int main(int argc, char** argv) {
  using namespace perfowl;
  benchmark::Initialize(&argc, argv);
  const sim::Timeline timeline = sim::PlayScript({}, {{.ms = 10'000}});
  const std::string activity = sim::EncodeActivityTrace({}, timeline);
  const std::string kdebug = KernelFlood(timeline);
  const std::string lines = LogLines();
  if (argc > 1) {
    std::ofstream(std::string(argv[1]) + "/lines", std::ios::binary) << lines;
    std::ofstream(std::string(argv[1]) + "/activity", std::ios::binary) << activity;
    std::ofstream(std::string(argv[1]) + "/kdebug", std::ios::binary) << kdebug;
  }
  const std::unique_ptr<EdgeFilter> activity_filter = FilterOf(sources::kActivityTrace);
  const std::unique_ptr<EdgeFilter> presented_filter = FilterOf(sources::kCoreProfile);
  benchmark::RegisterBenchmark("activity", Filter, activity_filter.get(), activity);
  benchmark::RegisterBenchmark("kdebug", Filter, presented_filter.get(), kdebug);
  benchmark::RegisterBenchmark("lines", FilterLines, lines);
  benchmark::RegisterBenchmark("memcpy", Copy, kdebug);
  benchmark::RegisterBenchmark("judges", Judge);
  benchmark::RunSpecifiedBenchmarks();
}
