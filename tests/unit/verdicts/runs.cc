#include "tests/unit/verdicts/runs.h"

#include "absl/strings/str_format.h"
#include "core/features/exits/exits.h"
#include "core/features/sysmon/sysmon.h"
#include "core/wire/dtx_encoder.h"
#include "services/capture/recording.h"
#include "services/gate/budget_file.h"
#include "services/gate/gate.h"
#include "services/report/plan_messages.h"
#include "services/report/whole_report.h"
#include "services/store/stored_session.h"
#include "tests/support/relay_line.h"
#include "tests/unit/frames/rig.h"
#include "tests/unit/support/ok.h"

namespace perfowl::testing {
namespace {

using wire::Object;
using Loss = RunScript::Loss;

CapturePlan Plan() {
  return Ok(MakePlan({}, {.only = {"display", "hitch", "ios.process.cpu",
                                   "ios.process.memory.footprint", "ios.process.disk.read"},
                          .mode = StartMode::kAttach,
                          .frame_source = FrameSource::kActivityTrace}));
}

sim::Timeline TimelineOf(const RunScript& run) {
  sim::Script script{{.refresh_hz = run.refresh_hz}};
  Duration start{};
  for (const RunScript::Stall& stall : run.stalls) {
    script.back().ms = ToMilliseconds(stall.at - std::exchange(start, stall.at));
    script.push_back({.refresh_hz = run.refresh_hz,
                      .stall_ms = stall.ms,
                      .stall_kind = stall.on_gpu ? sim::StallKind::kGpu : sim::StallKind::kCommit});
  }
  script.back().ms = ToMilliseconds(run.length - start + 500ms);
  return sim::PlayScript({.ios = run.ios, .seed = run.seed}, script);
}

// The frames' rig, with sysmontap, the exit lines and the script's events.
class ScriptedRig : public Rig {
 public:
  explicit ScriptedRig(const RunScript& run)
      : Rig({.ios = run.ios, .plan = Plan(), .activity = {.ios_minor = 6}}, TimelineOf(run)),
        run_(run),
        dice_(run.seed) {
    OpenOthers();
    each_step = [this] { Step(now().time_since_epoch()); };
    RunUntil(run.length);
    Stop();
  }

 private:
  void OpenOthers() {
    for (const SourceId source : {sources::kSysmontap, sources::kExitLines, sources::kGraphics}) {
      Host(host::SourceChanged{source, {SourceState::kActivating}});
      Host(host::SourceChanged{source, {SourceState::kStreaming}});
    }
  }

  void Step(Duration time) {
    const auto is_now = [&](Duration event) { return event <= time && event > time - 100ms; };
    for (const auto& [at, name] : run_.markers) {
      if (is_now(at) || (at == 0s && time == 100ms)) Host(host::Marker{name, time - at});
    }
    if (run_.exit && is_now(run_.exit->at)) End(run_.exit->status);
    if (run_.loss && is_now(run_.loss->from)) Lose(true);
    if (run_.loss && is_now(run_.loss->to)) Lose(false);
    if (time % 1s == 0s) SendRow(time);
  }

  void End(const std::string& status) {
    struct Sink final : RecordSink {
      explicit Sink(Rig& its_rig) : rig(its_rig) {}
      void Emit(RecordKind kind, std::string_view payload) override {
        rig.Record(sources::kExitLines, kind, payload);
      }
      Rig& rig;
    } sink(*this);
    const RelayLine line{.message = status.empty() ? "" : LaunchdLine(kAppPid, status)};
    Ok(FilterOf(sources::kExitLines)->Filter(line.Entry(), AppPids::Only(kAppPid), sink));
    Host(host::TargetChanged{});
  }

