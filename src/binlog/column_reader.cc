#include "binlog/column_reader.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <initializer_list>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "binlog/compression.h"
#include "binlog/gtid.h"
#include "binlog/json.h"
#include "binlog/scalars.h"

namespace ebbkv::binlog {
namespace {

std::string_view BaseTypeOf(std::string_view type) {
  return type.substr(0, type.find_first_of("( "));
}

bool CanStore(Type type, std::string_view declared) {
  using enum Type;
  const std::string_view base = BaseTypeOf(declared);
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::contains(names, base);
  };
  // With decimals, these are MariaDB's forms of before 10.1, whose size the binlog does not give.
  const bool is_whole = base == declared;
  switch (type) {
    case kTiny:
      return is({"tinyint"});
    case kShort:
      return is({"smallint"});
    case kInt24:
      return is({"mediumint"});
    case kLong:
      return is({"int"});
    case kLongLong:
      return is({"bigint"});
    case kFloat:
      return is({"float"});
    case kDouble:
      return is({"double"});
    case kDecimal:
      return is({"decimal"});
    case kBit:
      return is({"bit"});
    case kYear:
      return is({"year"});
    case kDate:
      return is({"date"});
    case kTime:
    case kOldTime:
      return is({"time"}) && (type == kTime || is_whole);
    case kDateTime:
    case kOldDateTime:
      return is({"datetime"}) && (type == kDateTime || is_whole);
    case kTimestamp:
    case kOldTimestamp:
      return is({"timestamp"}) && (type == kTimestamp || is_whole);
    case kEnum:
      return is({"enum"});
    case kSet:
      return is({"set"});
    case kChar:
      return is({"char", "binary", "uuid", "inet4", "inet6"});
    case kVarchar:
    case kCompressedVarchar:
      return is({"varchar", "varbinary", "vector"});
    case kBlob:
    case kCompressedBlob:
      return base.ends_with("blob") || base.ends_with("text");
    case kJson:
      return is({"json"});
    case kVector:
    case kGeometry:
      return rows::KindOf(base) == rows::Kind::kBinary;
  }
  return false;
}

}  // namespace

std::optional<ColumnReader> ColumnReader::For(const rows::Column& column, Storage storage,
                                              Flavor flavor) {
  const bool has_name = storage.name.empty() || absl::EqualsIgnoreCase(storage.name, column.name);
  if (!has_name || !CanStore(storage.type, column.type)) return std::nullopt;
  return ColumnReader(column, std::move(storage), flavor);
}

ColumnReader::ColumnReader(const rows::Column& column, Storage storage, Flavor flavor)
    : column_(&column),
      storage_(std::move(storage)),
      flavor_(flavor),
      base_type_(BaseTypeOf(column.type)),
      is_unsigned_(column.type.contains("unsigned")),
      is_padded_(storage_.type == Type::kChar && base_type_ != "char") {
  const std::string_view type = column.type;
  if (type.contains(',')) std::from_chars(&type[type.find(',')] + 1, type.end(), shown_decimals_);
}

bool ColumnReader::Read(Cursor& cursor, rows::Cell& cell, std::string& scratch) const {
  using enum Type;
  cell = {rows::Cell::Form::kString};
  scratch.clear();
  switch (storage_.type) {
    case kBit:
      cell.bytes = cursor.ReadBytes(storage_.size);
      return true;
    case kChar:
    case kVarchar:
    case kBlob:
    case kGeometry:
    case kVector:
      cell.bytes = cursor.ReadBytes(cursor.Little(storage_.size));
      if (!is_padded_) return true;
      SpellFixedBytes(cell.bytes, scratch);
      break;
    case kCompressedVarchar:
    case kCompressedBlob:
      cell.bytes = cursor.ReadBytes(cursor.Little(storage_.size));
      return Inflate(cell.bytes, scratch);
    case kEnum:
    case kSet:
      // That of the definition. Bytes stay bytes.
      if (column_->charset != nullptr) cell.charset = &rows::Charset::Utf8();
      if (!SpellMembers(cursor.Little(storage_.size), scratch)) return false;
      break;
    default:
      if (!Spell(cursor, scratch)) return false;
  }
  cell.bytes = scratch;
  return true;
}

