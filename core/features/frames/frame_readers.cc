#include "core/features/frames/frame_readers.h"

#include <utility>

#include "core/base/bytes.h"
#include "core/features/frames/records.h"

namespace perfowl {
namespace {

class SignpostFrameReader final : public ActivityReader, private wire::SignpostReader::Listener {
 public:
  bool OnRow(const wire::TraceRow& row, const ReaderIo& io) override {
    io_ = &io;
    return signposts_.Read(row);
  }

  void EndMessage(const ReaderIo& io) override {
    const bool has_frame = !batch_.frames.empty();
    EmitBatch(io);
    if (std::exchange(incomplete_frame_, false)) io.out.Emit(trace::kIncompleteFrame, {});
    if (!has_frame) progress_.Note(signposts_.latest_time(), io);
  }

  void Flush(const ReaderIo& io) override {
    io_ = &io;
    signposts_.Flush();
    EmitBatch(io);
  }

 private:
  // Commits and frames are stored apart within a batch, so its size bounds their disorder.
  static constexpr size_t kMostInBatch = 1024;

  void OnFrame(const wire::SignpostFrame& frame) override {
    batch_.frames.push_back(frame);
    OnKept();
  }

  void OnCommit(uint64_t pid, uint64_t time) override {
    if (!io_->app.latest.Has(static_cast<int64_t>(pid)))
      return io_->counts.Reject("Commit of another process");
    batch_.commits.push_back(time);
    OnKept();
  }

  void OnIncompleteFrame(std::string_view shape) override {
    io_->counts.unknown_shapes.Add(shape);
    incomplete_frame_ = true;
  }

  void OnUnreadRow(std::string_view row) override {
    io_->counts.Add({.unread_rows = {std::string(row)}});
  }

  void OnKept() {
    ++io_->counts.matched;
    if (batch_.commits.size() + batch_.frames.size() >= kMostInBatch) EmitBatch(*io_);
  }

  void EmitBatch(const ReaderIo& io) {
    if (batch_.commits.empty() && batch_.frames.empty()) return;
    batch_.Encode(payload_);
    batch_.Clear();
    io.out.Emit(trace::kSignposts, payload_);
  }

  wire::SignpostReader signposts_{*this};
  trace::SignpostBatch batch_;
  std::string payload_;
  bool incomplete_frame_ = false;
  ProgressNotes progress_;
  const ReaderIo* io_ = nullptr;  // Of the call in progress.
};

class PresentedFrameReader final : public KernelReader {
 public:
  bool OnRecord(const wire::KdebugRecord& record, const ReaderIo& io) override {
    // A phone might mark each frame with a start and an end, so only one qualifier is counted.
    if (frame_id_ == 0 && record.event() == wire::kPresentedFrame) frame_id_ = record.id;
    if (record.id == frame_id_) {
      AppendLe(frames_, record.ticks);
      return true;
    }
    const bool late_frame = record.event() == wire::kLateEvent && record.args[0] == frame_id_;
    if (record.event() != wire::kLostEvents && !late_frame) return false;
    EndMessage(io);
    io.out.Emit(trace::kLoss, {});
    return true;
  }

  void OnProgress(uint64_t ticks, const ReaderIo& io) override {
    if (frames_.empty()) progress_.Note(ticks, io);
  }

  void EndMessage(const ReaderIo& io) override {
    if (!frames_.empty()) io.out.Emit(trace::kPresented, frames_);
    frames_.clear();
  }

 private:
  uint32_t frame_id_ = 0;
  std::string frames_;
  ProgressNotes progress_;
};

}  // namespace

TapNeeds SignpostFrameNeeds(const CapturePlan&) {
  return {.predicates = {"subsystem == 'com.apple.coreanimation'"}};
}

std::unique_ptr<ActivityReader> MakeSignpostFrameReader(const ReaderSetup&) {
  return std::make_unique<SignpostFrameReader>();
}

// Exactly what other tools are known to get frames with.
TapNeeds PresentedFrameNeeds(const CapturePlan&) {
  return {.debug_ids = {0x25990000, 0x31B00000, 0x31800108}};
}

std::unique_ptr<KernelReader> MakePresentedFrameReader(const ReaderSetup&) {
  return std::make_unique<PresentedFrameReader>();
}

}  // namespace perfowl
