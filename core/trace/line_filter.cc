#include "core/trace/line_filter.h"

namespace perfowl {
namespace {

class LineFilter final : public EdgeFilter {
 public:
  explicit LineFilter(Readers<LineReader> readers) : readers_(std::move(readers)) {}

  absl::Status Filter(std::string_view entries, const AppPids& app, RecordSink& out) override {
    const ReaderIo io{out, counts_, app};
    for (wire::LogEntry entry;
         (entry = wire::TakeLogEntry(entries)).state == wire::LogEntry::State::kWhole;) {
      const std::optional<wire::LogLine> line = wire::ParseLogLine(entry.record);
      if (!line) {
        counts_.unknown_shapes.Add("a log record whose lengths do not fit it");
        continue;
      }
      bool used = false;
      for (const auto& reader : readers_) used |= reader->OnLine(*line, io);
      ++(used ? counts_.matched : counts_.rejected);
    }
    for (const auto& reader : readers_) reader->EndMessage(io);
    return absl::OkStatus();
  }

  void Flush(RecordSink& out) override {
    for (const auto& reader : readers_) reader->Flush({out, counts_, AppPids()});
  }

  FilterCounts Counts() const override { return counts_; }

 private:
  const Readers<LineReader> readers_;
  FilterCounts counts_;
};

}  // namespace

std::unique_ptr<EdgeFilter> MakeLineFilter(Readers<LineReader> readers) {
  return std::make_unique<LineFilter>(std::move(readers));
}

}  // namespace perfowl
