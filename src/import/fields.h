#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "import/deadlines.h"
#include "import/piece.h"

// What the columns of CSV and the fields of JSON Lines mean.
namespace ebbkv::import {

enum Role : uint8_t {
  kKey,
  kValue,
  kKeyBase64,
  kValueBase64,
  kTtl,
  kExpiresAt,
  kEscaping,  // "percent" if the key and the value have bytes as %XX.
  kRoleCount,
};

// It ignores letter case, spaces and punctuation. Empty for a column that is not read.
std::optional<Role> RoleOf(std::string_view name, const Options& options);

// For a column without a role. It fails if that would make a key permanent by mistake.
absl::Status NoteUnread(std::string_view name, bool has_deadline, Reading& reading);

using Fields = std::array<std::optional<std::string_view>, kRoleCount>;

// Turns the fields of rows into keys.
class FieldReader {
 public:
  FieldReader(const Reading& reading, const Piece& piece, RowSink& sink);

  // `at` is where in the piece the row begins.
  absl::Status Add(const char* at, const Fields& fields);

 private:
  absl::Status Decode(const Fields& fields, std::string_view& key, storage::Record& record);
  absl::StatusOr<Deadline> DeadlineOf(const Fields& fields);

  const Reading& reading_;
  const Piece& piece_;
  RowSink& sink_;
  DeadlineParser deadlines_;
  std::string key_;
  std::string value_;
};

}  // namespace ebbkv::import
