#include "core/features/stacks/stack_reader.h"

#include <utility>

namespace perfowl {

TapNeeds StackNeeds(const CapturePlan&) {
  TapNeeds needs;
  for (const uint32_t subclass : stacks::StackFilter::kSubclasses)
    needs.debug_ids.push_back(subclass << 16);
  return needs;
}

void StackReader::OnStackshot(std::string_view bytes) {
  auto stackshot = wire::ReadStackshot(bytes);
  bad_stackshot_ = !stackshot.ok();
  if (stackshot.ok()) filter_.OnStackshot(*std::move(stackshot));
}

void StackReader::EndMessage(const ReaderIo& io) {
  filter_.EndBuffer(io.app.running, io.out);
  ReportFaults(io);
}

void StackReader::Flush(const ReaderIo& io) {
  filter_.EndBuffer(io.app.running, io.out);
  filter_.Flush(io.out);
  ReportFaults(io);
}

void StackReader::ReportFaults(const ReaderIo& io) {
  const stacks::SamplingCounts now = filter_.counts();
  const stacks::SamplingCounts before = std::exchange(reported_, now);
  if (now.losses > before.losses) io.out.Emit(stacks::kEventsLost, {});
  if (std::exchange(bad_stackshot_, false)) io.counts.unknown_shapes.Add("stackshot");
  if (now.broken_stacks > before.broken_stacks)
    io.counts.unknown_shapes.Add("stack", now.broken_stacks - before.broken_stacks);
}

}  // namespace perfowl
