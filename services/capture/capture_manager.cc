#include "services/capture/capture_manager.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "core/base/error.h"
#include "core/version/version.h"
#include "services/base/log.h"
#include "services/base/sha256.h"
#include "services/messages/plan_messages.h"

namespace perfowl {
namespace {

constexpr size_t kLongestText = 256;
constexpr size_t kMostTags = 64;

absl::Status Invalid(std::string_view cause, std::string_view remedy) {
  return Error(absl::StatusCode::kInvalidArgument, "invalid-request", cause, remedy);
}

absl::Status ShuttingDown() {
  return Error(absl::StatusCode::kUnavailable, "shutting-down", "The daemon is shutting down.",
               "Try again when it has been started again.");
}

absl::Status Validate(const v1::PrepareRequest& request) {
  if (request.bundle_id().empty() || request.bundle_id().size() > kLongestText) {
    return Invalid("The bundle id is empty, or longer than 256 bytes.",
                   "Name an app that `perfowl apps` lists.");
  }
  if (request.holder().size() > kLongestText) {
    return Invalid("The holder's name is longer than 256 bytes.", "Shorten it.");
  }
  return absl::OkStatus();
}

absl::Status Validate(const v1::StartRequest& request, Duration max_duration) {
  const double most = ToSeconds(max_duration);
  if (!(request.duration_s() >= 0 && request.duration_s() <= most)) {
    return Invalid(
        absl::StrFormat("The duration is not from 0 to this daemon's maximum, %g s.", most),
        "Ask for less, or start perfowld with a greater --max-duration.");
  }
  const auto is_bad = [](const auto& tag) {
    return tag.first.empty() || tag.first.size() > kLongestText || tag.second.size() > kLongestText;
  };
  if (request.tags().size() > kMostTags || request.request_id().size() > kLongestText ||
      std::any_of(request.tags().begin(), request.tags().end(), is_bad)) {
    return Invalid(
        "A tag has no key, a tag or the request id is longer than 256 bytes, or there "
        "are more than 64 tags.",
        "Use fewer or shorter ones.");
  }
  return absl::OkStatus();
}

// Appends to `recent`, and forgets the oldest beyond `most`.
template <typename Value>
void Remember(std::deque<std::pair<std::string, Value>>& recent, std::string key, Value value,
              size_t most) {
  recent.emplace_back(std::move(key), std::move(value));
  if (recent.size() > most) recent.pop_front();
}

template <typename Value>
const Value* Recall(const std::deque<std::pair<std::string, Value>>& recent,
                    const std::string& key) {
  const auto found = std::ranges::find(recent, key, &std::pair<std::string, Value>::first);
  return found == recent.end() ? nullptr : &found->second;
}

}  // namespace

CaptureManager::CaptureManager(DeviceDirectory& directory, Store& store, Listeners& changes,
                               Duration max_duration)
    : directory_(directory),
      store_(store),
      changes_(changes),
      max_duration_(max_duration),
      intent_(store) {}

absl::Status CaptureManager::Prepare(const v1::PrepareRequest& request,
                                     const Cancellation& cancellation,
                                     const PrepareProgress& progress) {
  RETURN_IF_ERROR(Validate(request));
  ASSIGN_OR_RETURN(const CapturePlan plan, intent_.PlanFor(request.options()));
  RETURN_IF_ERROR(store_.CheckRoomFor(0));
  std::string udid = request.udid();
  std::unique_lock lock(mutex_);
  if (udid.empty()) udid = leases_.Renew(request.lease_id(), Now()).value_or(Lease()).udid;
  lock.unlock();
  ASSIGN_OR_RETURN(const auto phone, directory_.Find(udid, Deadline::In(5s, cancellation)));

  lock.lock();
  ASSIGN_OR_RETURN(const Tenancy mine, BeginPrepare(request, phone));
  PhoneEntry& entry = phones_.at(phone->info().udid);
  const std::shared_ptr<PhoneSlot> slot = entry.slot;
  lock.unlock();
  changes_.WakeAll();

  const Cancellation::Listener forward(cancellation, [&] { mine.preparing.Cancel(); });
  v1::PrepareResponse response;
  response.set_lease_id(mine.lease_id);
  auto preparation = PreparePhone(slot, request, plan, mine.preparing, response, progress);
  if (cancellation.cancelled()) preparation = absl::CancelledError();

  lock.lock();
  if (entry.tenancy.generation != mine.generation || !leases_.Renew(mine.lease_id, Now()).ok()) {
    return Error(absl::StatusCode::kAborted, "superseded",
                 "The lease was released, or prepared again, before this Prepare had finished.",
                 "Use the later Prepare's result.");
  }
  if (preparation.ok()) {
    entry.tenancy.preparation = *preparation;
    entry.tenancy.ledger = response.ledger();
  } else {
    leases_.Release(mine.lease_id);
  }
  lock.unlock();
  changes_.WakeAll();
  if (preparation.ok()) progress(response);
  return preparation.status();
}

absl::StatusOr<CaptureManager::Tenancy> CaptureManager::BeginPrepare(
    const v1::PrepareRequest& request, const std::shared_ptr<Phone>& phone) {
  if (shutting_down_) return ShuttingDown();
  const std::string udid = phone->info().udid;
  PhoneEntry& entry = phones_[udid];
  std::string lease_id = request.lease_id();
  if (lease_id.empty()) {
    lease_id = RandomHex(16);
    const std::string holder = request.holder().empty() ? "an unnamed client" : request.holder();
    RETURN_IF_ERROR(leases_.Acquire({lease_id, udid, holder}, Now()));
  } else {
    ASSIGN_OR_RETURN(const Tenancy* held, IdleTenancy(lease_id));
    if (held != &entry.tenancy) {
      return Invalid("The lease is for another phone.", "Release it, and prepare with no lease.");
    }
  }
  if (!entry.slot || &entry.slot->phone() != phone.get()) {
    entry.slot = std::make_shared<PhoneSlot>(phone);
  }
  entry.tenancy.preparing.Cancel();
  entry.tenancy = {.lease_id = lease_id,
                   .generation = entry.tenancy.generation + 1,
                   .options = request.options()};
  return entry.tenancy;
}

absl::StatusOr<CaptureManager::Tenancy*> CaptureManager::IdleTenancy(const std::string& lease_id) {
  ASSIGN_OR_RETURN(const Lease lease, leases_.Renew(lease_id, Now()));
  Tenancy& tenancy = phones_.at(lease.udid).tenancy;
  if (lease.session_id.empty() && !tenancy.starting) return &tenancy;
  return Error(absl::StatusCode::kFailedPrecondition, "already-started",
               "A session is already running under this lease.", "Stop it first.");
}

void CaptureManager::Release(const std::string& lease_id) {
  {
    const std::lock_guard lock(mutex_);
    const absl::StatusOr<Lease> lease = leases_.Renew(lease_id, Now());
    if (!lease.ok()) return;
    Tenancy& tenancy = phones_.at(lease->udid).tenancy;
    tenancy.keep = false;
    tenancy.preparing.Cancel();
    if (IdleTenancy(lease_id).ok()) leases_.Release(lease_id);
  }
  changes_.WakeAll();
}

absl::StatusOr<v1::StartResponse> CaptureManager::Start(const v1::StartRequest& request) {
  RETURN_IF_ERROR(Validate(request, max_duration_));
  const std::string& lease_id = request.lease_id();
  const std::string retry_key = lease_id + " " + request.request_id();
  const Duration duration =
      request.duration_s() > 0 ? FromSeconds(request.duration_s()) : max_duration_;

  std::unique_lock lock(mutex_);
  // A retry may overtake the Start that it repeats.
  started_.wait(lock, [&] {
    const absl::StatusOr<Lease> lease = leases_.Renew(lease_id, Now());
    return !lease.ok() || !phones_.at(lease->udid).tenancy.starting;
  });
  if (const v1::StartResponse* earlier = Recall(recent_starts_, retry_key)) return *earlier;
  if (shutting_down_) return ShuttingDown();
  ASSIGN_OR_RETURN(Tenancy * tenancy, IdleTenancy(lease_id));
  if (!tenancy->preparation) {
    return Error(absl::StatusCode::kFailedPrecondition, "not-prepared", "Prepare has not finished.",
                 "Wait for its message with the state PREPARED.");
  }
  tenancy->starting = true;
  tenancy->keep = request.keep_lease();
  const Tenancy frozen = *tenancy;
  lock.unlock();

  v1::StartResponse response;
  const auto session = CreateSession(request, frozen, duration, response);

  lock.lock();
  if (tenancy->generation == frozen.generation) tenancy->starting = false;
  started_.notify_all();
  RETURN_IF_ERROR(session.status());
  // A disk that hangs can outlast the lease.
  if (const auto lease = leases_.Renew(lease_id, Now()); !lease.ok()) {
    lock.unlock();
    return lease.status();
  }
  const auto run = [this, session = *session, lease_id] {
    session->Run([&](const v1::Report& report) { OnSealed(*session, report, lease_id); });
  };
  if (!sequences_.Run(run)) {
    return Error(absl::StatusCode::kResourceExhausted, "daemon-busy",
                 "The daemon cannot start another thread.", "Record fewer phones at once.");
  }
  if (shutting_down_) (*session)->Stop();
  sessions_[response.session_id()] = *session;
  leases_.BeginSession(lease_id, response.session_id(), Now() + duration);
  if (!request.request_id().empty()) Remember(recent_starts_, retry_key, response, 256);
  lock.unlock();
  changes_.WakeAll();
  LogInfo("A session has started.", {{"session", response.session_id()}});
  return response;
}

absl::StatusOr<std::shared_ptr<Session>> CaptureManager::CreateSession(
    const v1::StartRequest& request, const Tenancy& tenancy, Duration duration,
    v1::StartResponse& response) {
  ASSIGN_OR_RETURN(const CapturePlan plan,
                   intent_.PlanFor(request.has_options() ? request.options() : tenancy.options));
  const Preparation& preparation = *tenancy.preparation;
  v1::Report header;
  *header.mutable_device() = ToMessage(preparation.slot->phone().info());
  header.mutable_device()->clear_problem();
  header.set_simulated(header.device().simulated());
  *header.mutable_app() = ToMessage(preparation.app);
  *header.mutable_tags() = request.tags();
  header.set_around_command(request.around_command());
  *header.mutable_plan() = ToMessage(plan);
  header.set_recorded_by(Version());
  ASSIGN_OR_RETURN(auto session, Session::Create(store_, preparation, plan, header, duration));
  response.set_session_id(session->id());
  *response.mutable_plan() = header.plan();
  return session;
}

void CaptureManager::OnSealed(Session& session, const v1::Report& report,
                              const std::string& lease_id) {
  const bool complete = report.status() == v1::SESSION_STATUS_COMPLETE;
  {
    const std::lock_guard lock(mutex_);
    leases_.EndSession(lease_id, Now());
    if (!phones_.at(report.device().udid()).tenancy.keep) leases_.Release(lease_id);
    ++ended_.sealed;
    ended_.partial += complete ? 0 : 1;
    ended_.dropped += session.dropped();
    // These pictures are nowhere else.
    const auto& screenshots = session.screenshots();
    if (screenshots->format() == ShotFormat::kPreviewOnly && !screenshots->Times().empty()) {
      Remember(recent_previews_, session.id(), screenshots, 2);
    }
    sessions_.erase(session.id());
  }
  changes_.WakeAll();
  LogInfo("A session is sealed.",
          {{"session", session.id()}, {"status", complete ? "complete" : "partial"}});
}

std::shared_ptr<Session> CaptureManager::FindSession(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  const auto found = sessions_.find(id);
  return found == sessions_.end() ? nullptr : found->second;
}

std::vector<std::shared_ptr<Session>> CaptureManager::RunningSessions() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Session>> running;
  running.reserve(sessions_.size());
  for (const auto& [id, session] : sessions_) running.push_back(session);
  return running;
}

