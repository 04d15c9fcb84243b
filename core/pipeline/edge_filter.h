#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "core/pipeline/app_pids.h"
#include "core/pipeline/counts.h"
#include "core/pipeline/raw_record.h"

namespace perfowl {

class RecordSink {
 public:
  virtual ~RecordSink() = default;
  // Makes one raw record. It must be readable without the records around it.
  virtual void Emit(RecordKind kind, std::string_view payload) = 0;
};

// Reduces a flood to the records that its metrics need, before anything is stored. A source
// without one has each message stored whole.
//
// One instance serves one opening of a stream, on the source's own thread.
class EdgeFilter {
 public:
  virtual ~EdgeFilter() = default;

  // `body` is an untrusted, uncompressed DTX message body. An error says that the stream cannot be
  // followed any further: the source is reopened.
  virtual absl::Status Filter(std::string_view body, const AppPids& app, RecordSink& out) = 0;

  // The stream has ended; emit whatever was held back.
  virtual void Flush(RecordSink& out) {}

  // Since this filter was made. Called about once a second.
  virtual FilterCounts Counts() const = 0;
};

}  // namespace perfowl
