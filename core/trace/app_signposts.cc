#include "core/trace/app_signposts.h"

#include <algorithm>

#include "core/base/bytes.h"
#include "core/wire/stored_fields.h"

namespace perfowl {
namespace {

using wire::TraceColumn;

constexpr size_t kLongestName = 128;
constexpr size_t kLongestText = 1024;
constexpr size_t kMostArguments = 64;
constexpr size_t kMostStrangers = 2048;

std::string NameIn(const wire::TraceRow& row, TraceColumn column) {
  return std::string(row[column].text().substr(0, kLongestName));
}

}  // namespace

bool AppSignpostReader::OnRow(const wire::TraceRow& row, const ReaderIo& io) {
  using Kind = wire::TraceTable::Kind;
  if (row.table().kind == Kind::kSignpostArgument) {
    if (open_ && arguments_.size() < kMostArguments)
      arguments_.push_back(wire::IntegerOfItem(row[TraceColumn::kValue][0]));
    return false;
  }
  if (open_) Finish(io);
  if (row.table().kind != Kind::kSignpost || !Wants(row)) return false;

  const wire::TraceValue type = row[TraceColumn::kEventType];
  const wire::TraceValue message = row[TraceColumn::kMessage];
  format_ = row[TraceColumn::kFormat].text().substr(0, kLongestText);
  placeholders_ = wire::ParseLogFormat(format_);
  open_ = {.type = type.Is("Begin") ? Signpost::Type::kBegin
                   : type.Is("End") ? Signpost::Type::kEnd
                                    : Signpost::Type::kEvent,
           .ticks = row[TraceColumn::kTime].AsUint().value_or(0),
           .pid = static_cast<int32_t>(row[TraceColumn::kProcess][0].AsUint().value_or(0)),
           .id = row[TraceColumn::kIdentifier].AsUint().value_or(0),
           .thread = row[TraceColumn::kScope].Is("Thread")
                         ? row[TraceColumn::kThread][0].AsUint().value_or(0)
                         : 0,
           .subsystem = NameIn(row, TraceColumn::kSubsystem),
           .category = NameIn(row, TraceColumn::kCategory),
           .name = NameIn(row, TraceColumn::kName),
           .text = options_.with_text ? wire::TextOfMessage(message, kLongestText) : "",
           .animation = format_.find("isAnimation=YES") != std::string::npos};
  arguments_.clear();
  for (size_t i = 0; i < message.size() && arguments_.size() < kMostArguments; ++i) {
    if (!wire::IsLiteralItem(message[i])) arguments_.push_back(wire::IntegerOfItem(message[i]));
  }
  const bool is_apps = io.app.latest.Has(open_->pid);
  if (!message.is_null() || placeholders_.empty()) Finish(io);
  return is_apps;
}

void AppSignpostReader::Finish(const ReaderIo& io) {
  Signpost signpost = *std::exchange(open_, std::nullopt);
  // From iOS 18.4 the phone applies a stated time itself, and sends no item for it.
  if (arguments_.size() < placeholders_.size())
    std::erase_if(placeholders_, [](const auto& each) { return each.description; });
  for (size_t i = 0; i < placeholders_.size() && arguments_.size() == placeholders_.size(); ++i) {
    const wire::Placeholder& placeholder = placeholders_[i];
    if (!options_.number.empty() && placeholder.name == options_.number)
      signpost.number = arguments_[i];
    if (!placeholder.description || !arguments_[i]) continue;
    if (placeholder.name == "begin_time") signpost.begin_ticks = arguments_[i];
    if (placeholder.name == "end_time") signpost.ticks = *arguments_[i];
  }
  if (signpost.type == Signpost::Type::kBegin)
    signpost.ticks = std::exchange(signpost.begin_ticks, std::nullopt).value_or(signpost.ticks);
  if (!Examine(signpost)) return;

  EmitEarly(io);
  if (pids_.Has(signpost.pid)) {
    ++io.counts.matched;
    return io.out.Emit(options_.kind, wire::EncodeFields(std::move(signpost)));
  }
  if (strangers_.size() == kMostStrangers) strangers_.pop_front();
  strangers_.push_back(std::move(signpost));
}

void AppSignpostReader::EndMessage(const ReaderIo& io) {
  if (open_) Finish(io);
  EmitEarly(io);
}

void AppSignpostReader::EmitEarly(const ReaderIo& io) {
  if (pids_ == io.app.latest) return;
  pids_ = io.app.latest;
  for (Signpost& early : std::exchange(strangers_, {})) {
    if (pids_.Has(early.pid)) {
      io.out.Emit(options_.kind, wire::EncodeFields(std::move(early)));
    } else {
      strangers_.push_back(std::move(early));
    }
  }
}

void LogClock::OnHostEvent(const HostEvent& event) {
  if (const auto* connected = std::get_if<host::Connected>(&event)) clock_.Set(connected->clocks);
  if (const auto* changed = std::get_if<host::ClockChanged>(&event)) clock_.Set(changed->clocks);
}

void LogClock::OnRecord(const RawRecord& record) {
  if (record.source != sources::kActivityTrace || record.kind != trace::kTimeMapping) return;
  ByteReader reader(record.payload);
  const auto continuous = reader.Read<uint64_t>();
  const auto absolute = reader.Read<uint64_t>();
  if (reader.ok()) clock_.Map(continuous, absolute);
}

std::optional<Signpost> LogClock::Read(const RawRecord& record, RecordKind kind) {
  OnRecord(record);
  if (record.source != sources::kActivityTrace || record.kind != kind) return std::nullopt;
  std::optional<Signpost> signpost = wire::DecodeFields<Signpost>(record.payload);
  // A Begin may be dated far back.
  if (signpost && signpost->type != Signpost::Type::kBegin &&
      !clock_.Fits(signpost->ticks, record.received))
    clock_.Reanchor(signpost->ticks, record.received);
  return signpost;
}

std::optional<SessionTime> LogClock::PlaceLine(uint64_t ticks, SessionTime received) const {
  const SessionTime time = clock_.PlaceAsStated(ticks, received);
  if (time > received + 100ms || time < received - 15s) return std::nullopt;
  return std::min(time, received);
}

}  // namespace perfowl
