#include "import/sql_session.h"

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "import/piece.h"
#include "rows/civil_time.h"

namespace ebbkv::import {
namespace {

constexpr const char* kCharsetVariable = "character_set_client";

std::string ReadVariable(Lexer& lexer) {
  const bool is_users = !lexer.Accept({"@", "@"}) && lexer.Accept({"@"});
  if (!is_users && lexer.Peek().IsAny({"GLOBAL", "SESSION", "LOCAL"})) {
    lexer.Next();
    lexer.Accept({"."});
  }
  return absl::StrCat(is_users ? "@" : "", absl::AsciiStrToLower(lexer.Next().Value()));
}

}  // namespace

void SqlSession::Set(Lexer lexer) {
  while (!lexer.rest().empty()) Assign(Lexer(lexer.ReadItem()));
}

void SqlSession::Assign(Lexer item) {
  if (item.Accept({"NAMES"}) || item.Accept({"CHARACTER", "SET"}) || item.Accept({"CHARSET"})) {
    variables_[kCharsetVariable] = item.Next().Value();
    return;
  }
  const std::string name = ReadVariable(item);
  item.Accept({":"});
  if (!item.Accept({"="})) return;
  if (item.Peek().Is("@")) {
    variables_[name] = Get(ReadVariable(item));
    return;
  }
  // MySQL puts a '+' before the value of gtid_purged.
  Token value = item.Next();
  while (item.Peek().kind == Token::Kind::kString) value = item.Next();
  variables_[name] = value.Is("DEFAULT") ? std::nullopt : std::optional(value.Value());
}

std::optional<std::string> SqlSession::Get(const std::string& name) const {
  const auto found = variables_.find(name);
  return found == variables_.end() ? std::nullopt : found->second;
}

absl::StatusOr<Literals> SqlSession::literals(const Options& options) const {
  if (absl::StrContainsIgnoreCase(Get("sql_mode").value_or(""), "NO_BACKSLASH_ESCAPES")) {
    return absl::InvalidArgumentError(
        "the dump was made with the SQL mode NO_BACKSLASH_ESCAPES; dump again without it");
  }
  Literals literals{.zones = {options.time_zone, options.time_zone.value_or(absl::UTCTimeZone())}};
  const std::optional<std::string> zone = Get("time_zone");
  if (zone && !absl::EqualsIgnoreCase(*zone, "SYSTEM")) {
    ABSL_ASSIGN_OR_RETURN(literals.zones.timestamps, rows::ParseTimeZone(*zone));
  }

  // --encoding has already turned the text into UTF-8.
  const bool is_converted =
      !options.encoding.empty() && !absl::EqualsIgnoreCase(options.encoding, "binary");
  const std::string charset = is_converted ? "utf8mb4" : Get(kCharsetVariable).value_or("utf8mb4");
  if (absl::EqualsIgnoreCase(charset, "binary")) return literals;
  literals.charset = rows::Charset::Named(charset);
  if (literals.charset != nullptr && literals.charset->keeps_ascii) return literals;
  return absl::InvalidArgumentError(
      absl::StrCat("the dump is in the character set ", Quoted(charset),
                   "; dump again with --default-character-set=utf8mb4"));
}

}  // namespace ebbkv::import
