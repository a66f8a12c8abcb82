#include "import/fields.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/url.h"

namespace ebbkv::import {
namespace {

constexpr auto kUsualNames = std::to_array<std::pair<std::string_view, Role>>({
    {"key", kKey},
    {"value", kValue},
    {"keybase64", kKeyBase64},
    {"valuebase64", kValueBase64},
    {"ttl", kTtl},
    {"ttls", kTtl},
    {"ttlsec", kTtl},
    {"ttlseconds", kTtl},
    {"expiresat", kExpiresAt},
    {"escaping", kEscaping},
});

std::string BareName(std::string_view name) {
  std::string bare = absl::AsciiStrToLower(name);
  std::erase_if(bare,
                [](char byte) { return absl::ascii_isspace(byte) || absl::ascii_ispunct(byte); });
  return bare.empty() ? std::string(name) : bare;
}

std::string_view Trimmed(const std::optional<std::string_view>& field) {
  return absl::StripAsciiWhitespace(field.value_or(""));
}

// For kKey or kValue. The result may borrow `scratch`.
absl::StatusOr<std::string_view> BytesOf(const Fields& fields, Role role, std::string& scratch) {
  const std::string_view what = role == kKey ? "key" : "value";
  const auto fault = [&](std::string_view rest) {
    return absl::InvalidArgumentError(absl::StrCat("the row's ", what, rest));
  };
  const auto& plain = fields[role];
  const auto& base64 = fields[role == kKey ? kKeyBase64 : kValueBase64];
  if (base64 && plain.value_or("").empty()) {
    if (absl::Base64Unescape(*base64, &scratch)) return scratch;
    return fault("_base64 is not base64; mend it");
  }
  if (!plain) {
    return fault(
        absl::StrCat(" is missing or null; add it, or name its column with --", what, "-column"));
  }
  if (!base64.value_or("").empty()) return fault(" is there in base64 too; give one of the two");
  const std::string_view escaping = Trimmed(fields[kEscaping]);
  if (escaping.empty()) {
    if (role == kKey && plain->empty()) return fault(" is empty; give one, or remove the row");
    return *plain;
  }
  if (escaping != "percent") return fault(" has an unknown escaping; write percent, or nothing");
  if (DecodePercents(*plain, scratch)) return scratch;
  return fault(" has a % without two hexadecimal digits; write a % itself as %25");
}

}  // namespace

std::optional<Role> RoleOf(std::string_view name, const Options& options) {
  const std::string bare = BareName(name);
  const auto chosen = std::to_array<std::pair<std::string_view, Role>>({
      {options.key_column, kKey},
      {options.value_column, kValue},
      {options.ttl_column, kTtl},
      {options.expires_column, kExpiresAt},
  });
  for (const auto& [column, role] : chosen) {
    if (!column.empty() && BareName(column) == bare) return role;
  }
  const auto* usual = std::ranges::find_if(kUsualNames, [&](auto& it) { return it.first == bare; });
  if (usual == kUsualNames.end()) return std::nullopt;
  const Role role = usual->second;
  // A column that the user has chosen takes the place of the usual ones.
  bool is_replaced = false;
  if (role == kKey || role == kKeyBase64) is_replaced = !options.key_column.empty();
  if (role == kValue || role == kValueBase64) is_replaced = !options.value_column.empty();
  if (role == kTtl || role == kExpiresAt) {
    is_replaced = !options.ttl_column.empty() || !options.expires_column.empty();
  }
  return is_replaced ? std::nullopt : std::optional(role);
}

absl::Status NoteUnread(std::string_view name, bool has_deadline, Reading& reading) {
  const std::string bare = BareName(name);
  const bool suggests_deadline = bare.contains("expir") || bare.contains("deadline") ||
                                 bare.starts_with("ttl") || bare.ends_with("ttl") ||
                                 bare.starts_with("validuntil");
  if (suggests_deadline && !has_deadline && !reading.options.ttl) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the column ", Quoted(name),
        " may say when keys expire, but how is not clear; name it with --expires-column for dates "
        "or --ttl-column for seconds, or ignore it by giving --ttl, which may be never"));
  }
  if (!bare.empty()) {
    reading.progress.Warn(absl::StrCat("the column ", Quoted(name), " is not read"));
  }
  return absl::OkStatus();
}

FieldReader::FieldReader(const Reading& reading, const Piece& piece, RowSink& sink)
    : reading_(reading),
      piece_(piece),
      sink_(sink),
      deadlines_(reading.options.time_zone.value_or(absl::UTCTimeZone()),
                 reading.options.date_order) {}

absl::Status FieldReader::Add(const char* at, const Fields& fields) {
  std::string_view key;
  storage::Record record;
  const absl::Status status = Decode(fields, key, record);
  return status.ok() ? sink_.Add(at, key, record) : piece_.Fault(at, status.message());
}

absl::Status FieldReader::Decode(const Fields& fields, std::string_view& key,
                                 storage::Record& record) {
  ABSL_ASSIGN_OR_RETURN(key, BytesOf(fields, kKey, key_));
  ABSL_ASSIGN_OR_RETURN(record.value, BytesOf(fields, kValue, value_));
  ABSL_ASSIGN_OR_RETURN(record.deadline, DeadlineOf(fields));
  return absl::OkStatus();
}

absl::StatusOr<Deadline> FieldReader::DeadlineOf(const Fields& fields) {
  const std::string_view ttl_text = Trimmed(fields[kTtl]);
  const std::string_view deadline_text = Trimmed(fields[kExpiresAt]);
  if (ttl_text.empty()) {
    return deadline_text.empty() ? reading_.default_deadline : deadlines_.Parse(deadline_text);
  }
  if (!deadline_text.empty()) {
    return absl::InvalidArgumentError(
        "the row has both a TTL and a deadline; say which counts with --ttl-column or "
        "--expires-column");
  }
  ABSL_ASSIGN_OR_RETURN(const Millis ttl, ParseTtl(ttl_text));
  return ttl == kForever ? Deadline() : reading_.began + ttl;
}

}  // namespace ebbkv::import