  void Lose(bool begins) {
    const Loss::Kind kind = run_.loss->kind;
    if (kind == Loss::kTraceSilent) trace_is_silent = begins;
    // The phone's buffer overflows, so its heartbeats go on.
    if (kind == Loss::kTraceDropped) trace_has_frames = !begins;
    sysmon_is_silent_ = begins && (kind == Loss::kSysmonSilent || kind == Loss::kUnplugged);
    if (kind != Loss::kUnplugged) return;
    if (begins) return Host(host::Disconnected{"unplugged"});
    Connect();
    OpenOthers();
  }

  void SendRow(Duration time) {
    const double cpu = run_.cpu_percent * dice_.Between(0.8, 1.2);
    const double footprint = 190e6 * dice_.Between(0.97, 1.03) * (run_.spike == time ? 3 : 1) +
                             run_.leak_per_minute * ToSeconds(time) / 60;
    bytes_read_ += dice_.Between(0, 1e6);
    if (sysmon_is_silent_) return;
    Record(sources::kSysmontap, kDtxBody,
           wire::EncodeObject(Object::Dictionary(
               {{"EndMachAbsTime", NowTicks()},
                {"ProcessesAttributes",
                 Object::Array({"pid", "cpuUsage", "physFootprint", "diskBytesRead"})},
                {"Processes", Object::Dictionary({{kAppPid, Object::Array({kAppPid, cpu, footprint,
                                                                           bytes_read_})}})}})));
  }

  const RunScript& run_;
  sim::Dice dice_;
  bool sysmon_is_silent_ = false;
  double bytes_read_ = 0;
};

auto BudgetsOf(const std::string& text) {
  v1::ReadBudgetsRequest request;
  request.set_text(text);
  return text.empty() ? v1::ReadBudgetsResponse().budgets() : Ok(ReadBudgets(request)).budgets();
}

}  // namespace

Runs::Runs() : store_(Ok(Store::Open({.folder = folder_.path(), .file_system = &disk_}))) {}

std::string Runs::Play(const RunScript& script) {
  const ScriptedRig rig(script);
  v1::Report header;
  *header.mutable_plan() = ToMessage(Plan());
  header.set_around_command(script.around_command);
  struct : PipelineOutput {
    void OnSample(size_t, const SeriesId&, const Sample&) override {}
  } unwatched;
  const auto recording =
      Ok(Recording::Begin(*store_, header, rig.pipeline.context().band, unwatched));
  for (const Rig::Stored& stored : rig.stored()) {
    if (!stored.event) {
      recording->Add(stored.source, stored.kind, stored.time, stored.payload);
    } else {
      const bool is_end = std::holds_alternative<host::Ended>(*stored.event);
      recording->Add(stored.time, is_end ? host::Ended{Ending::kFinished} : *stored.event);
    }
  }
  return recording->Seal(SteadyNow())->id();
}

v1::Report Runs::Report(const std::string& id) const {
  return Ok(WholeReport(*Ok(store_->OpenSealed(id))));
}

v1::CheckSessionsResponse Runs::Check(const std::string& id, const std::string& budgets) const {
  v1::CheckSessionsRequest request;
  request.add_session_ids(id);
  *request.mutable_budgets() = BudgetsOf(budgets);
  return Ok(perfowl::Check(*store_, request));
}

v1::CompareSessionsResponse Runs::Compare(const std::vector<std::string>& base,
                                          const std::vector<std::string>& against,
                                          const std::string& budgets) const {
  v1::CompareSessionsRequest request;
  request.mutable_base()->Add(base.begin(), base.end());
  request.mutable_against()->Add(against.begin(), against.end());
  *request.mutable_budgets() = BudgetsOf(budgets);
  return Ok(perfowl::Compare(*store_, request));
}

std::string Budget(std::string_view metric, std::string_view stat, std::string_view limit,
                   std::string_view scene) {
  return absl::StrFormat("[[budget]]\nmetric = '%s'\nstat = '%s'\n%s\n", metric, stat, limit) +
         (scene.empty() ? "" : absl::StrFormat("scene = '%s'\n", scene));
}

}  // namespace perfowl::testing
