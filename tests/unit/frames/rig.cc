#include "tests/unit/frames/rig.h"

#include <algorithm>
#include <stdexcept>

#include "core/wire/dtx_encoder.h"

namespace perfowl::testing {
namespace {

constexpr SourceId kTrace = sources::kActivityTrace;
constexpr SourceId kKernel = sources::kCoreProfile;

using wire::Object;

Band BandOfMajor(int ios) { return *BandOf({.major = ios}, false); }

template <typename Item>
std::vector<Item> EndingIn(const std::vector<Item>& items, sim::Ticks from, sim::Ticks to) {
  return {std::upper_bound(items.begin(), items.end(), from,
                           [](sim::Ticks time, const Item& item) { return time < item.end; }),
          std::upper_bound(items.begin(), items.end(), to,
                           [](sim::Ticks time, const Item& item) { return time < item.end; })};
}

}  // namespace

std::string DataBody(std::string_view bytes) {
  return wire::EncodeBody(wire::MessageType::kData, {}, bytes);
}

std::string TapBody(const Object::Entries& fields) {
  return wire::EncodeObject(
      Object::Instance("DTTapMessage", {{"DTTapMessagePlist", Object::Dictionary(fields)}}));
}

void Results::OnSample(size_t index, const SeriesId& id, const Sample& sample) {
  samples[id.metric].push_back(sample);
  live.Add(index, id, sample);
}

void Results::OnProvisional(size_t index, const SeriesId& id, const Sample& sample) {
  live.AddProvisional(index, id, sample);
}

void Results::OnRow(const TableSpec& table, const Row& row) {
  rows[table.id].emplace_back(table, row);
}

void Results::OnRequest(SourceId source, SourceRequest request) {
  if (request == SourceRequest::kClose) return wanted.Remove(source);
  wanted.Add(source);
  ++requests[source];
}

class Rig::Sink final : public RecordSink {
 public:
  Sink(Rig& rig, SourceId source) : rig_(rig), source_(source) {}
  void Emit(RecordKind kind, std::string_view payload) override {
    rig_.Record(source_, kind, payload);
  }

