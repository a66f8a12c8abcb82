#include "cli/logging.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <memory>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"

namespace ebbkv::cli {
namespace {

spdlog::level::level_enum ToSpdlog(LogLevel level) {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                  spdlog::level::err};
  return kLevels.at(std::to_underlying(level));
}

}  // namespace

LogSink StandardErrorLog(LogFormat format, LogLevel level, std::shared_ptr<admin::LogTail> tail) {
  const bool json = format == LogFormat::kJson;
  auto logger =
      std::make_shared<spdlog::logger>("ebbkv", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger->set_level(ToSpdlog(level));
  logger->set_pattern(json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})"
                           : "%Y-%m-%dT%H:%M:%S.%eZ %-7l %v",
                      spdlog::pattern_time_type::utc);
  return [logger, json, tail = std::move(tail)](LogLevel level, std::string_view message) {
    if (!logger->should_log(ToSpdlog(level))) return;
    message = absl::StripAsciiWhitespace(message);
    tail->Add(std::chrono::floor<Millis>(std::chrono::system_clock::now()), level, message);
    logger->log(ToSpdlog(level), json
                                     ? nlohmann::json(message).dump(
                                           -1, ' ', false, nlohmann::json::error_handler_t::replace)
                                     : absl::StrReplaceAll(message, {{"\n", " "}, {"\r", " "}}));
  };
}

}  // namespace ebbkv::cli
