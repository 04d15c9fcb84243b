#include "core/trace/trace_filter.h"

#include <initializer_list>
#include <string>

#include "absl/strings/str_format.h"
#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/wire/dtx_message.h"
#include "core/wire/shape.h"

namespace perfowl {
namespace {

constexpr int64_t kStoppedKind = 5;
constexpr uint32_t kLostMessages = 0x88000064;

}  // namespace

absl::Status TraceFilter::Filter(std::string_view body, const AppPids& app, RecordSink& out) {
  // It may have held trace bytes, without which the rest cannot be read.
  ASSIGN_OR_RETURN(const wire::MessageView message, wire::MessageView::Parse(body));
  if (message.type() == wire::MessageType::kData && !message.has_archive()) {
    app_ = app;
    return FilterBytes(message.payload(), IoFor(out));
  }
  if (message.payload().empty()) return absl::OkStatus();
  const absl::StatusOr<wire::Value> object = message.Object();
  if (!object.ok()) {
    counts_.unknown_shapes.Add("undecodable: " + CauseOf(object.status()));
  } else if (!FilterTapMessage(*object, out)) {
    counts_.unknown_shapes.Add(wire::Shape(*object));
  }
  return absl::OkStatus();
}

bool TraceFilter::FilterTapMessage(const wire::Value& message, RecordSink& out) {
  const wire::Value info = message["info"];
  const auto continuous = info["DTActivityTraceTapDeviceMachContinuousTimeKey"].AsUint();
  const auto absolute = info["DTActivityTraceTapDeviceMachAbsoluteTimeKey"].AsUint();
  const std::optional<int64_t> status = message["status"].AsInt();
  const std::optional<int64_t> kind = message["k"].AsInt();
  if (const auto heart = message["heart"].AsUint()) {
    // Until a first heartbeat has come back through the log, the phone stamps them 0.
    if (*heart != 0) IoFor(out).EmitTicks(trace::kHeartbeat, {*heart});
  } else if (continuous && absolute) {
    IoFor(out).EmitTicks(trace::kTimeMapping, {*continuous, *absolute});
  } else if (status && static_cast<uint32_t>(*status) == kLostMessages) {
    // If frames were among them, the next frame's `previous` says so exactly.
    ++counts_.loss_markers;
  } else if (status) {
    counts_.Reject(absl::StrFormat("status 0x%08x", static_cast<uint32_t>(*status)));
  } else if (kind == kStoppedKind) {
    Flush(out);
    out.Emit(trace::kStopped, {});
  } else {
    // Started, end of a batch, metadata, end of the stackshot.
    return kind == 0 || kind == 6 || kind == 7 || kind == 1024;
  }
  return true;
}

}  // namespace perfowl
