#include "services/base/log.h"

#include <spdlog/async.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "core/base/error.h"
#include "core/base/escape.h"
#include "services/base/clock.h"

namespace perfowl {
namespace {

constexpr size_t kMostWaitingLines = 1024;

// Never destroyed, so that a thread may log while the process exits.
struct State {
  std::shared_ptr<spdlog::logger> logger = std::make_shared<spdlog::logger>(
      "perfowld", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  std::shared_ptr<spdlog::details::thread_pool> writer;
  bool json = false;
};

State& TheState() {
  static auto* const state = new State();
  return *state;
}

void Log(spdlog::level::level_enum level, const char* level_name, std::string_view message,
         LogFields fields) {
  spdlog::logger& logger = *TheState().logger;
  if (TheState().json) {
    nlohmann::ordered_json line{
        {"time", WallClockText()}, {"level", level_name}, {"message", message}};
    for (const auto& [name, value] : fields) line[std::string(name)] = value;
    return logger.log(level, line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  }
  std::string line(message);
  for (const auto& [name, value] : fields) absl::StrAppendFormat(&line, " %s=%s", name, value);
  logger.log(level, Printable(line));
}

}  // namespace

void LogInfo(std::string_view message, LogFields fields) {
  Log(spdlog::level::info, "info", message, fields);
}

void LogWarning(std::string_view message, LogFields fields) {
  Log(spdlog::level::warn, "warning", message, fields);
}

void LogError(std::string_view message, LogFields fields) {
  Log(spdlog::level::err, "error", message, fields);
}

absl::Status BeginLog(const std::string& path) {
  State& state = TheState();
  spdlog::sink_ptr sink = state.logger->sinks().front();
  if (!path.empty()) {
    try {
      sink = std::make_shared<spdlog::sinks::rotating_file_sink_mt>(path, size_t{10} << 20, 3);
    } catch (const spdlog::spdlog_ex& error) {
      return Error(absl::StatusCode::kInvalidArgument, "unwritable-log",
                   absl::StrFormat("Cannot write the log: %s.", error.what()),
                   "Name a --log-file in a folder that can be written.");
    }
    sink->set_pattern("%v");
    state.json = true;
  }
  state.writer = std::make_shared<spdlog::details::thread_pool>(kMostWaitingLines, 1);
  state.logger = std::make_shared<spdlog::async_logger>(
      "perfowld", sink, state.writer, spdlog::async_overflow_policy::overrun_oldest);
  state.logger->flush_on(spdlog::level::info);
  return absl::OkStatus();
}

void EndLog() { TheState().writer.reset(); }

}  // namespace perfowl
