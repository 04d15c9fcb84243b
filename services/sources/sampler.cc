// The CoreProfile tap with a timer, which samples call stacks.

#include <set>

#include "core/base/error.h"
#include "core/features/stacks/stack_reader.h"
#include "core/features/stacks/stacks.h"
#include "core/trace/kernel_filter.h"
#include "services/sources/core_profile.h"
#include "services/sources/images.h"
#include "services/sources/shared_kernel_trace.h"
#include "services/sources/tap.h"

namespace perfowl {
namespace {

using wire::Object;
using Guest = SharedKernelTrace::Guest;

constexpr uint32_t kFirstSamplerSubclass = 0x2500;
constexpr uint32_t kSamplerSubclasses = 4;

bool IsSamplers(uint32_t id) { return (id >> 16) - kFirstSamplerSubclass < kSamplerSubclasses; }

// Shows the trace to the stack reader and to the guests' readers, each of which has its own sink.
class Fan final : public KernelReader {
 public:
  explicit Fan(const ReaderSetup& setup) : stacks(setup) {}

  void OnStackshot(std::string_view bytes) override { stacks.OnStackshot(bytes); }
  void OnHeader(uint64_t ticks_per_second) override { stacks.OnHeader(ticks_per_second); }
  void OnThread(uint64_t tid, uint32_t pid) override {
    constexpr size_t kMostThreads = 65'536;
    stacks.OnThread(tid, pid);
    if (threads.size() < kMostThreads) threads.emplace_back(tid, pid);
  }
  bool OnRecord(const wire::KdebugRecord& record, const ReaderIo& io) override {
    bool used = stacks.OnRecord(record, io);
    if (IsSamplers(record.id)) return used;
    ForGuests(io, [&](KernelReader& reader, const ReaderIo& own) {
      used |= reader.OnRecord(record, own);
    });
    return used;
  }
  void OnProgress(uint64_t ticks, const ReaderIo& io) override {
    ForGuests(io,
              [&](KernelReader& reader, const ReaderIo& own) { reader.OnProgress(ticks, own); });
  }
  void EndMessage(const ReaderIo& io) override {
    stacks.EndMessage(io);
    ForGuests(io, [](KernelReader& reader, const ReaderIo& own) { reader.EndMessage(own); });
  }
  void Flush(const ReaderIo& io) override {
    stacks.Flush(io);
    ForGuests(io, [](KernelReader& reader, const ReaderIo& own) { reader.Flush(own); });
  }

  StackReader stacks;
  std::vector<std::pair<uint64_t, uint32_t>> threads;
  std::list<Guest>* guests = nullptr;  // Of the message that is being filtered.

 private:
  template <typename Show>
  void ForGuests(const ReaderIo& io, const Show& show) {
    for (const Guest& guest : *guests) {
      for (const auto& reader : guest.readers) show(*reader, {guest.out, io.counts, io.app});
    }
  }
};

Readers<KernelReader> Only(std::unique_ptr<KernelReader> reader) {
  Readers<KernelReader> readers;
  readers.push_back(std::move(reader));
  return readers;
}

class SamplerFilter final : public EdgeFilter, private RecordSink {
 public:
  SamplerFilter(const TapNeeds& needs, std::unique_ptr<Fan> fan, SharedKernelTrace& shared)
      : fan_(*fan), kernel_(needs, Only(std::move(fan))), shared_(shared) {}
  ~SamplerFilter() override { shared_.End(); }

  absl::Status Filter(std::string_view body, const AppPids& app, RecordSink& out) override {
    return WithGuests(out, [&] { return kernel_.Filter(body, app, *this); });
  }
  void Flush(RecordSink& out) override {
    WithGuests(out, [&] {
      kernel_.Flush(*this);
      return absl::OkStatus();
    }).IgnoreError();
  }
  FilterCounts Counts() const override { return kernel_.Counts(); }

  void AdmitGuests() { shared_.Begin(fan_.threads); }
  bool has_header() const { return kernel_.has_header(); }
  const stacks::StackFilter& stacks() const { return fan_.stacks.filter(); }

 private:
  absl::Status WithGuests(RecordSink& out, const std::function<absl::Status()>& work) {
    return shared_.Serve([&](std::list<Guest>& guests) {
      out_ = &out;
      fan_.guests = &guests;
      return work();
    });
  }

  // Heartbeats and the last record are every reader's.
  void Emit(RecordKind kind, std::string_view payload) override {
    out_->Emit(kind, payload);
    if (kind >= stacks::kSampleBatch) return;
    for (const Guest& guest : *fan_.guests) guest.out.Emit(kind, payload);
  }

