#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/time.h"
#include "rows/charset.h"
#include "rows/mapping.h"

namespace ebbkv::rows {

// One value of a row, as MySQL's text protocol has it. Borrows its bytes.
struct Cell {
  enum class Form : uint8_t {
    kAbsent,  // Only that of a column which the mapping does not read may be.
    kNull,
    kNumber,
    kString,
  };

  Form form = Form::kAbsent;
  std::string_view bytes;
  const Charset* charset = nullptr;  // Null if they are the bytes that the column stores.
};

struct Zones {
  std::optional<absl::TimeZone> timestamps;  // That in which cells give them, if it is known.
  absl::TimeZone datetimes;                  // For deadlines.
};

// Turns rows into keys and JSON objects, as docs/import.md has it. Not thread-safe.
class RowEncoder {
 public:
  // `mapping` must outlive it.
  RowEncoder(const Mapping& mapping, Zones zones);

  // It takes a cell for each column of the source. The results last until the next call.
  absl::Status Encode(std::span<const Cell> cells);
  // Only for key(), so it needs only the cells that go into that.
  absl::Status EncodeKey(std::span<const Cell> cells);

  std::string_view key() const { return key_; }
  std::string_view value() const { return value_; }
  // Empty if no rule gives one, or its column is NULL or zero.
  Deadline deadline() const { return deadline_; }
  // A column that had bytes which are no text, in any row so far, or null.
  const Column* undecodable() const { return undecodable_; }

 private:
  // A cell in the one spelling that keys and values have. It may borrow `scratch_`.
  struct Spelled {
    enum class Shape : uint8_t {
      kInvalid,
      kNull,
      kNumber,
      kPlain,  // A string that needs no escapes in JSON.
      kText,
      kUndecodable,  // Bytes that are no text in their character set.
      kBinary,
    };
    Shape shape = Shape::kInvalid;
    std::string_view bytes;
  };

  // For a column of the mapping. A computed one's lasts until the next is asked for.
  absl::StatusOr<Cell> CellOf(size_t column, std::span<const Cell> cells);
  Spelled Spell(const Column& column, const Cell& cell);
  Spelled SpellText(const Column& column, const Cell& cell);
  Spelled SpellTimestamp(std::string_view text);
  void AppendToValue(Spelled spelled);
  absl::Status AppendToKey(const Column& column, const Cell& cell);
  absl::Status TakeDeadline(const Column& column, const Cell& cell);
  absl::Status Invalid(const Column& column, const Cell& cell) const;

  const Mapping& mapping_;
  const Zones zones_;
  std::vector<std::string> labels_;  // By field: its name in JSON, with what goes around it.
  size_t key_prefix_bytes_;
  std::map<const Charset*, std::optional<Converter>> converters_;
  std::string scratch_;
  std::optional<std::string> computed_;
  std::string key_;
  std::string value_;
  Deadline deadline_;
  const Column* undecodable_ = nullptr;
};

}  // namespace ebbkv::rows
