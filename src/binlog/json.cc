#include "binlog/json.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "binlog/cursor.h"
#include "binlog/scalars.h"
#include "binlog/table_map.h"
#include "rows/json_string.h"

namespace ebbkv::binlog {
namespace {

enum JsonType : uint8_t {
  kSmallObject,
  kLargeObject,
  kSmallArray,
  kLargeArray,
  kLiteral,
  kInt16,
  kUint16,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kReal,
  kString,
};
constexpr uint8_t kOpaque = 15;

constexpr int kMaxJsonDepth = 101;  // MySQL's is 100.

// As MySQL's my_gcvt(), with a point if it would look like an integer.
bool AppendReal(double number, std::string& out) {
  constexpr int kMaxPlainDigits = 15;
  if (!std::isfinite(number)) return false;
  std::array<char, 32> buffer{};
  std::string_view text(
      buffer.begin(),
      std::to_chars(buffer.begin(), buffer.end(), number, std::chars_format::scientific).ptr);
  if (absl::ConsumePrefix(&text, "-")) out += '-';
  const std::string_view mantissa = text.substr(0, text.find('e'));
  std::string digits(mantissa);
  std::erase(digits, '.');
  int exponent = 0;
  if (!absl::SimpleAtoi(text.substr(mantissa.size() + 1), &exponent)) return false;
  const int point = exponent + 1;
  const bool has_fraction = std::ssize(digits) > point;
  if (point <= -kMaxPlainDigits || (point > kMaxPlainDigits && !has_fraction)) {
    absl::StrAppend(&out, mantissa, "e", exponent);
  } else if (point <= 0) {
    out.append("0.").append(-point, '0').append(digits);
  } else {
    if (!has_fraction) digits.resize(point + 1, '0');
    out += digits.insert(point, 1, '.');
  }
  return true;
}

// A length in groups of seven bits, and then that many bytes.
std::string_view ReadCounted(Cursor& cursor) {
  uint64_t size = 0;
  for (int shift = 0; shift < 35; shift += 7) {
    const uint8_t byte = cursor.Byte();
    size |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  return cursor.ReadBytes(size);
}

class JsonPrinter {
 public:
  // Offsets could make a small document refer to one part again and again.
  JsonPrinter(size_t binary_bytes, std::string& out)
      : limit_(out.size() + 16 * binary_bytes + 64), out_(out) {}

  bool Print(uint8_t type, std::string_view bytes, int depth) {
    if (depth > kMaxJsonDepth || out_.size() > limit_) return false;
    if (type <= kLargeArray) return PrintContainer(type, bytes, depth);
    Cursor cursor(bytes);
    return PrintScalar(type, cursor) && cursor.ok();
  }

 private:
  bool PrintContainer(uint8_t type, std::string_view bytes, int depth) {
    const bool is_object = type <= kLargeObject;
    const size_t width = type == kLargeObject || type == kLargeArray ? 4 : 2;
    Cursor header(bytes);
    const size_t count = header.Little(width);
    bytes = bytes.substr(0, header.Little(width));
    Cursor keys(header.ReadBytes(is_object ? count * (width + 2) : 0));
    Cursor values(header.ReadBytes(count * (1 + width)));
    if (!header.ok()) return false;
    const auto from = [&](size_t offset) { return bytes.substr(std::min(offset, bytes.size())); };

    out_ += is_object ? '{' : '[';
    for (size_t i = 0; i < count; ++i) {
      if (i > 0) out_ += ", ";
      if (is_object) {
        const std::string_view rest = from(keys.Little(width));
        if (!PrintString(rest.substr(0, keys.Little(2)))) return false;
        out_ += ": ";
      }
      const uint8_t inner = values.Byte();
      const std::string_view entry = values.ReadBytes(width);
      const bool is_inline = inner >= kLiteral && inner <= (width == 4 ? kUint32 : kUint16);
      if (!Print(inner, is_inline ? entry : from(Cursor(entry).Little(width)), depth + 1)) {
        return false;
      }
    }
    out_ += is_object ? '}' : ']';
    return true;
  }

  bool PrintScalar(uint8_t type, Cursor& cursor) {
    if (type >= kInt16 && type <= kUint64) {
      const size_t size = size_t{2} << (type - kInt16) / 2;
      const uint64_t bits = cursor.Little(size);
      out_ += (type - kInt16) % 2 == 0 ? absl::StrCat(SignExtend(bits, size)) : absl::StrCat(bits);
      return true;
    }
    if (type == kLiteral) {
      constexpr auto kLiterals = std::to_array<std::string_view>({"null", "true", "false"});
      const uint8_t which = cursor.Byte();
      if (which < kLiterals.size()) out_ += kLiterals[which];
      return which < kLiterals.size();
    }
    if (type == kReal) return AppendReal(std::bit_cast<double>(cursor.Little(8)), out_);
    if (type == kString) return PrintString(ReadCounted(cursor));
    const auto sql_type = static_cast<Type>(cursor.Byte());
    return type == kOpaque && PrintOpaque(sql_type, Cursor(ReadCounted(cursor)));
  }

  bool PrintString(std::string_view text) {
    rows::AppendJsonString(out_, text);
    return out_.size() <= limit_;
  }

  bool PrintOpaque(Type type, Cursor value) {
    constexpr size_t kBase64LineBytes = 57;
    if (type == Type::kDecimal) {
      const int digits = value.Byte();
      const int decimals = value.Byte();
      return ReadDecimal(value, digits, decimals, out_);
    }
    out_ += '"';
    if (type == Type::kDate) {
      AppendPackedDate(value.Little(8), out_);
    } else if (type == Type::kOldDateTime || type == Type::kOldTimestamp) {
      AppendPackedDateTime(value.Little(8), kMaxSecondDecimals, out_);
    } else if (type == Type::kOldTime) {
      AppendPackedTime(static_cast<int64_t>(value.Little(8)), kMaxSecondDecimals, out_);
    } else {
      absl::StrAppend(&out_, "base64:type", std::to_underlying(type), ":");
      for (size_t at = 0; at < value.rest().size(); at += kBase64LineBytes) {
        absl::StrAppend(&out_, at > 0 ? "\\n" : "",
                        absl::Base64Escape(value.rest().substr(at, kBase64LineBytes)));
      }
    }
    out_ += '"';
    return value.ok();
  }

  const size_t limit_;
  std::string& out_;
};

}  // namespace

bool AppendJson(std::string_view binary, std::string& out) {
  // A NOT NULL column that was given no value.
  if (binary.empty()) {
    out += "null";
    return true;
  }
  return JsonPrinter(binary.size(), out).Print(binary.front(), binary.substr(1), 0);
}

}  // namespace ebbkv::binlog
