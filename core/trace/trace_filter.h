#pragma once

#include <string_view>

#include "core/features/frames/records.h"
#include "core/pipeline/edge_filter.h"
#include "core/trace/readers.h"
#include "core/wire/archive.h"

namespace perfowl {

// What the filters of the activity trace and of the kernel trace share: both taps send raw buffers
// among the same heartbeats and statuses. Of those only numbers are kept, never a notice's text.
class TraceFilter : public EdgeFilter {
 public:
  absl::Status Filter(std::string_view body, const AppPids& app, RecordSink& out) final;
  FilterCounts Counts() const override { return counts_; }

 protected:
  virtual absl::Status FilterBytes(std::string_view bytes, const ReaderIo& io) = 0;

  ReaderIo IoFor(RecordSink& out) { return {out, counts_, app_}; }

 private:
  bool FilterTapMessage(const wire::Value& message, RecordSink& out);

  FilterCounts counts_;
  AppPids app_;
};

}  // namespace perfowl
