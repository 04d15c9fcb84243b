#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "daemon/api.h"
#include "services/capture/capture_manager.h"
#include "services/capture/refusals.h"
#include "services/profile/answers.h"
#include "services/report/plan_messages.h"
#include "services/store/stored_session.h"

namespace perfowl {
namespace {

// The whole id of the session that a request names, or of the only running one.
absl::StatusOr<std::string> Resolve(const Call& call, const std::string& name) {
  if (call.captures.FindSession(name)) return name;
  if (!name.empty()) return call.store.Resolve(name);
  std::vector<std::string> ids;
  for (const auto& session : call.captures.RunningSessions()) ids.push_back(session->id());
  if (ids.size() == 1) return ids.front();
  if (ids.empty()) {
    return Error(absl::StatusCode::kNotFound, "no-running-session", "No session is running.",
                 "Start one with `perfowl start` or `perfowl record`.");
  }
  return Error(absl::StatusCode::kInvalidArgument, "ambiguous-session",
               absl::StrFormat("%d sessions are running.", ids.size()),
               absl::StrFormat("Name one of them: %s.", absl::StrJoin(ids, ", ")));
}

void NoteUncaptured(const v1::SubscribeRequest& request, const MetricSet& wanted,
                    v1::SubscribeResponse& first) {
  if (request.metrics().empty()) return;
  for (const std::string& id : IdsOf(wanted - FromMessage(first.session().plan()).requested)) {
    first.add_next_session_only(id);
  }
}

}  // namespace

absl::Status Handle(const Call& call, const v1::PrepareRequest& request,
                    const Send<v1::PrepareResponse>& send) {
  return call.captures.Prepare(
      request, call.cancellation, [&](const v1::PrepareResponse& progress) {
        // Nobody has the lease's id, so nobody else would give it back.
        if (!send(progress) && progress.state() == v1::CAPTURE_STATE_PREPARED) {
          call.captures.Release(progress.lease_id());
        }
      });
}

absl::StatusOr<v1::ReleaseResponse> Handle(const Call& call, const v1::ReleaseRequest& request) {
  call.captures.Release(request.lease_id());
  return v1::ReleaseResponse();
}

absl::Status Handle(const Call& call, const v1::HoldLeaseRequest& request,
                    const Send<v1::HoldLeaseResponse>& send) {
  // Not renewed, so a lease that is left idle still runs out.
  if (send({})) Deadline::In(24h * 365, call.cancellation).Sleep(24h * 365).IgnoreError();
  call.captures.Abandon(request.lease_id());
  return absl::CancelledError();
}

absl::StatusOr<v1::StartResponse> Handle(const Call& call, const v1::StartRequest& request) {
  return call.captures.Start(request);
}

absl::StatusOr<v1::StopResponse> Handle(const Call& call, const v1::StopRequest& request) {
  ASSIGN_OR_RETURN(const std::string id, Resolve(call, request.session_id()));
  v1::StopResponse response;
  if (const auto session = call.captures.FindSession(id)) {
    session->Stop({.by = request.by().empty() ? "another client"
                                              : ValidUtf8(request.by().substr(0, kLongestText)),
                   .command_status = request.has_command_status()
                                         ? std::optional(request.command_status())
                                         : std::nullopt});
    *response.mutable_report() = session->feed().AwaitReport();
  } else {
    ASSIGN_OR_RETURN(const auto sealed, call.store.OpenSealed(id));
    ASSIGN_OR_RETURN(*response.mutable_report(),
                     AnsweredReport(call.profiles, *sealed, call.cancellation));
  }
  return response;
}

absl::Status Handle(const Call& call, const v1::SubscribeRequest& request,
                    const Send<v1::SubscribeResponse>& send) {
  constexpr uint32_t kUsualWidth = 600;
  constexpr uint32_t kGreatestWidth = 10'000;
  if (request.width() > kGreatestWidth) {
    return InvalidRequest("The width is above 10,000.", "Ask for fewer buckets.");
  }
  ASSIGN_OR_RETURN(const MetricSet wanted, MetricsOrAll(request.metrics()));
  ASSIGN_OR_RETURN(const std::string id, Resolve(call, request.session_id()));
  const auto session = call.captures.FindSession(id);
  if (!session) {
    ASSIGN_OR_RETURN(const auto sealed, call.store.OpenSealed(id));
    v1::SubscribeResponse only;
    only.set_state(v1::CAPTURE_STATE_REPORT_READY);
    ASSIGN_OR_RETURN(*only.mutable_session(),
                     AnsweredReport(call.profiles, *sealed, call.cancellation));
    NoteUncaptured(request, wanted, only);
    send(only);
    return absl::OkStatus();
  }

  SessionFeed::Cursor cursor{.log_sequence = request.after_sequence(),
                             .metrics = wanted,
                             .width = request.width() == 0 ? kUsualWidth : request.width()};
  ChangeWaiter news(session->feed().listeners());
  session->OnSubscribed();
  while (!cursor.ended && !call.cancellation.cancelled()) {
    const bool first = !cursor.begun;
    google::protobuf::Arena arena;  // A snapshot has thousands of points.
    auto* const response = v1::SubscribeResponse::default_instance().New(&arena);
    if (!session->feed().Read(cursor, *response)) {
      news.Wait(Deadline::In(1h, call.cancellation));
      continue;
    }
    if (first) NoteUncaptured(request, wanted, *response);
    if (!send(*response)) break;
  }
  return cursor.ended ? absl::OkStatus() : absl::CancelledError();
}

absl::StatusOr<v1::MarkResponse> Handle(const Call& call, const v1::MarkRequest& request) {
  if (request.name().empty() || request.name().size() > kLongestText) {
    return InvalidRequest("The marker's name is empty, or longer than 256 bytes.",
                          "Give it a short name.");
  }
  ASSIGN_OR_RETURN(const std::string id, Resolve(call, request.session_id()));
  const auto session = call.captures.FindSession(id);
  if (!session) {
    return Error(absl::StatusCode::kFailedPrecondition, "no-running-session",
                 absl::StrFormat("Session %s has ended, so it takes no marker.", id),
                 "Give it a longer --duration, or mark it sooner.");
  }
  ASSIGN_OR_RETURN(
      const SessionTime time,
      session->Mark(request.name(), std::clamp<Duration>(FromSeconds(request.age_s()), 0s, 1s)));
  v1::MarkResponse response;
  response.set_time_s(ToSeconds(time));
  return response;
}

absl::StatusOr<v1::StallResponse> Handle(const Call& call, const v1::StallRequest& request) {
  ASSIGN_OR_RETURN(const std::string id, Resolve(call, request.session_id()));
  const auto session = call.captures.FindSession(id);
  if (!session)
    return Error(absl::StatusCode::kFailedPrecondition, "no-running-session",
                 absl::StrFormat("Session %s has ended.", id), "Start another.");
  ASSIGN_OR_RETURN(const MadeStall stall, session->Stall(FromSeconds(request.duration_s())));
  v1::StallResponse response;
  response.set_start_s(ToSeconds(stall.sent.from));
  response.set_duration_ms(ToMilliseconds(stall.sent.length()));
  response.set_margin_ms(ToMilliseconds(stall.margin));
  return response;
}

absl::StatusOr<v1::GetIntentResponse> Handle(const Call& call, const v1::GetIntentRequest&) {
  ASSIGN_OR_RETURN(const Intent intent, call.captures.intent().Get());
  v1::GetIntentResponse response;
  *response.mutable_intent() = ToMessage(intent);
  return response;
}

absl::StatusOr<v1::UpdateIntentResponse> Handle(const Call& call,
                                                const v1::UpdateIntentRequest& request) {
  IntentChange change{.reset = request.reset(),
                      .include = {request.include().begin(), request.include().end()},
                      .exclude = {request.exclude().begin(), request.exclude().end()}};
  ASSIGN_OR_RETURN(change.screenshots, FromMessage(request.screenshots()));
  ASSIGN_OR_RETURN(const Intent intent, call.captures.intent().Update(change));
  v1::UpdateIntentResponse response;
  *response.mutable_intent() = ToMessage(intent);
  response.set_next_session_only(!call.captures.RunningSessions().empty());
  return response;
}

}  // namespace perfowl