 private:
  Rig& rig_;
  SourceId source_;
};

Rig::Rig(const RigOptions& options, sim::Timeline timeline)
    : pipeline(options.plan, BandOfMajor(options.ios), results),
      options_(options),
      timeline_(std::move(timeline)) {
  Connect();
  const bool running = options.plan.mode == StartMode::kAttach;
  Host(host::TargetChanged{.target = {running ? kAppPid : 0, running}});
}

void Rig::Connect() {
  DeviceClocks clocks{.absolute = {static_cast<uint64_t>(NowTicks()), now_}};
  if (options_.continuous_in_time_info) clocks.continuous_ticks = NowTicks() + sim::kSleptTicks;
  Host(host::Connected{.generation = ++generation_, .clocks = clocks});
  if (pipeline.sources().Has(kTrace)) Open(kTrace);
}

void Rig::Host(const HostEvent& event) {
  if (std::holds_alternative<host::Disconnected>(event)) filters_.clear();
  stored_.push_back({.time = now_, .event = event});
  pipeline.OnHostEvent(now_, event);
}

void Rig::Record(SourceId source, RecordKind kind, std::string_view payload) {
  stored_.push_back({now_, std::nullopt, source, kind, std::string(payload)});
  pipeline.OnRecord({stored_.size(), source, kind, now_, payload});
}

void Rig::Open(SourceId source) {
  Host(host::SourceChanged{source, {SourceState::kActivating}});
  flushed_[source] = NowTicks();
  filters_[source] = FilterOf(source, options_.plan);
  if (source == kTrace) {
    in_flight_.clear();
    sim::ActivityOptions activity = options_.activity;
    activity.ios = options_.ios;
    activity.wide_ids = options_.ios == 15;
    activity.noise_per_second = options_.noise_per_second;
    encoder_.emplace(activity, NowTicks());
    const Object mapping = Object::Dictionary(
        {{"DTActivityTraceTapDeviceMachContinuousTimeKey", NowTicks() + sim::kSleptTicks},
         {"DTActivityTraceTapDeviceMachAbsoluteTimeKey", NowTicks()}});
    if (options_.time_mapping) {
      Deliver(source, TapBody({{"k", 8}, {"status", 0x90000005}, {"info", mapping}}));
    }
  } else if (source == kKernel) {
    Deliver(source, DataBody(sim::EncodeKdebugHeader(sim::SystemThreads(), NowTicks())));
  }
  Host(host::SourceChanged{source, {SourceState::kStreaming}});
}

void Rig::Close(SourceId source, const SourceStatus& status) {
  filters_.erase(source);
  Host(host::SourceChanged{source, status});
}

void Rig::Deliver(SourceId source, std::string_view body) {
  if (body.empty()) return;
  Sink sink(*this, source);
  const absl::Status status = filters_.at(source)->Filter(body, AppPids::Only(kAppPid), sink);
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

sim::Ticks Rig::NowTicks() const { return kStartTicks + now_.time_since_epoch().count() * 3 / 125; }

sim::Timeline Rig::Between(sim::Ticks from, sim::Ticks to) const {
  return {EndingIn(timeline_.commits, from, to), EndingIn(timeline_.frames, from, to)};
}

void Rig::FlushTaps() {
  const sim::Ticks now = NowTicks();
  const auto take = [&](SourceId source) {
    return Between(std::exchange(flushed_[source], now), now);
  };
  const auto heartbeat = [&](sim::Ticks time) {
    return heartbeats ? TapBody({{"k", 8}, {"heart", time}}) : "";
  };
  const sim::Timeline slice = take(kTrace);
  const std::vector<sim::Frame> presented = take(kKernel).frames;
  if (filters_.contains(kTrace) && !trace_is_silent) {
    const std::string bytes = encoder_->Encode(trace_has_frames ? slice : sim::Timeline(), now);
    in_flight_.emplace_back(now_ + lag,
                            bytes.empty() ? heartbeat(now + sim::kSleptTicks) : DataBody(bytes));
  }
  if (!filters_.contains(kKernel)) return;
  Deliver(kKernel, presented.empty() || !kernel_has_frames
                       ? heartbeat(now)
                       : DataBody(sim::BytesOf(sim::DisplayEvents(presented))));
}

void Rig::DeliverDue(SessionTime until) {
  for (; !in_flight_.empty() && in_flight_.front().first <= until; in_flight_.pop_front()) {
    if (filters_.contains(kTrace)) Deliver(kTrace, in_flight_.front().second);
  }
}

void Rig::RunUntil(Duration time) {
  while (now_ < SessionTime(time)) {
    now_ += 100ms;
    const auto every = [&](Duration period) { return now_.time_since_epoch() % period == 0ns; };
    const bool connected = pipeline.context().connected;
    if (every(500ms)) FlushTaps();
    DeliverDue(now_);
    if (every(1s) && connected) {
      const size_t frames = Between(NowTicks() - sim::kTicksPerSecond, NowTicks()).frames.size();
      Record(sources::kGraphics, kDtxBody,
             wire::EncodeObject(
                 Object::Dictionary({{"CoreAnimationFramesPerSecond",
                                      compositor_fps.value_or(std::min<size_t>(frames, 60))}})));
    }
    if (each_step) each_step();
    if (every(200ms)) Host(host::Tick{});
    if (connected && results.wanted.Has(kKernel) != filters_.contains(kKernel)) {
      results.wanted.Has(kKernel) ? Open(kKernel) : Close(kKernel, {SourceState::kPrepared});
    }
  }
}

void Rig::Stop() {
  Host(host::Ended{});
  now_ += 20ms;
  FlushTaps();
  DeliverDue(SessionTime::max());
  for (const SourceId source : {kTrace, kKernel}) {
    if (!filters_.contains(source)) continue;
    Deliver(source, TapBody({{"k", 5}}));
    Close(source, {SourceState::kPrepared});
  }
  pipeline.Finish();
}

Statistics Rig::StatisticsOf(Metric metric) {
  StatisticsBuilder builder(metric->kind);
  builder.Add(results.samples[metric]);
  return builder.Finish();
}

std::optional<Sample> Rig::Live(Metric metric, Duration time) const {
  for (const WindowSeries& series : results.live.Snapshot()) {
    for (const Sample& sample : series.samples) {
      if (series.id.metric == metric && sample.time == SessionTime(time)) return sample;
    }
  }
  return std::nullopt;
}

std::vector<Event> Rig::Events(std::string_view kind) {
  std::vector<Event> events;
  for (KeptRow row : results.rows["events"]) {
    if (row.texts["kind"] != kind) continue;
    events.push_back({row.time, FromSeconds(row.numbers["duration_ms"] / 1000), row.texts["text"]});
  }
  return events;
}

std::vector<Event> Rig::Hitches() {
  std::vector<Event> hitches;
  for (KeptRow row : results.rows["hitches"]) {
    hitches.push_back(
        {row.time, FromSeconds(row.numbers["duration_ms"] / 1000), row.texts["kind"]});
  }
  return hitches;
}

Results Rig::Replay() const {
  Results replayed;
  Pipeline fresh(options_.plan, BandOfMajor(options_.ios), replayed);
  uint64_t sequence = 0;
  for (const Stored& stored : stored_) {
    ++sequence;
    if (stored.event) {
      fresh.OnHostEvent(stored.time, *stored.event);
    } else {
      fresh.OnRecord({sequence, stored.source, stored.kind, stored.time, stored.payload});
    }
  }
  fresh.Finish();
  return replayed;
}

}  // namespace perfowl::testing