std::shared_ptr<SessionScreenshots> CaptureManager::FindPreviews(const std::string& id) const {
  if (const auto session = FindSession(id)) return session->screenshots();
  const std::lock_guard lock(mutex_);
  const auto* previews = Recall(recent_previews_, id);
  return previews == nullptr ? nullptr : *previews;
}

void CaptureManager::ForgetPreviews(const std::string& id) {
  const std::lock_guard lock(mutex_);
  std::erase_if(recent_previews_, [&](const auto& entry) { return entry.first == id; });
}

v1::Device CaptureManager::Describe(const PhoneInfo& phone) {
  v1::Device device = ToMessage(phone);
  const std::lock_guard lock(mutex_);
  if (const Lease* lease = leases_.OfPhone(phone.udid, Now())) {
    device.mutable_lease()->set_holder(lease->holder);
    device.mutable_lease()->set_expires_at(WallClockText(lease->expires - Now()));
    device.mutable_lease()->set_session_id(lease->session_id);
  }
  const auto entry = phones_.find(phone.udid);
  if (!device.has_problem() && entry != phones_.end() && entry->second.slot) {
    if (const absl::Status held = entry->second.slot->CheckQuarantine(); !held.ok()) {
      *device.mutable_problem() = ToMessage(held);
    }
  }
  return device;
}

