#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/pipeline/edge_filter.h"
#include "core/pipeline/host_event.h"
#include "core/plan/plan.h"
#include "core/trace/readers.h"
#include "core/wire/dtx_encoder.h"
#include "services/base/deadline.h"
#include "services/sources/app_state.h"
#include "services/sources/phone_changes.h"

// A source opens, configures and stops one service of the phone, and hands over its bytes.
// Connections, queues, accounts, retries and timeouts are the runner's, in services/capture.
// A feature's sources are in a file here, whose NAMESources() gives their rows.
namespace perfowl {

struct InstalledApp;
class Phone;
class SessionScreenshots;
class SharedKernelTrace;

// What Prepare learnt of the phone.
struct PhoneProfile {
  Band band = Band::k15;
  DeviceFacts facts;
  DeviceClocks clocks;  // Its anchor's time means nothing outside a session.
  // The names that sysmontap accepts; absent if the phone would not list them.
  std::optional<std::vector<std::string>> process_attributes;
  std::optional<std::vector<std::string>> system_attributes;
};

// A source's view of its session. Used only on the source's own thread. Emit makes a raw record of
// the source's own, in order with the phone's messages; it alone may be called from any thread.
class SourceIo : public RecordSink {
 public:
  virtual const CapturePlan& plan() const = 0;
  virtual const MetricSet& selected() const = 0;
  virtual const InstalledApp& app() const = 0;
  virtual const PhoneProfile& profile() const = 0;
  virtual Phone& phone() = 0;
  virtual SessionScreenshots& screenshots() = 0;
  virtual PhoneChanges& changes() = 0;
  virtual SharedKernelTrace& kernel_trace() = 0;
  virtual SessionTime Now() const = 0;
  ReaderSetup reader_setup() const;
  // Whether to use the wide configuration, for a source whose row has one.
  virtual bool wide() const = 0;
  // The same for the short one.
  virtual bool shortened() const = 0;

  // As last heard of, which is at most about two seconds ago.
  virtual AppState& app_state() = 0;
  Target target() { return app_state().Now().target; }
  // Asks the phone now, as far as that is cheap.
  virtual absl::StatusOr<Target> AskTarget(const Deadline& deadline) = 0;

  // Empty if the phone does not say.
  virtual std::string ExecutableOf(int32_t pid, const Deadline& deadline) = 0;

  // Calls a method of the source's channel. The reply is the source's alone unless it is delivered.
  virtual absl::StatusOr<wire::Message> Call(std::string_view selector,
                                             const wire::Arguments& arguments,
                                             const Deadline& deadline) = 0;

  // Calls one without waiting for the phone.
  virtual absl::Status Send(std::string_view selector) = 0;
  // Treats a reply as the channel's pushes are: counted, inspected, filtered and stored.
  virtual void Deliver(wire::Message message) = 0;
  // Counts bytes that the source has read by itself, and gives them to its filter, for which
  // `app_pid` is the app's process.
  virtual absl::Status Filter(std::string_view bytes, int32_t app_pid) = 0;
  // Counts one message of `size` bytes that the source has consumed by itself.
  virtual void CountConsumed(size_t size) = 0;

  // Takes in the channel's pushes until `done` holds.
  virtual absl::Status Await(const Deadline& deadline, const std::function<bool()>& done) = 0;
};

// One opening of a source: a new instance is made each time. Every call comes on the source's own
// thread and may block until its deadline.
//
// An error ends the opening. UNIMPLEMENTED means that the phone does not offer the source, and
// FAILED_PRECONDITION that it refuses it; neither is retried. After any other it is opened again,
// at most three times a minute; ABORTED asks for that and is no fault. Errors' text goes into
// probes, so it names no app, device or person.
class Source {
 public:
  explicit Source(SourceIo& io) : io_(io) {}
  virtual ~Source() = default;

  // Returns when the source is streaming.
  virtual absl::Status Start(const Deadline& deadline) = 0;

  // For a source whose row has a period. A slow call skips beats; they are never caught up.
  virtual absl::Status Poll(const Deadline& deadline) { return absl::OkStatus(); }

  // Sees each push before the filter does, to learn of the stream's state.
  virtual absl::Status Inspect(const wire::Message& message) { return absl::OkStatus(); }

  // Returns when the phone has confirmed that nothing more will come. Also called after a Start
  // that was cancelled.
  virtual absl::Status Stop(const Deadline& deadline) = 0;

  // For a flood. Called before Start.
  virtual std::unique_ptr<EdgeFilter> MakeFilter() { return nullptr; }

 protected:
  SourceIo& io() const { return io_; }

 private:
  SourceIo& io_;
};

// Which DTX connection a source's channel is on. Heavy streams share nothing with light ones.
enum class Lane {
  kNone,     // It does not use Instruments.
  kControl,  // The phone's lasting connection, for polled sources.
  kTaps,     // One for the light taps.
  kOwn,      // One of its own, and a queue of 64 MiB.
};

struct SourceRow {
  SourceId id;
  Lane lane;
  std::string channel;
  std::unique_ptr<Source> (*make)(SourceIo&);
  // How often Poll is called; with 0, Poll itself waits. A source without a period is a stream,
  // which is opened again after ten seconds with neither data nor heartbeat.
  std::optional<Duration> period;
  bool kperf = false;       // It needs the phone's one kperf.
  bool on_request = false;  // It is not opened until it is asked for.
  // Its usual configuration is narrower than any that a phone is known to take. If that is refused,
  // or the deriver asks, it is opened again with a known one.
  bool has_wide_config = false;
  // Before the wide one it tries a short one, which gives up what is not essential.
  bool has_short_config = false;
  // After Stop it goes on until the app has been looked at for the last time.
  bool explains_exits = false;
  // The connection's limit, if it is below the usual one.
  std::optional<size_t> max_message_bytes;
};

template <typename Kind>
std::unique_ptr<Source> MakeSource(SourceIo& io) {
  return std::make_unique<Kind>(io);
}

// Null for a source that is not in the table.
const SourceRow* FindSourceRow(SourceId id);

inline constexpr char kServicePrefix[] = "com.apple.instruments.server.services.";
inline constexpr char kGaugePrefix[] = "com.apple.xcode.debug-gauge-data-providers.";

}  // namespace perfowl
