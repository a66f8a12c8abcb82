#include "import/binlog_position.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace ebbkv::import {
namespace {

// Each tool and version has its own names.
void SetField(const Token& name, std::string value, BinlogPosition& binlog) {
  if (name.IsAny({"Log", "File", "MASTER_LOG_FILE", "SOURCE_LOG_FILE"})) {
    binlog.file = std::move(value);
  } else if (name.IsAny({"GTID", "Executed_Gtid_Set"})) {
    binlog.gtid = std::move(value);
  } else if (name.IsAny({"Pos", "Position", "MASTER_LOG_POS", "SOURCE_LOG_POS"}) &&
             !absl::SimpleAtoi(value, &binlog.position)) {
    binlog.position = 0;
  }
}

}  // namespace

absl::StatusOr<BinlogPosition> BinlogPosition::FromMydumper(std::string_view metadata) {
  if (!metadata.contains("Finished dump at")) {
    return absl::InvalidArgumentError("mydumper has not finished; wait for it, or dump again");
  }
  BinlogPosition binlog;
  bool is_own = false;  // Other sections are about the server's own source.
  const std::string text = absl::StrReplaceAll(metadata, {{",\n", ","}, {",\r\n", ","}});
  for (std::string_view line : absl::StrSplit(text, '\n')) {
    line = absl::StripAsciiWhitespace(absl::StripPrefix(line, "#"));
    if (line.starts_with('[') || line.starts_with("SHOW ")) {
      is_own = line == "[master]" || line == "[source]" || line.starts_with("SHOW MASTER") ||
               line.starts_with("SHOW BINARY");
    }
    const size_t mark = line.find_first_of(":=");
    if (!is_own || mark == std::string_view::npos) continue;
    std::string value(absl::StripAsciiWhitespace(line.substr(mark + 1)));
    std::erase_if(value, [](char byte) { return byte == '"' || byte == '\''; });
    SetField(Lexer(line).Next(), std::move(value), binlog);
  }
  return binlog;
}

void BinlogPosition::ReadChange(Lexer lexer) {
  for (Token name = lexer.Next(); !name.at_end(); name = lexer.Next()) {
    if (lexer.Accept({"="})) SetField(name, lexer.Next().Value(), *this);
  }
}

std::string BinlogPosition::ToJson(std::optional<Millis> ttl, absl::TimeZone zone) const {
  nlohmann::ordered_json json = {{"file", file}, {"position", position}, {"gtid", gtid}};
  if (ttl) json["ttl_ms"] = ttl->count();
  if (zone != absl::UTCTimeZone()) json["time_zone"] = zone.name();
  return json.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

}  // namespace ebbkv::import
