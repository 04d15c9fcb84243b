#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/derive/deriver.h"
#include "core/pipeline/deriver_table.h"
#include "core/pipeline/silence.h"

namespace perfowl {

// Receives a pipeline's results, during the calls that feed it.
class PipelineOutput {
 public:
  virtual ~PipelineOutput() = default;

  // `index` numbers the session's series from 0. A series' samples are nearly in order of time.
  virtual void OnSample(size_t index, const SeriesId& id, const Sample& sample) = 0;

  // A replay needs none of these.
  virtual void OnProvisional(size_t index, const SeriesId& id, const Sample& sample) {}
  virtual void OnEvent(const TimelineEvent& event) {}
  virtual void OnSourceChanged(SourceId source) {}
  virtual void OnMetricChanged(Metric metric) {}
  virtual void OnDemand(SourceId source, bool wanted) {}
};

// What a source's records have shown. Its state is in the ledger.
struct SourceAccount {
  SourceCounts counts;
  uint64_t bytes_written = 0;
  uint32_t epochs = 0;
  Tally unknown_shapes;  // The deriver's; the filter's are in `counts`.
  Tally observed;
};

// Any frame can be a gap, a freeze, a hitch or a commit stall.
constexpr bool IsOfAFrame(EventKind kind) {
  return kind >= EventKind::kFrameGap && kind <= EventKind::kCommitStall;
}

// Everything that follows from a session's raw records: samples, events, the ledger, the accounts,
// and whether it is partial. The live capture, recovery and verification feed it the same records,
// and so get the same results.
//
// Pure, and not thread-safe.
class Pipeline final : private DeriverSink {
 public:
  Pipeline(const CapturePlan& plan, Band band, PipelineOutput& output);

  // In order of sequence. `record.source` is not kHost.
  void OnRecord(const RawRecord& record);
  void OnHostEvent(SessionTime time, const HostEvent& event);

  // No record follows. With no host::Ended, the session ends at its last record.
  void Finish();

  const CaptureContext& context() const { return context_; }
  const Ledger& ledger() const { return ledger_; }
  // The sources that the selected metrics consume.
  const SourceSet& sources() const { return sources_; }
  const SourceAccount& AccountOf(SourceId source) const;
  // In order of time after Finish. Of each kind that IsOfAFrame, only the first kMostFrameEvents
  // are listed. The series and the frames' counts have all.
  static constexpr uint32_t kMostFrameEvents = 50'000;
  const std::vector<TimelineEvent>& events() const { return events_; }
  // Empty if the session is complete.
  const std::vector<std::string>& partial_reasons() const { return partial_reasons_; }
  // The copy of the app that ran last, if it is not the one that was there at Start.
  const std::optional<host::AppReinstalled>& reinstalled() const { return reinstalled_; }
  Findings Describe() const;

 private:
  struct OpenGap {
    SessionTime since;
    std::string reason;
  };
  struct SourceSlot {
    Deriver* deriver = nullptr;
    Due due = Due::kNever;
    SourceAccount account;
    SessionTime last_sample;  // Or the last time at which none was due.
    bool overdue = false;
    std::optional<OpenGap> gap;
  };

  void Add(Metric metric, const Sample& sample, std::string_view key) override;
  void AddProvisional(Metric metric, const Sample& sample) override;
  void AddEvent(TimelineEvent event) override;
  void SetCondition(const MetricSet& metrics, const MetricStatus& condition) override;
  void CountUnknown(SourceId source, std::string_view shape) override;
  void Observe(SourceId source, std::string_view what, uint64_t count) override;
  void ReportLoss(SourceId source, std::string_view reason) override;
  void Demand(SourceId source, bool wanted) override;
  void SetCompositorFps(double fps) override;

  void Apply(const host::Tick&);
  void Apply(const host::Connected& event);
  void Apply(const host::Disconnected& event);
  void Apply(const host::ClockChanged& event);
  void Apply(const host::TargetChanged& event);
  void Apply(const host::MemoryWarning& event);
  void Apply(const host::SourceChanged& event);
  void Apply(const host::MessagesDropped& event);
  void Apply(const host::Accounts& event);
  void Apply(const host::LaunchRequested&) {}
  void Apply(const host::LaunchAnswered& event);
  void Apply(const host::Marker& event);
  void Apply(const host::Loss& event);
  void Apply(const host::Ended&);
  void Apply(const host::AppReinstalled& event) { reinstalled_ = event; }
  void Apply(const host::LockChanged& event);

  SourceSlot& SlotOf(SourceId source) { return slots_[static_cast<size_t>(source)]; }
  std::optional<size_t> IndexOf(Metric metric, std::string_view key);
  void Advance(SessionTime time);
  bool InSession(SessionTime time) const;
  void SetSource(SourceId source, SourceStatus status);
  void NewEpoch(SourceId source);
  void CloseGap(std::optional<OpenGap>& gap);
  void MarkPartial(std::string reason);
  void BeginPeriods(SourceId source);
  // `opening_time` is how long a source may take to begin streaming.
  void CheckSilences(Duration opening_time);
  void CheckOverdue(SourceId source, Duration opening_time);
  Quality WhySilent(Metric metric, SessionTime time) const;
  void EmitSilences(size_t index, const std::vector<Sample>& samples);

  PipelineOutput& output_;
  CaptureContext context_;
  Ledger ledger_;
  SourceSet sources_;
  std::vector<std::unique_ptr<Deriver>> derivers_;
  std::array<SourceSlot, kSourceCount> slots_;

  struct SeriesSlot {
    SeriesId id;
    std::optional<Silence> silence;  // For a periodic source's series.
  };
  std::deque<SeriesSlot> series_;
  std::array<std::map<std::string, size_t, std::less<>>, kMetricCount> index_;

  bool ticking_ = false;
  SessionTime compositor_fps_time_;
  std::optional<host::AppReinstalled> reinstalled_;
  std::optional<OpenGap> lock_;
  std::optional<OpenGap> gap_;
  std::vector<std::pair<SessionTime, SessionTime>> gaps_;  // Closed gaps of the whole phone.
  std::vector<TimelineEvent> events_;
  std::map<EventKind, uint64_t> frame_events_;
  std::vector<std::string> partial_reasons_;
};

}  // namespace perfowl
