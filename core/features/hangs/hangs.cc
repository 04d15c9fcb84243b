#include "core/features/hangs/hangs.h"

#include <algorithm>
#include <map>

#include "absl/strings/numbers.h"
#include "core/features/frames/frames.h"
#include "core/pipeline/deriver.h"
#include "core/trace/app_signposts.h"
#include "core/wire/stored_fields.h"

namespace perfowl {
namespace {

constexpr std::string_view kSubsystem = "com.apple.hangtracer";
constexpr RecordKind kHangSignpost = 17;  // Of the activity trace: a Signpost.
constexpr RecordKind kHangLine = 2;       // Of the app's lines: a HangLine.
// The signpost is exact, and the line is rounded. So a line waits this long for its signpost.
constexpr Duration kSignpostWait = 2s;

struct HangLine {
  uint64_t ticks = 0;
  Duration length{};
  void Store(auto& fields) { fields(1, ticks)(2, length); }
};

class HangSignpostReader final : public AppSignpostReader {
 public:
  HangSignpostReader() : AppSignpostReader({.kind = kHangSignpost}) {}

 private:
  bool Wants(const wire::TraceRow& row) const override {
    return row[wire::TraceColumn::kSubsystem].Is(kSubsystem) &&
           row[wire::TraceColumn::kName].Is("HangInterval");
  }
};

// "Hang detected: 0.29s (always-on hang reporting)"
class HangLineReader final : public LineReader {
 public:
  bool OnLine(const wire::LogLine& line, const ReaderIo& io) override {
    constexpr std::string_view kOpening = "Hang detected: ";
    if (line.subsystem != kSubsystem || !line.message.starts_with(kOpening) ||
        std::cmp_not_equal(line.pid, io.app.running))
      return false;
    const std::string_view rest = line.message.substr(kOpening.size());
    double seconds = 0;
    if (!absl::SimpleAtod(std::string(rest.substr(0, rest.find('s'))), &seconds) ||
        !(seconds > 0 && seconds < 1e5))
      return false;
    io.out.Emit(kHangLine, wire::EncodeFields(HangLine{line.ticks, FromSeconds(seconds)}));
    return true;
  }
};

class HangDeriver final : public Deriver {
 public:
  using Deriver::Deriver;

  void OnRecord(const RawRecord& record) override {
    if (const std::optional<Signpost> signpost = clock_.Read(record, kHangSignpost)) {
      ReadSignpost(*signpost);
    } else if (record.source == sources::kAppLines && record.kind == kHangLine) {
      const HangLine line = wire::DecodeFields<HangLine>(record.payload).value_or(HangLine());
      const SessionTime end =
          clock_.PlaceLine(line.ticks, record.received).value_or(record.received);
      sink().Observe(record.source, "hang line");
      Note(line.ticks, {end - line.length, end}, /*exact=*/false);
    }
  }

  void OnHostEvent(const HostEvent& event) override {
    clock_.OnHostEvent(event);
    while (!waiting_.empty() && waiting_.front().to + kSignpostWait < context().now) ListFirst();
  }

  void Finish() override {
    while (!waiting_.empty()) ListFirst();
    if (listed_.empty())
      sink().SetCondition(MetricsOfGroup("hang"),
                          {MetricState::kNotApplicable,
                           "no hang was observed, and the system does not report every one"});
  }

 private:
  void ReadSignpost(const Signpost& signpost) {
    if (signpost.type == Signpost::Type::kBegin) {
      begun_ = {signpost.id, signpost.ticks};
      return;
    }
    std::optional<uint64_t> begin = signpost.begin_ticks;
    if (!begin && begun_ && begun_->first == signpost.id)
      begin = std::exchange(begun_, std::nullopt)->second;
    if (!begin || *begin >= signpost.ticks)
      return sink().CountUnknown(sources::kActivityTrace, "a hang without its times");
    sink().Observe(sources::kActivityTrace, "HangInterval");
    const SessionTime end = clock_.Place(signpost.ticks);
    Note(*begin, {end - clock_.Between(*begin, signpost.ticks), end}, /*exact=*/true);
  }

  // Either account of a hang may come first.
  void Note(uint64_t ticks, TimeRange hang, bool exact) {
    const auto is_same = [&](TimeRange other) {
      return hang.Within(other).length() > hang.length() / 4;
    };
    if (hang.to <= SessionTime() || std::ranges::any_of(listed_, is_same)) return;
    sink().SetSpan(&CaptureContext::hangs, ticks, hang);
    std::erase_if(waiting_, is_same);
    waiting_.push_back(hang);
    while (exact && !waiting_.empty()) ListFirst();
  }

  void ListFirst() {
    const TimeRange hang = waiting_.front();
    waiting_.pop_front();
    if (listed_.size() == 64) listed_.pop_front();
    listed_.push_back(hang);
    if ((context().selected & MetricsOfGroup("hang")).empty()) return;
    const SessionTime start = std::max(hang.from, SessionTime());
    const double length = ToMilliseconds(hang.length());
    sink().AddRow(tables::kHangs, start, {length});
    sink().Add(metrics::kHangCount, {.time = start, .value = 1, .quality = Quality::kCandidate});
    for (const Metric metric : {Metric(metrics::kHangTime), Metric(metrics::kHangLongest)})
      sink().Add(metric, {.time = start, .value = length, .quality = Quality::kCandidate});
  }

  LogClock clock_;
  std::optional<std::pair<uint64_t, uint64_t>> begun_;  // Its id and its ticks.
  std::deque<TimeRange> waiting_;
  std::deque<TimeRange> listed_;  // The latest few.
};

}  // namespace

Feature HangsFeature() {
  return {.metrics = {metrics::kHangCount, metrics::kHangTime, metrics::kHangLongest},
          .tables = {&tables::kHangs},
          .sources = {sources::kActivityTraceSpec, sources::kAppLinesSpec},
          .deriver = MakeDeriver<HangDeriver>,
          .activity = {sources::kActivityTrace, MakeReader<ActivityReader, HangSignpostReader>,
                       [](const CapturePlan&) {
                         return TapNeeds{.predicates = {"subsystem == 'com.apple.hangtracer'"}};
                       }},
          .lines = {sources::kAppLines, MakeReader<LineReader, HangLineReader>},
          .serves = MetricsOfFreezes()};
}

}  // namespace perfowl
