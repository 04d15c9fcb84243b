#include "services/store/spare_records.h"

#include "core/base/bytes.h"
#include "core/metrics/sysmon_deriver.h"
#include "services/store/layout.h"

namespace perfowl {

bool NeedsSpare(const HostEvent& event) {
  return !std::holds_alternative<host::Tick>(event) &&
         !std::holds_alternative<host::Accounts>(event);
}

bool NeedsSpare(SourceId source, RecordKind kind) {
  return source == SourceId::kSysmontap && kind == kSysmonConfig;
}

std::string SparePayload(uint64_t sequence, std::string_view payload) {
  std::string spare;
  AppendLe(spare, sequence);
  return spare.append(payload);
}

SpareRecords::SpareRecords(const std::string& folder) {
  // Twice what the most markers take. A bundle's log could be of any size.
  constexpr size_t kMostBytes = size_t{80} << 20;
  size_t bytes = 0;
  ReadLog(folder, kSpareLog, [&](wire::SegmentRecord record) {
    ByteReader reader(record.payload);
    record.sequence = reader.Read<uint64_t>();
    if (!reader.ok()) return true;
    auto& [spare, payload] = records_.emplace_back(record, reader.rest());
    spare.payload = payload;
    bytes += sizeof records_.back() + payload.size();
    return bytes < kMostBytes;
  }).IgnoreError();
}

void SpareRecords::Restore(uint64_t first, uint64_t end,
                           const std::function<void(const wire::SegmentRecord&)>& visit) {
  for (; !records_.empty() && records_.front().first.sequence < end; records_.pop_front()) {
    if (records_.front().first.sequence >= first) visit(records_.front().first);
  }
}

}  // namespace perfowl
