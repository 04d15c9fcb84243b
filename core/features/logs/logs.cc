#include "core/features/logs/logs.h"

#include <algorithm>
#include <utility>

#include "core/base/bytes.h"
#include "core/pipeline/deriver.h"
#include "core/trace/app_signposts.h"
#include "core/trace/stream_clock.h"

namespace perfowl {
namespace {

// Of the app's lines: a u32 count of dropped lines, and then for each kept one u64 ticks, i64 Unix
// microseconds, u8 level, u32 lengths of its subsystem, category and message, and those three.
constexpr RecordKind kLines = 1;

// A chatty app must not use up the session's quota or time, which would cost its frames.
constexpr uint64_t kMostLinesInSecond = 50'000;
constexpr uint64_t kMostBytesInSecond = uint64_t{16} << 20;
constexpr uint64_t kMostBytes = uint64_t{1} << 30;

class Reader final : public LineReader {
 public:
  bool OnLine(const wire::LogLine& line, const ReaderIo& io) override {
    if (line.pid == 0 || std::cmp_not_equal(line.pid, io.app.running)) return false;
    if (const int64_t second = line.unix_microseconds / 1'000'000;
        std::exchange(second_, second) != second)
      lines_in_second_ = bytes_in_second_ = 0;
    if (lines_in_second_ >= kMostLinesInSecond || bytes_in_second_ >= kMostBytesInSecond ||
        bytes_ >= kMostBytes) {
      ++dropped_;
      return false;
    }
    const size_t before = batch_.size();
    AppendLe(batch_, line.ticks);
    AppendLe(batch_, line.unix_microseconds);
    AppendLe(batch_, line.level);
    for (const std::string_view text : {line.subsystem, line.category, line.message})
      AppendLe(batch_, static_cast<uint32_t>(text.size()));
    batch_.append(line.subsystem).append(line.category).append(line.message);
    ++lines_in_second_;
    bytes_in_second_ += batch_.size() - before;
    bytes_ += batch_.size() - before;
    return true;
  }

  void EndMessage(const ReaderIo& io) override {
    if (batch_.size() == sizeof dropped_ && dropped_ == 0) return;
    std::memcpy(batch_.data(), &dropped_, sizeof dropped_);
    io.out.Emit(kLines, batch_);
    batch_.resize(sizeof dropped_);
    dropped_ = 0;
  }

 private:
  uint32_t dropped_ = 0;
  std::string batch_ = std::string(sizeof dropped_, '\0');
  int64_t second_ = 0;
  uint64_t lines_in_second_ = 0;
  uint64_t bytes_in_second_ = 0;
  uint64_t bytes_ = 0;
};

std::string_view NameOfLevel(uint8_t level) {
  switch (level) {
    case wire::LogLine::kDebug:
      return "debug";
    case wire::LogLine::kInfo:
      return "info";
    case wire::LogLine::kError:
      return "error";
    case wire::LogLine::kFault:
      return "fault";
    default:
      return "default";
  }
}

class LogDeriver final : public Deriver {
 public:
  using Deriver::Deriver;

  void OnRecord(const RawRecord& record) override {
    clock_.OnRecord(record);
    if (record.source != sources::kAppLines || record.kind != kLines) return;
    ByteReader reader(record.payload);
    const auto dropped = reader.Read<uint32_t>();
    dropped_ += dropped;
    lines_ += dropped;
    while (!reader.rest().empty()) {
      const auto ticks = reader.Read<uint64_t>();
      const auto microseconds = reader.Read<int64_t>();
      const auto level = reader.Read<uint8_t>();
      const std::array lengths{reader.Read<uint32_t>(), reader.Read<uint32_t>(),
                               reader.Read<uint32_t>()};
      const std::array texts{reader.Take(lengths[0]), reader.Take(lengths[1]),
                             reader.Take(lengths[2])};
      if (!reader.ok()) return sink().CountUnknown(record.source, "a record that cannot be read");
      const SessionTime time = Place(ticks, microseconds, record.received);
      // A death at the very end is dated there, and has its last lines.
      sink().AddRow(tables::kLogs, std::min(time, context().end.value_or(time)),
                    {NameOfLevel(level), texts[0], texts[1], texts[2]});
      ++lines_;
    }
  }

  void OnHostEvent(const HostEvent& event) override {
    clock_.OnHostEvent(event);
    if (const auto* changed = std::get_if<host::SourceChanged>(&event);
        changed != nullptr && changed->source == sources::kAppLines && !context().end)
      failed_ = changed->status.state >= SourceState::kMissing;
    if (!context().end && context().now >= counted_until_ + 1s) Count(context().now);
  }

  void Finish() override { Count(*context().end); }

 private:
  // A record's wall clock is that of its sending, so it serves only where the ticks cannot be
  // placed.
  SessionTime Place(uint64_t ticks, int64_t microseconds, SessionTime received) {
    if (const std::optional<SessionTime> time = clock_.PlaceLine(ticks, received)) return *time;
    constexpr int64_t kLatest = int64_t{1} << 52;
    return wall_clock_
        .Place(std::chrono::microseconds(std::clamp<int64_t>(microseconds, 0, kLatest)), received)
        .time;
  }

  void Count(SessionTime until) {
    const auto span = static_cast<float>(ToSeconds(until - std::exchange(counted_until_, until)));
    if (span <= 0) return;
    const Quality quality = lines_ > 0                           ? Quality::kValid
                            : !context().connected               ? Quality::kSourceGap
                            : failed_                            ? Quality::kSourceFailed
                            : context().target.latest().pid == 0 ? Quality::kProcessGone
                                                                 : Quality::kValid;
    sink().Add(metrics::kLogLines, {until, std::exchange(lines_, 0) / span, span, quality});
    sink().Add(metrics::kDroppedLines, {until, std::exchange(dropped_, 0) / span, span, quality});
  }

  LogClock clock_;
  StreamClock wall_clock_;
  bool failed_ = false;
  SessionTime counted_until_;
  double lines_ = 0;
  double dropped_ = 0;
};

}  // namespace

Feature LogsFeature() {
  // The activity trace, if it is open, tells how the log's clock relates to the phone's other one.
  return {.metrics = {metrics::kLogLines, metrics::kDroppedLines},
          .tables = {&tables::kLogs},
          .sources = {sources::kAppLinesSpec, sources::kActivityTraceSpec},
          .deriver = MakeDeriver<LogDeriver>,
          .lines = {sources::kAppLines, MakeReader<LineReader, Reader>},
          .heavy = "logs"};
}

}  // namespace perfowl
