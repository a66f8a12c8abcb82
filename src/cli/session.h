#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "cli/tools.h"
#include "client/raw_kv.h"

// From a tool's flags to the client's terms.
namespace ebbkv::cli {

absl::StatusOr<std::unique_ptr<client::Connection>> Connect(const ToolFlags& flags);

// A connection, and the keyspace that the flags name.
struct Session {
  static absl::StatusOr<Session> Open(const DataFlags& flags);

  std::unique_ptr<client::Connection> connection;
  client::RawKv keys;
};

// The bytes of a key or a value as it was typed.
absl::StatusOr<std::string> Typed(std::string_view text, const DataFlags& flags);
absl::StatusOr<client::Span> SpanOf(const RangeFlags& flags);

}  // namespace ebbkv::cli