  Fan& fan_;
  KernelFilter kernel_;
  SharedKernelTrace& shared_;
  RecordSink* out_ = nullptr;
};

// It asks for a timer beside the kernel trace's own trigger, as Instruments does. Its wide
// configuration is a lone timer, with which another tool is known to get stacks from a Mac.
class Sampler final : public TapSource {
 public:
  using TapSource::TapSource;

  std::unique_ptr<EdgeFilter> MakeFilter() override {
    auto filter = std::make_unique<SamplerFilter>(
        Needs(), std::make_unique<Fan>(io().reader_setup()), io().kernel_trace());
    filter_ = filter.get();
    return filter;
  }

  absl::Status Start(const Deadline& deadline) override {
    constexpr Duration kTickTime = 3s;
    RETURN_IF_ERROR(LastRefusal(TapSource::Start(deadline)));
    RETURN_IF_ERROR(io().Await(deadline, [&] { return filter_->has_header(); }));
    // The launch waits for this, so that it is not spent on a timer that the phone ignores.
    const absl::Status ticked = io().Await(deadline.Within(kTickTime), [&] {
      const stacks::SamplingCounts counts = filter_->stacks().counts();
      return counts.ticks > 0 || counts.switches == 0;
    });
    if (!absl::IsDeadlineExceeded(ticked)) RETURN_IF_ERROR(ticked);
    if (io().wide()) io().Emit(stacks::kLoneTimer, {});
    filter_->AdmitGuests();
    return absl::OkStatus();
  }

  absl::Status Inspect(const wire::Message& message) override {
    RETURN_IF_ERROR(LastRefusal(TapSource::Inspect(message)));
    if (stopping_ || !filter_->stacks().timer_is_ignored()) return absl::OkStatus();
    return LastRefusal(absl::FailedPreconditionError("the phone's timer took no sample in 2 s"));
  }

  absl::Status Stop(const Deadline& deadline) override {
    stopping_ = true;
    io().kernel_trace().OnStopping();
    return TapSource::Stop(deadline);
  }

 private:
  // With the guests', since a tap's configuration cannot change while it records.
  TapNeeds Needs() const {
    const CapturePlan& plan = io().plan();
    const SourceSet traces{sources::kSampler, sources::kLaunchTrace, sources::kCoreProfile};
    std::set<uint32_t> ids;
    for (const SourceId source : (plan.SourcesFor(io().selected()) & traces).Values()) {
      if (source == sources::kLaunchTrace && plan.mode == StartMode::kAttach) continue;
      const TapNeeds needs = plan.NeedsOf(source, io().selected());
      ids.insert(needs.debug_ids.begin(), needs.debug_ids.end());
    }
    return {.debug_ids = {ids.begin(), ids.end()}};
  }

  Object Config() override {
    constexpr int kAnyThreadState = 65537;
    const std::vector<uint32_t> all = Needs().debug_ids;
    std::vector<uint32_t> own = all;
    if (!io().wide()) std::erase_if(own, [](uint32_t id) { return !IsSamplers(id); });
    const Sampling& sampling = io().plan().sampling;
    Object::Entries timer = StackActions();
    timer.emplace_back("si", sampling.period.count());
    if (sampling.waiting_threads) timer.emplace_back("tsf", Object::Array({kAnyThreadState}));

    std::vector<Object> triggers;
    if (!io().wide())
      triggers.push_back(
          Trigger(TriggerKind::kKdebug, "C41D8E06-7B2A-4F93-A5D0-3E9F61B7C248", all));
    triggers.push_back(Trigger(TriggerKind::kTimer, "7D0B52E9-1A64-4C38-8E7F-D29A05C3F6B1", own,
                               std::move(timer)));
    return Object::Dictionary(
        {{"rp", 100}, {"bm", 0}, {"ur", 500}, {"tc", Object::Array(std::move(triggers))}});
  }

  // A phone that refuses the lone timer too does not offer stacks. The session lacks nothing else.
  absl::Status LastRefusal(const absl::Status& status) const {
    if (!io().wide() || !absl::IsFailedPrecondition(status) || ReasonOf(status) == "kperf-busy")
      return status;
    return absl::UnimplementedError(CauseOf(status));
  }

  SamplerFilter* filter_ = nullptr;  // The runner keeps it for as long as this opening.
  bool stopping_ = false;
};

}  // namespace

std::vector<SourceRow> StacksSources() {
  SourceRow sampler = KperfRow(sources::kSampler, MakeSource<Sampler>);
  sampler.on_request = false;
  sampler.has_wide_config = true;
  return {sampler, ImagesRow()};
}

}  // namespace perfowl
