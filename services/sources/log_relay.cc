#include "services/sources/log_relay.h"

#include <poll.h>

#include "absl/strings/numbers.h"
#include "core/base/error.h"
#include "core/trace/line_filter.h"
#include "services/device/errors.h"
#include "services/device/phone.h"

namespace perfowl {
namespace {

class Forwarder final : public LineReader {
 public:
  explicit Forwarder(std::function<void(const wire::LogLine&)> forward)
      : forward_(std::move(forward)) {}
  bool OnLine(const wire::LogLine& line, const ReaderIo&) override {
    forward_(line);
    return false;
  }

 private:
  const std::function<void(const wire::LogLine&)> forward_;
};

}  // namespace

std::unique_ptr<EdgeFilter> LogRelaySource::MakeFilter() {
  Readers<LineReader> readers = ReadersOf(&Feature::lines, id_, io().reader_setup());
  readers.push_back(
      std::make_unique<Forwarder>([this](const wire::LogLine& line) { OnLine(line); }));
  return MakeLineFilter(std::move(readers));
}

absl::StatusOr<PlistClient> LogRelaySource::Request(const Plist& request, Plist& reply,
                                                    const Deadline& deadline) {
  ASSIGN_OR_RETURN(PlistClient client,
                   io().phone().OpenService("com.apple.os_trace_relay", deadline));
  RETURN_IF_ERROR(client.Send(request, deadline));
  // A byte of its own comes before the usual length.
  RETURN_IF_ERROR(ReadExactly(client.stream(), 1, deadline).status());
  ASSIGN_OR_RETURN(reply, client.Receive(deadline));
  return client;
}

absl::StatusOr<std::vector<int32_t>> LogRelaySource::PidsOf(
    std::initializer_list<std::string_view> names, const Deadline& deadline) {
  Plist reply;
  RETURN_IF_ERROR(Request(Plist::Dict({{"Request", "PidList"}}), reply, deadline).status());
  const Plist processes = reply["Payload"];
  std::vector<int32_t> pids;
  for (const std::string& key : processes.Keys()) {
    int32_t pid = 0;
    if (std::ranges::count(names, processes[key.c_str()]["ProcessName"].Text()) > 0 &&
        absl::SimpleAtoi(key, &pid))
      pids.push_back(pid);
  }
  return pids;
}

absl::Status LogRelaySource::Listen(int32_t pid, const Deadline& deadline) {
  constexpr uint64_t kLinesOnly = 4;
  // It makes the process write its info and debug lines, which costs it time.
  constexpr uint64_t kEveryLevel = 0x20;
  const bool every_level = id_ == sources::kAppLines && io().plan().debug_logs;
  Plist reply;
  ASSIGN_OR_RETURN(
      PlistClient client,
      Request(Plist::Dict({{"Request", "StartActivity"},
                           {"Pid", Plist::Int(pid)},
                           {"MessageFilter", Plist::Int(kLinesOnly)},
                           {"StreamFlags", Plist::Int(every_level ? kEveryLevel : 0)}}),
              reply, deadline));
  if (reply["Status"].Text() != "RequestSuccessful")
    return absl::UnimplementedError("the phone's log relay refused to start");
  relays_.push_back({std::move(client), pid});
  return absl::OkStatus();
}

void LogRelaySource::CloseSoon() {
  for (Relay& relay : relays_) relay.closes = relay.closes.value_or(SteadyNow() + 2s);
}

absl::StatusOr<bool> LogRelaySource::Drain(Relay& relay) {
  constexpr size_t kMostAtOnce = size_t{1} << 20;
  std::array<char, size_t{16} << 10> buffer;
  const size_t before = relay.unread.size();
  absl::StatusOr<size_t> size;
  while (relay.unread.size() < before + kMostAtOnce &&
         (size = relay.client.stream().Read(buffer)).value_or(0) > 0)
    relay.unread.append(buffer.data(), *size);
  const bool came = relay.unread.size() > before;

  std::string_view rest = relay.unread;
  wire::LogEntry::State state{};
  while ((state = wire::TakeLogEntry(rest).state) == wire::LogEntry::State::kWhole) {
  }
  const size_t whole = relay.unread.size() - rest.size();
  // The app's lines are of the process that was listened to, even if it has died since.
  const int32_t pid = id_ == sources::kAppLines ? relay.pid : io().target().pid;
  if (whole > 0) RETURN_IF_ERROR(io().Filter(std::string_view(relay.unread).substr(0, whole), pid));
  relay.unread.erase(0, whole);
  if (state == wire::LogEntry::State::kBad)
    return device::ProtocolError("its log relay sent something that is no entry");
  RETURN_IF_ERROR(size.status());
  return came;
}

absl::Status LogRelaySource::ReadLines(const Deadline& deadline) {
  // A chatty process is read in batches, and not a line at a time.
  constexpr Duration kBatchPause = 10ms;
  constexpr int kLongestWaitMs = 5000;
  const Cancellation::Listener listener(deadline.cancellation(), [this] { Wake(); });
  std::vector<pollfd> watched{{wakeup_.descriptor(), POLLIN, 0}};
  bool buffered = deadline.cancellation().cancelled();
  for (Relay& relay : relays_) {
    const Stream& stream = relay.client.stream();
    watched.push_back({stream.descriptor(), stream.PollEvents(false), 0});
    buffered |= stream.HasBufferedInput();
  }
  poll(watched.data(), watched.size(), buffered ? 0 : kLongestWaitMs);
  wakeup_.Clear();
  bool came = false;
  for (Relay& relay : relays_) {
    const absl::StatusOr<bool> own = Drain(relay);
    if (!own.ok() && !relay.closes) return own.status();
    if (!own.ok()) relay.closes = SteadyTime::min();
    came |= own.value_or(false);
  }
  std::erase_if(relays_,
                [](const Relay& relay) { return relay.closes && *relay.closes < SteadyNow(); });
  if (came) deadline.Sleep(kBatchPause).IgnoreError();
  return absl::OkStatus();
}

absl::Status LogRelaySource::Stop(const Deadline&) {
  for (Relay& relay : relays_) Drain(relay).IgnoreError();
  return absl::OkStatus();
}

}  // namespace perfowl
