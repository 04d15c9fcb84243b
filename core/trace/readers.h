#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/pipeline/edge_filter.h"
#include "core/plan/plan.h"
#include "core/wire/activity_machine.h"
#include "core/wire/kdebug.h"
#include "core/wire/log_line.h"

namespace perfowl {

// A shared trace is parsed once, by its filter, which shows each item to the readers of the plan's
// features. A reader keeps what its deriver needs as raw records, under kinds that no other reader
// of that trace has. One instance serves one opening of a stream, on the source's own thread.

// The kinds of record that the filters make for every reader. The numbers are stored. Times are
// the source's own ticks, little-endian.
namespace trace {
inline constexpr RecordKind kHeartbeat = 1;  // u64: everything before this time has been sent.
inline constexpr RecordKind kProgress = 2;   // u64: the time of a recent item.
inline constexpr RecordKind kTimeMapping =
    3;                                     // u64 continuous and u64 absolute time, at one moment.
inline constexpr RecordKind kStopped = 5;  // Empty: the tap has sent everything.
}  // namespace trace

// Its members are valid only while the reader is being made.
struct ReaderSetup {
  const CapturePlan& plan;
  const MetricSet& selected;
  std::string_view bundle_id;
};

// Of the message that is being filtered.
struct ReaderIo {
  RecordSink& out;
  FilterCounts& counts;
  const AppPids& app;

  void EmitTicks(RecordKind kind, std::initializer_list<uint64_t> times) const;
};

class TraceReader {
 public:
  virtual ~TraceReader() = default;

  // A message's items have all been shown.
  virtual void EndMessage(const ReaderIo& io) {}
  // The stream has ended; emit whatever was held back.
  virtual void Flush(const ReaderIo& io) {}
};

// Each kind says of an item whether it was of use. One that no reader wants is counted.

class ActivityReader : public TraceReader {
 public:
  virtual bool OnRow(const wire::TraceRow& row, const ReaderIo& io) = 0;
};

class KernelReader : public TraceReader {
 public:
  virtual void OnStackshot(std::string_view bytes) {}
  virtual void OnHeader(uint64_t ticks_per_second) {}
  // An entry of the thread map.
  virtual void OnThread(uint64_t tid, uint32_t pid) {}
  // A loss marker, or a record of a subclass that some feature has asked for.
  virtual bool OnRecord(const wire::KdebugRecord& record, const ReaderIo& io) = 0;
  // Comes before EndMessage if the message had any record, with the time of its last.
  virtual void OnProgress(uint64_t ticks, const ReaderIo& io) {}
};

class LineReader : public TraceReader {
 public:
  virtual bool OnLine(const wire::LogLine& line, const ReaderIo& io) = 0;
};

template <typename Reader>
using Readers = std::vector<std::unique_ptr<Reader>>;

template <typename Reader, typename Kind>
std::unique_ptr<Reader> MakeReader(const ReaderSetup& setup) {
  if constexpr (std::is_default_constructible_v<Kind>) {
    return std::make_unique<Kind>();
  } else {
    return std::make_unique<Kind>(setup);
  }
}

// The readers that the plan's features have for `source`.
template <typename Reader>
Readers<Reader> ReadersOf(TraceUse<Reader> Feature::* kind, SourceId source,
                          const ReaderSetup& setup) {
  Readers<Reader> readers;
  for (const Feature& feature : Features()) {
    const TraceUse<Reader>& use = feature.*kind;
    if (use.source == source && feature.WantedBy(setup.selected))
      readers.push_back(use.reader(setup));
  }
  return readers;
}

// Tells a deriver how far a stream without frames or heartbeats has got, twice a second.
class ProgressNotes {
 public:
  void Note(uint64_t ticks, const ReaderIo& io);

 private:
  uint64_t last_ = 0;
};

}  // namespace perfowl
