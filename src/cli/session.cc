#include "cli/session.h"

#include <mutex>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "kv/key.h"
#include "rpc/library.h"

namespace ebbkv::cli {

absl::StatusOr<std::unique_ptr<client::Connection>> Connect(const ToolFlags& flags) {
  // What matters of gRPC's complaints is in the error that the tool prints.
  static std::once_flag once;
  std::call_once(once, [] { rpc::RedirectLibraryLog([](LogLevel, std::string_view) {}); });
  return client::Connection::Open(flags.node);
}

absl::StatusOr<Session> Session::Open(const DataFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(auto connection, Connect(flags));
  const std::string of_api_v2 = flags.keyspace == kv::Keyspace::kNameOfApiV1 ? "" : flags.keyspace;
  ABSL_ASSIGN_OR_RETURN(auto keys, client::RawKv::Open(*connection, of_api_v2));
  return Session{std::move(connection), std::move(keys)};
}

absl::StatusOr<std::string> Typed(std::string_view text, const DataFlags& flags) {
  if (!flags.hex) return std::string(text);
  std::string digits = absl::AsciiStrToLower(text);
  std::erase_if(digits, absl::ascii_isspace);
  if (std::string bytes; absl::HexStringToBytes(absl::StripPrefix(digits, "0x"), &bytes)) {
    return bytes;
  }
  return absl::InvalidArgumentError(
      absl::StrCat("'", absl::CHexEscape(text.substr(0, 100)),
                   "' is not hexadecimal; give two digits for each byte, or leave --hex out"));
}

absl::StatusOr<client::Span> SpanOf(const RangeFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(std::string from, Typed(flags.prefix.value_or(flags.from), flags));
  if (flags.prefix) return client::Span::WithPrefix(std::move(from));
  if (!flags.to) return client::Span{std::move(from)};
  ABSL_ASSIGN_OR_RETURN(std::string to, Typed(*flags.to, flags));
  if (to < from) {
    return absl::InvalidArgumentError(
        "--to is before --from; give the lower key as --from, in either direction");
  }
  return client::Span{std::move(from), std::move(to)};
}

}  // namespace ebbkv::cli