bool ColumnReader::Spell(Cursor& cursor, std::string& out) const {
  using enum Type;
  switch (storage_.type) {
    case kDecimal:
      return ReadDecimal(cursor, storage_.size, storage_.decimals, out);
    case kJson:
      return AppendJson(cursor.ReadBytes(cursor.Little(storage_.size)), out);
    case kFloat:
      SpellReal(std::bit_cast<float>(static_cast<uint32_t>(cursor.Little(4))), out);
      break;
    case kDouble:
      SpellReal(std::bit_cast<double>(cursor.Little(8)), out);
      break;
    case kDate:
      AppendDate(cursor.Little(3), out);
      break;
    case kTime:
      ReadTime(cursor, storage_.decimals, out);
      break;
    case kDateTime:
      ReadDateTime(cursor, storage_.decimals, out);
      break;
    case kTimestamp:
      ReadTimestamp(cursor, storage_.decimals, out);
      break;
    case kOldTime:
      AppendOldTime(SignExtend(cursor.Little(3), 3), out);
      break;
    case kOldDateTime:
      AppendOldDateTime(cursor.Little(8), out);
      break;
    case kOldTimestamp:
      AppendUnixTime(cursor.Little(4), out);
      break;
    default:
      SpellInteger(cursor.Little(storage_.size), out);
  }
  return true;
}

void ColumnReader::SpellInteger(uint64_t bits, std::string& out) const {
  if (storage_.type == Type::kYear) {
    const uint64_t year = bits == 0 ? 0 : 1900 + bits;
    absl::StrAppend(&out, column_->type == "year(2)" ? year % 100 : year);
  } else if (is_unsigned_) {
    absl::StrAppend(&out, bits);
  } else {
    absl::StrAppend(&out, SignExtend(bits, storage_.size));
  }
}

// A server shows only six digits of a FLOAT, and a dump has no more.
void ColumnReader::SpellReal(double number, std::string& out) const {
  constexpr int kFloatDigits = 6;
  constexpr int kMaxDecimals = 30;
  if (number == 0 && flavor_ == Flavor::kMariadb) number = 0;  // It shows no sign.
  std::array<char, 350> text{};
  std::to_chars_result end{};
  if (shown_decimals_ >= 0) {
    end = std::to_chars(text.begin(), text.end(), number, std::chars_format::fixed,
                        std::min(shown_decimals_, kMaxDecimals));
  } else if (storage_.type == Type::kFloat) {
    end = std::to_chars(text.begin(), text.end(), number, std::chars_format::general, kFloatDigits);
  } else {
    end = std::to_chars(text.begin(), text.end(), number);
  }
  out.append(text.begin(), end.ptr);
}

bool ColumnReader::SpellMembers(uint64_t stored, std::string& out) const {
  const std::vector<std::string>& members = column_->members;
  if (storage_.type == Type::kEnum) {
    if (stored > members.size()) return false;
    if (stored > 0) out = members[stored - 1];
    return true;
  }
  for (; stored != 0; stored &= stored - 1) {
    const size_t i = std::countr_zero(stored);
    if (i >= members.size()) return false;
    absl::StrAppend(&out, out.empty() ? "" : ",", members[i]);
  }
  return true;
}

void ColumnReader::SpellFixedBytes(std::string_view bytes, std::string& out) const {
  std::string whole(bytes);
  whole.resize(storage_.capacity);
  if (base_type_ == "binary") {
    out = std::move(whole);
  } else if (base_type_ == "uuid") {
    out = SpellUuid(whole);
  } else if (whole.size() == 4 || whole.size() == 16) {
    AppendAddress(whole, out);
  }
}

}  // namespace ebbkv::binlog
