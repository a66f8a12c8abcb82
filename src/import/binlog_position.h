#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "ebbkv/clock.h"
#include "import/sql_lexer.h"

namespace ebbkv::import {

// Where its server's binlog stood when a dump was taken.
struct BinlogPosition {
  // From the text of mydumper's `metadata`. It fails unless that says that the dump has finished.
  static absl::StatusOr<BinlogPosition> FromMydumper(std::string_view metadata);

  // Takes what follows CHANGE in CHANGE MASTER TO.
  void ReadChange(Lexer lexer);
  bool empty() const { return file.empty() && gtid.empty(); }
  // With what the import has added to the dump. docs/format.md has the fields.
  std::string ToJson(std::optional<Millis> ttl = {}, absl::TimeZone zone = {}) const;

  std::string file;
  int64_t position = 0;
  std::string gtid;
};

}  // namespace ebbkv::import
