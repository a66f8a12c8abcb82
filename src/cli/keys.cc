#include <iostream>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/units.h"
#include "cli/output.h"
#include "cli/session.h"
#include "ebbkv/options.h"

// `get`, `put`, `ttl`, `del` and `scan`.
namespace ebbkv::cli {
namespace {

absl::StatusOr<std::string> ValueOf(const PutFlags& flags) {
  if (flags.value) return Typed(*flags.value, flags);
  // Hexadecimal takes two digits, and perhaps a space, for each byte.
  std::string text(kMaxValueBytes * (flags.hex ? 3 : 1) + 1, '\0');
  text.resize(std::cin.read(text.data(), std::ssize(text)).gcount());
  if (std::ferror(stdin) != 0) {
    return absl::InvalidArgumentError("cannot read standard input; give the value as an argument");
  }
  if (std::cin.eof()) return Typed(text, flags);
  return absl::InvalidArgumentError(absl::StrCat("the value is over the limit of ",
                                                 FormatBytes(kMaxValueBytes),
                                                 "; split it over several keys"));
}

}  // namespace

absl::Status Get(const KeyFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const std::string key, Typed(flags.key, flags));
  ABSL_ASSIGN_OR_RETURN(const Session session, Session::Open(flags));
  ABSL_ASSIGN_OR_RETURN(const std::string value, session.keys.Get(key));
  if (!flags.json) return PrintLine(flags.hex ? Printable(value, flags) : value);
  Json json;
  SetBytes(json, "key", key, flags);
  SetBytes(json, "value", value, flags);
  return PrintJson(json);
}

absl::Status ShowTtl(const KeyFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const std::string key, Typed(flags.key, flags));
  ABSL_ASSIGN_OR_RETURN(const Session session, Session::Open(flags));
  ABSL_ASSIGN_OR_RETURN(const auto ttl, session.keys.Ttl(key));
  if (!flags.json) return PrintLine(TtlText(ttl));
  Json json;
  SetBytes(json, "key", key, flags);
  json["ttl_ms"] = TtlJson(ttl);
  return PrintJson(json);
}

absl::Status Put(const PutFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const std::string key, Typed(flags.key, flags));
  ABSL_ASSIGN_OR_RETURN(std::string value, ValueOf(flags));
  ABSL_ASSIGN_OR_RETURN(const Session session, Session::Open(flags));
  ABSL_RETURN_IF_ERROR(session.keys.Put(key, std::move(value), flags.ttl));
  return PrintOk(flags);
}

absl::Status Delete(const DeleteFlags& flags) {
  std::vector<std::string> keys;
  for (const std::string& text : flags.keys) {
    ABSL_ASSIGN_OR_RETURN(keys.emplace_back(), Typed(text, flags));
  }
  ABSL_ASSIGN_OR_RETURN(const Session session, Session::Open(flags));
  ABSL_RETURN_IF_ERROR(session.keys.Delete(std::move(keys)));
  return PrintOk(flags);
}

absl::Status Scan(const ScanFlags& flags) {
  client::ScanOptions options{
      .direction = flags.reverse ? Direction::kReverse : Direction::kForward,
      .keys_only = flags.keys_only};
  options.limit = flags.limit.value_or(options.limit);
  ABSL_ASSIGN_OR_RETURN(options.span, SpanOf(flags));
  ABSL_ASSIGN_OR_RETURN(const Session session, Session::Open(flags));
  return session.keys.Scan(options, [&](std::string_view key, std::string_view value) {
    return flags.json ? PrintJson(RowJson(key, value, flags))
                      : PrintLine(RowText(key, value, flags));
  });
}

}  // namespace ebbkv::cli