std::optional<v1::Ledger> CaptureManager::LedgerOf(const std::string& udid) {
  const std::lock_guard lock(mutex_);
  const Lease* lease = leases_.OfPhone(udid, Now());
  if (lease == nullptr || !phones_.at(udid).tenancy.preparation) return std::nullopt;
  if (lease->session_id.empty()) return phones_.at(udid).tenancy.ledger;
  return sessions_.at(lease->session_id)->feed().ledger();
}

bool CaptureManager::idle() {
  const std::lock_guard lock(mutex_);
  return leases_.empty(Now());
}

CaptureTotals CaptureManager::Totals() const {
  const std::lock_guard lock(mutex_);
  CaptureTotals totals = ended_;
  totals.running = sessions_.size();
  for (const auto& [id, session] : sessions_) {
    totals.dropped += session->dropped();
    totals.queue_lag = std::max(totals.queue_lag, session->queue_lag());
  }
  return totals;
}

void CaptureManager::Shutdown() {
  {
    const std::lock_guard lock(mutex_);
    shutting_down_ = true;
    for (const auto& [udid, entry] : phones_) entry.tenancy.preparing.Cancel();
  }
  for (const auto& session : RunningSessions()) session->Stop();
  sequences_.Drain();
}

}  // namespace perfowl
