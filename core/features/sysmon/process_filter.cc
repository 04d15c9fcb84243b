#include "core/features/sysmon/process_filter.h"

#include "core/wire/dtx_encoder.h"

namespace perfowl {
namespace {

using wire::Object;
using wire::Value;

class ProcessFilter final : public EdgeFilter {
 public:
  explicit ProcessFilter(const Labels& labels) : labels_(labels) {}

  absl::Status Filter(std::string_view body, const AppPids& app, RecordSink& out) override {
    ++counts_.matched;
    pids_ = app.latest;
    const auto message = wire::MessageView::Parse(body);
    const Value rows = message.ok() ? message->Object().value_or(Value()) : Value();
    // Whatever cannot be copied exactly is stored whole, for the deriver to read or to count.
    exact_ = rows.is_array();
    const Object fewer = exact_ ? Copy(rows) : Object();
    out.Emit(kDtxBody, exact_ ? wire::EncodeObject(fewer, message->type()) : body);
    return absl::OkStatus();
  }

  FilterCounts Counts() const override { return counts_; }

 private:
  Object Copy(const Value& value) {
    using enum Value::Kind;
    if (value.kind() == kNull) return {};
    if (value.kind() == kBool) return *value.AsBool();
    if (value.kind() == kInteger) return value.AsInt() ? Object(*value.AsInt()) : *value.AsUint();
    if (value.kind() == kReal && value.AsDouble()) return *value.AsDouble();
    if (value.kind() == kString) return *value.AsString();
    if (value.is_array()) {
      std::vector<Object> items;
      for (const Value item : value) items.push_back(Copy(item));
      return Object::Array(std::move(items));
    }
    exact_ &= value.is_dictionary();
    Object::Entries entries;
    for (const auto& [key, item] : value.Entries()) {
      const bool is_table = key.Is("Processes") && item.is_dictionary();
      entries.emplace_back(Copy(key), is_table ? CopyTable(item) : Copy(item));
    }
    return Object::Dictionary(entries);
  }

  // It keeps the first entry too, since an empty table means something else than one without the
  // app.
  Object CopyTable(const Value& processes) {
    const auto coalition_of = [&](const Value& values) {
      return labels_.Find(values, "coalitionID").AsInt();
    };
    for (const auto& [pid, values] : processes.Entries()) {
      if (pids_.Has(pid.AsInt())) coalitions_.Add(coalition_of(values).value_or(0));
    }
    Object::Entries kept;
    for (const auto& [pid, values] : processes.Entries()) {
      if (kept.empty() || pids_.Has(pid.AsInt()) || coalitions_.Has(coalition_of(values)))
        kept.emplace_back(Copy(pid), Copy(values));
    }
    return Object::Dictionary(kept);
  }

  const Labels& labels_;
  LatestIds pids_;
  LatestIds coalitions_;
  bool exact_ = true;
  FilterCounts counts_;
};

}  // namespace

std::unique_ptr<EdgeFilter> MakeProcessFilter(const Labels& labels) {
  return std::make_unique<ProcessFilter>(labels);
}

}  // namespace perfowl
