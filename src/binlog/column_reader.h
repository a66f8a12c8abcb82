#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "binlog/cursor.h"
#include "binlog/table_map.h"
#include "rows/encoder.h"
#include "rows/table.h"

namespace ebbkv::binlog {

// Reads one column of rows, into the cell that SELECT or a dump would give. The binlog does not say
// enough for that, so it needs the column's definition too.
class ColumnReader {
 public:
  // Empty if such a column is not stored so. `column` must outlive it.
  static std::optional<ColumnReader> For(const rows::Column& column, Storage storage,
                                         Flavor flavor);

  // The cell may borrow the cursor's bytes or `scratch`. False for damage.
  bool Read(Cursor& cursor, rows::Cell& cell, std::string& scratch) const;

 private:
  ColumnReader(const rows::Column& column, Storage storage, Flavor flavor);

  bool Spell(Cursor& cursor, std::string& out) const;
  void SpellInteger(uint64_t bits, std::string& out) const;
  void SpellReal(double number, std::string& out) const;
  bool SpellMembers(uint64_t stored, std::string& out) const;
  void SpellFixedBytes(std::string_view bytes, std::string& out) const;

  const rows::Column* column_;
  Storage storage_;
  Flavor flavor_;
  std::string_view base_type_;
  bool is_unsigned_;
  bool is_padded_ = false;  // The binlog leaves out its last bytes if they are zeros.
  int shown_decimals_ = -1;
};

}  // namespace ebbkv::binlog
