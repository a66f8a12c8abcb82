#include "binlog/table_map.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "binlog/cursor.h"
#include "binlog/scalars.h"

namespace ebbkv::binlog {
namespace {

// ENUM and SET are logged as CHAR, and so are two high bits of a CHAR's length.
bool ReadCharMetadata(Cursor& metadata, Storage& column) {
  constexpr uint8_t kLengthBits = 0x30;
  const uint8_t real_type = metadata.Byte();
  column.capacity = metadata.Byte() | ((real_type & kLengthBits) ^ kLengthBits) << 4;
  column.type = static_cast<Type>(real_type | kLengthBits);
  if (column.type == Type::kChar) {
    column.size = column.capacity > 255 ? 2 : 1;
    return true;
  }
  column.size = column.capacity;
  return (column.type == Type::kEnum || column.type == Type::kSet) && column.capacity <= 8;
}

// False for a type that is not known, or that cannot be so.
bool ReadMetadata(Cursor& metadata, Storage& column) {
  using enum Type;
  const auto sized = [&](size_t size) {
    column.size = size;
    return size >= 1 && size <= 8;
  };
  switch (column.type) {
    case kTiny:
    case kYear:
      return sized(1);
    case kShort:
      return sized(2);
    case kInt24:
    case kDate:
    case kOldTime:
      return sized(3);
    case kLong:
    case kOldTimestamp:
      return sized(4);
    case kLongLong:
    case kOldDateTime:
      return sized(8);
    case kFloat:
    case kDouble:
    case kBlob:
    case kCompressedBlob:
    case kGeometry:
    case kJson:
    case kVector:
      return sized(metadata.Byte());
    case kVarchar:
    case kCompressedVarchar:
      return sized(metadata.Little(2) > 255 ? 2 : 1);
    case kBit: {
      const bool has_odd_bits = metadata.Byte() != 0;
      return sized(metadata.Byte() + (has_odd_bits ? 1 : 0));
    }
    case kTimestamp:
    case kDateTime:
    case kTime:
      column.decimals = metadata.Byte();
      return column.decimals <= kMaxSecondDecimals;
    case kDecimal:
      column.size = metadata.Byte();
      column.decimals = metadata.Byte();
      return true;
    case kChar:
      return ReadCharMetadata(metadata, column);
    default:
      return false;
  }
}

}  // namespace

absl::StatusOr<std::vector<Storage>> ReadLayout(std::string_view columns) {
  constexpr uint8_t kNamesField = 4;
  Cursor cursor(columns);
  const std::string_view types = cursor.ReadBytes(cursor.Packed());
  Cursor metadata(cursor.ReadBytes(cursor.Packed()));
  cursor.Bitmap(types.size());  // Those that can be NULL.
  std::vector<Storage> layout;
  for (const char type : types) {
    Storage& column = layout.emplace_back(static_cast<Type>(type));
    if (!ReadMetadata(metadata, column)) {
      return Damaged(absl::StrCat("column ", layout.size(), ", of type ",
                                  std::to_underlying(column.type), ","));
    }
  }
  while (cursor.ok() && !cursor.at_end()) {
    const uint8_t field = cursor.Byte();
    Cursor value(cursor.ReadBytes(cursor.Packed()));
    if (field != kNamesField) continue;
    for (Storage& column : layout) column.name = value.ReadBytes(value.Packed());
  }
  if (!cursor.ok() || !metadata.ok()) return Damaged("the list of the columns");
  return layout;
}

}  // namespace ebbkv::binlog
