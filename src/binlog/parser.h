#pragma once

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "binlog/cursor.h"
#include "binlog/event.h"

namespace ebbkv::binlog {

// Reads the events of one stream, in order. Not thread-safe.
class Parser {
 public:
  using Visitor = absl::FunctionRef<absl::Status(const Event&)>;

  // `has_checksums` holds until an event describes a file.
  explicit Parser(bool has_checksums) : has_checksums_(has_checksums) {}

  // Visits the event, or those that are compressed in it. DataLoss if it is damaged, or of a kind
  // that we do not know and that may change rows.
  absl::Status Parse(std::string_view bytes, Visitor visit);

 private:
  absl::Status ParseChecked(std::string_view bytes, uint64_t outer_end, Visitor visit);
  absl::Status ParsePayload(Cursor body, uint64_t end, Visitor visit);
  absl::Status ReadBody(uint8_t type, uint32_t server, Cursor& body, Event& event);
  absl::Status ReadStatement(uint8_t type, Cursor& body, Statement& statement);
  absl::Status ReadRows(uint8_t type, Cursor& body, Rows& rows);

  bool has_checksums_;
  bool is_in_payload_ = false;
  std::string inflated_;
};

}  // namespace ebbkv::binlog
