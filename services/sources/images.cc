#include "services/sources/images.h"

#include "core/base/error.h"
#include "core/features/stacks/stacks.h"
#include "core/stacks/records.h"

namespace perfowl {
namespace {

using wire::Object;

// The phone announces each later library, as the kernel trace does.
class Announcements final : public EdgeFilter {
 public:
  absl::Status Filter(std::string_view, const AppPids&, RecordSink&) override {
    counts_.Reject("dyld's notification");
    return absl::OkStatus();
  }
  FilterCounts Counts() const override { return counts_; }

 private:
  FilterCounts counts_;
};

class Images final : public Source {
 public:
  using Source::Source;

  std::unique_ptr<EdgeFilter> MakeFilter() override { return std::make_unique<Announcements>(); }

  absl::Status Start(const Deadline&) override {
    // A process that is there already has launched.
    if (io().plan().mode != StartMode::kRelaunch) pid_ = io().target().pid;
    return absl::OkStatus();
  }

  // A signature costs the phone CPU, and a launch must not pay for it.
  absl::Status Poll(const Deadline& deadline) override {
    constexpr Duration kLongestLaunch = 15s;
    constexpr Duration kAfterLaunch = 1s;
    const Target target = io().target();
    if (std::exchange(pid_, target.pid) != target.pid) due_ = io().Now() + kLongestLaunch;
    if (target.foreground) due_ = std::min(due_, io().Now() + kAfterLaunch);
    if (io().Now() >= due_) AskSignature(deadline);
    return absl::OkStatus();
  }

  absl::Status Stop(const Deadline& deadline) override {
    pid_ = io().target().pid;
    AskSignature(deadline.Within(800ms));
    return absl::OkStatus();
  }

 private:
  void AskSignature(const Deadline& deadline) {
    if (pid_ == 0 || pid_ == asked_pid_) return;
    const auto reply = io().Call("symbolicatorSignatureForPid:trackingSelector:",
                                 {pid_, "dyldNotificationReceived:"}, deadline);
    if (!absl::IsCancelled(reply.status())) asked_pid_ = pid_;
    if (!reply.ok()) return;
    io().CountConsumed(reply->body.size());
    if (const auto signature = reply->Object().value_or(wire::Value()).AsData())
      io().Emit(stacks::kSignature, *signature);
    io().Call("unregisterSignatureTrackingForPid:", {pid_}, deadline).IgnoreError();
  }

  int32_t pid_ = 0;
  int32_t asked_pid_ = 0;
  SessionTime due_;
};

Object UuidOf(const wire::ImageUuid& uuid) {
  return Object::Instance("NSUUID", {{"NS.uuidbytes", Object::Data(std::string(uuid.view()))}});
}

}  // namespace

SourceRow ImagesRow() {
  // A library's symbols may take tens of megabytes, which the control connection must not wait for.
  return {.id = sources::kImages,
          .lane = Lane::kOwn,
          .channel = std::string(kServicePrefix) + "deviceinfo",
          .make = MakeSource<Images>,
          .period = 250ms};
}

absl::StatusOr<std::string> AskSymbolTable(const DtxChannel& channel, const stacks::Image& library,
                                           const Deadline& deadline) {
  const auto reply =
      channel.Call("createSignatureFromLibraryUUID:sharedCacheUUID:andPath:",
                   {UuidOf(library.uuid), UuidOf(library.shared_cache), library.path}, deadline);
  if (absl::IsFailedPrecondition(reply.status())) return "";
  RETURN_IF_ERROR(reply.status());
  return std::string(reply->Object().value_or(wire::Value()).AsData().value_or(""));
}

}  // namespace perfowl
