#pragma once

#include <deque>
#include <optional>
#include <string>

#include "core/pipeline/host_event.h"
#include "core/pipeline/raw_record.h"
#include "core/trace/readers.h"
#include "core/trace/trace_clock.h"
#include "core/wire/log_format.h"

namespace perfowl {

// The signposts of the app's own process, for the features that read some of them.

namespace trace {
// Empty: the phone refused every predicate but the frames', so no signpost will come.
inline constexpr RecordKind kFramesOnly = 16;
}  // namespace trace

// One row of the trace, as it is stored. Times are mach continuous ticks.
struct Signpost {
  enum class Type : uint8_t { kEvent, kBegin, kEnd };
  Type type = Type::kEvent;
  uint64_t ticks = 0;
  std::optional<uint64_t> begin_ticks;  // An event that has it is a whole interval.
  int32_t pid = 0;
  uint64_t id = 0;
  uint64_t thread = 0;  // 0 unless its scope is the thread.
  std::string subsystem;
  std::string category;
  std::string name;
  std::string text;
  bool animation = false;
  std::optional<uint64_t> number;  // Of the one argument that its reader asks for.

  void Store(auto& fields) {
    fields(1, type)(2, ticks)(3, begin_ticks)(4, pid)(5, id)(6, thread)(7, subsystem)(8, category);
    fields(9, name)(10, text)(11, animation)(12, number);
  }
};

// Makes a record of each signpost that Wants and that the app wrote. The trace has every process's.
class AppSignpostReader : public ActivityReader {
 public:
  struct Options {
    RecordKind kind;
    bool with_text = false;
    std::string_view number;  // The name of the argument to keep.
  };
  explicit AppSignpostReader(Options options) : options_(options) {}

  bool OnRow(const wire::TraceRow& row, const ReaderIo& io) final;
  void EndMessage(const ReaderIo& io) final;

 protected:
  virtual bool Wants(const wire::TraceRow& row) const = 0;
  // Sees the wanted signposts of every process, and may change them. False drops one.
  virtual bool Examine(Signpost& signpost) { return true; }

 private:
  void Finish(const ReaderIo& io);
  // Emits those of `strangers_` that have turned out to be the app's.
  void EmitEarly(const ReaderIo& io);

  const Options options_;
  std::optional<Signpost> open_;  // Its arguments may follow, as rows of their own.
  std::vector<wire::Placeholder> placeholders_;
  std::string format_;
  std::vector<std::optional<uint64_t>> arguments_;
  LatestIds pids_;  // The app's, when `strangers_` was last searched.
  // Other processes' latest. One of them may turn out to be the app, which has only just started.
  std::deque<Signpost> strangers_;
};

// Places what the unified log has stamped on the session's timeline.
class LogClock {
 public:
  void OnHostEvent(const HostEvent& event);
  // Of the activity trace, of any kind.
  void OnRecord(const RawRecord& record);
  // The signpost of a record that is of `kind`. The clock follows it, if it does not fit.
  std::optional<Signpost> Read(const RawRecord& record, RecordKind kind);

  SessionTime Place(uint64_t ticks) const { return clock_.Place(ticks); }
  Duration Between(uint64_t from, uint64_t to) const { return clock_.timebase().Between(from, to); }
  // Of a line of the relay's. Nothing unless its ticks fit what the phone has said of its clocks.
  std::optional<SessionTime> PlaceLine(uint64_t ticks, SessionTime received) const;

 private:
  TraceClock clock_{true};
};

}  // namespace perfowl
