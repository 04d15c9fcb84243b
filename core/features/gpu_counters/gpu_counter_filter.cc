#include "core/features/gpu_counters/gpu_counter_filter.h"

#include <map>

#include "absl/strings/str_format.h"
#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/features/gpu_counters/gpu_counter_sums.h"
#include "core/wire/archive_writer.h"
#include "core/wire/dtx_message.h"
#include "core/wire/shape.h"

namespace perfowl {
namespace {

using wire::Object;
using wire::Value;

// The first item of each message.
constexpr int64_t kSchema = 0;
constexpr int64_t kData = 1;

constexpr size_t kMostStreams = 64;

class GpuCounterFilter final : public EdgeFilter {
 public:
  explicit GpuCounterFilter(Timebase timebase) : timebase_(timebase) {}

  absl::Status Filter(std::string_view body, const AppPids&, RecordSink& out) override {
    const auto message = wire::MessageView::Parse(body);
    const auto object = message.ok() ? message->Object() : message.status();
    if (!object.ok()) {
      Unknown("undecodable: " + CauseOf(object.status()));
    } else if (message->type() == wire::MessageType::kCall) {
      Unknown(ShapeOfCall(*message));
    } else if (object->is_array() && (*object)[0].AsInt() == kSchema && object->size() >= 5) {
      return ReadSchema((*object)[4], body, out);
    } else if (object->is_null() || (object->is_array() && !(*object)[0].AsInt())) {
      // The reply to a flush: a list of data messages, which may be empty.
      if (object->size() == 0) Reject("empty flush");
      for (const Value item : *object) Read(item, out);
    } else {
      Read(*object, out);
    }
    return absl::OkStatus();
  }

  void Flush(RecordSink& out) override {
    for (auto& [stream, summer] : summers_) {
      GpuRowSummer::Output output;
      summer.End(output);
      Emit(stream, output, out);
    }
  }

  FilterCounts Counts() const override { return counts_; }

 private:
  using Stream = std::pair<int64_t, int64_t>;  // The ring and the source.

  static std::string ShapeOfCall(const wire::MessageView& call) {
    std::string shape = absl::StrFormat("call %.100s", call.Selector());
    for (const Value& argument : call.Arguments().value_or(std::vector<Value>())) {
      if (shape.size() < Tally::kLongestName) shape += " " + wire::Shape(argument);
    }
    return shape;
  }

  void Reject(std::string_view what) { counts_.Reject(what); }

  void Unknown(std::string_view shape) {
    Reject("unknown message");
    counts_.unknown_shapes.Add(shape);
  }

  absl::Status ReadSchema(const Value& schema, std::string_view body, RecordSink& out) {
    std::vector<GpuField> fields = GpuFieldsOf(schema).value_or(std::vector<GpuField>());
    if (fields_ == fields) {
      Reject("repeated schema");
    } else if (fields_) {
      return absl::DataLossError("the GPU's schema changed");
    } else {
      fields_ = std::move(fields);
      ++counts_.matched;
      out.Emit(kGpuSchema, body);
    }
    return absl::OkStatus();
  }

  void Read(const Value& message, RecordSink& out) {
    const bool is_list = message.is_array() && message[0].AsInt();
    const size_t size = message.size();
    if (is_list && size == 2 && message[1].AsDouble()) {
      Reject("heartbeat or acknowledgement");  // Two integers are not a sample.
    } else if (is_list && size == 3) {
      Reject("GPU added or removed");
    } else if (is_list && message[0].AsInt() == kData && size <= 7 && message[4].AsData()) {
      ReadRows(message, out);
    } else if (message.ClassName() == "NSError") {
      Reject("error");
    } else {
      Unknown(wire::Shape(message));
    }
  }

  void ReadRows(const Value& message, RecordSink& out) {
    const Stream stream{message[5].AsInt().value_or(0), message[6].AsInt().value_or(0)};
    if (!fields_ || fields_->empty()) return Reject("rows without a schema");
    if (summers_.size() == kMostStreams && !summers_.contains(stream)) {
      return Reject("rows of too many rings and sources");
    }
    GpuRowSummer& summer = summers_.try_emplace(stream, *fields_, timebase_).first->second;
    GpuRowSummer::Output output;
    const std::string_view rows = *message[4].AsData();
    const size_t row_size = GpuRowSummer::RowSize(fields_->size());
    if (rows.size() % row_size == 0 && message[3].AsUint() == rows.size() / row_size) {
      summer.Add(rows, output, counts_);
    } else {
      Unknown(absl::StrFormat("rows whose length does not fit %d fields", fields_->size()));
      summer.End(output);  // No difference may span the rows that are lost.
    }
    Emit(stream, output, out);
  }

  void Emit(Stream stream, const GpuRowSummer::Output& output, RecordSink& out) const {
    if (!output.baseline_ticks && output.windows.empty()) return;
    std::vector<Object> fields;
    for (const GpuField& field : *fields_) {
      fields.push_back(Object::Array({field.name, static_cast<int>(field.rule)}));
    }
    std::vector<Object> windows;
    for (const GpuWindow& window : output.windows) {
      std::string values;
      for (const double value : window.values) AppendLe(values, value);
      windows.push_back(Object::Array({window.ticks, window.rows, Object::Data(values)}));
    }
    const Object baseline = output.baseline_ticks ? Object(*output.baseline_ticks) : Object();
    out.Emit(kGpuSums, wire::Archive(Object::Dictionary({{"ring", stream.first},
                                                         {"source", stream.second},
                                                         {"fields", Object::Array(fields)},
                                                         {"baseline", baseline},
                                                         {"windows", Object::Array(windows)}})));
  }

  const Timebase timebase_;
  std::optional<std::vector<GpuField>> fields_;  // Empty for a schema that cannot be read.
  std::map<Stream, GpuRowSummer> summers_;
  FilterCounts counts_;
};

}  // namespace

std::unique_ptr<EdgeFilter> MakeGpuCounterFilter(Timebase timebase) {
  return std::make_unique<GpuCounterFilter>(timebase);
}

}  // namespace perfowl
