#pragma once

#include <cmath>

#include "core/pipeline/edge_filter.h"
#include "core/pipeline/pipeline.h"
#include "core/wire/dtx_encoder.h"
#include "tests/fuzz/fuzz.h"

namespace perfowl {

// A pipeline with every source streaming, so that what a parser accepts reaches the derivers too.
class FuzzedSession final : private PipelineOutput, private RecordSink {
 public:
  static constexpr int32_t kPid = 4242;

  FuzzedSession(Band band, FrameSource frames) : pipeline_({.frame_source = frames}, band, *this) {
    pipeline_.OnHostEvent(now_, host::Connected{1, {6, 16384}, {}});
    pipeline_.OnHostEvent(now_, host::LaunchRequested{});
    pipeline_.OnHostEvent(now_, host::LaunchAnswered{kPid});
    pipeline_.OnHostEvent(now_, host::TargetChanged{{kPid, true}});
    for (const SourceId source : pipeline_.sources().Values()) {
      pipeline_.OnHostEvent(now_, host::SourceChanged{source, {SourceState::kActivating}});
      pipeline_.OnHostEvent(now_, host::SourceChanged{source, {SourceState::kStreaming}});
    }
  }
  FuzzedSession(const FuzzedSession&) = delete;
  FuzzedSession& operator=(const FuzzedSession&) = delete;
  ~FuzzedSession() override {
    pipeline_.Finish();
    pipeline_.Describe();
  }

  void Add(SourceId source, RecordKind kind, std::string_view payload) {
    now_ += 50ms;
    pipeline_.OnRecord({0, source, kind, now_, payload});
    pipeline_.OnHostEvent(now_, host::Tick{});
  }

  void Add(const HostEvent& event) { pipeline_.OnHostEvent(now_ += 50ms, event); }

  // Returns whether the stream can be followed further.
  bool Filter(SourceId source, EdgeFilter& filter, std::string_view body) {
    source_ = source;
    return filter.Filter(body, AppPids::Only(kPid), *this).ok();
  }

  // `trace` is the raw buffers of a tap, joined.
  void Stream(SourceId source, EdgeFilter& filter, std::string_view trace) {
    InPieces(trace, [&](std::string_view piece) {
      return Filter(source, filter, wire::EncodeBody(wire::MessageType::kData, {}, piece));
    });
    filter.Flush(*this);
    // Counting looks at each of 65,536 subclasses, which is slow beside all the rest.
    if (trace.size() % 16 == 1) filter.Counts();
  }

 private:
  void Emit(RecordKind kind, std::string_view payload) override { Add(source_, kind, payload); }
  void OnSample(size_t, const SeriesId&, const Sample& sample) override {
    Require(std::isfinite(sample.value) && std::isfinite(sample.span_s));
    Require(sample.time >= SessionTime());
  }

  SessionTime now_;
  SourceId source_{};
  Pipeline pipeline_;
};

}  // namespace perfowl
