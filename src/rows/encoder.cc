#include "rows/encoder.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "rows/civil_time.h"
#include "rows/json_string.h"
#include "rows/key_parts.h"

// A speller gives an empty text for a cell that is not of its type.
namespace ebbkv::rows {
namespace {

bool IsDigits(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return byte >= '0' && byte <= '9'; });
}

// Without the zeros of ZEROFILL, and with one before a point.
std::string_view SpellFixed(std::string_view text, bool may_have_point, std::string& scratch) {
  std::string_view digits = text;
  const bool is_negative = absl::ConsumePrefix(&digits, "-");
  const size_t point = may_have_point ? std::min(digits.find('.'), digits.size()) : digits.size();
  std::string_view whole = digits.substr(0, point);
  const std::string_view fraction = digits.substr(point);
  if (digits.empty() || digits == "." || !IsDigits(whole) ||
      !IsDigits(absl::StripPrefix(fraction, "."))) {
    return {};
  }
  if (!whole.empty() && (whole.front() != '0' || whole.size() == 1)) return text;
  whole.remove_prefix(std::min(whole.find_first_not_of('0'), whole.size()));
  scratch = absl::StrCat(is_negative ? "-" : "", whole.empty() ? "0" : whole, fraction);
  return scratch;
}

// The fewest digits that read back as the same number.
template <typename Float>
std::string_view SpellFloat(std::string_view text, std::string& scratch) {
  Float number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(number)) return {};
  std::array<char, 32> digits{};
  scratch.assign(digits.begin(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  return scratch;
}

std::string_view SpellBits(const Cell& cell, std::string& scratch) {
  if (cell.form == Cell::Form::kNumber) return SpellFixed(cell.bytes, false, scratch);
  if (cell.bytes.size() > sizeof(uint64_t)) return {};
  uint64_t bits = 0;
  for (const char byte : cell.bytes) bits = bits << 8 | static_cast<uint8_t>(byte);
  scratch = absl::StrCat(bits);
  return scratch;
}

// Not a number of seconds to live, nor a date written as one number, such as 20311231120000.
bool IsUnixCount(int64_t count) {
  constexpr int64_t kIn1973 = 100'000'000;
  const auto is_date = [&](int64_t scale) { return count / scale >= 1900 && count / scale < 2200; };
  return count >= kIn1973 && !is_date(100'000'000) && !is_date(10'000'000'000);
}

std::optional<CivilTime> ReadWhole(std::string_view text) {
  const std::optional<CivilTime> civil = CivilTime::Read(text);
  return civil && civil->rest.empty() ? civil : std::nullopt;
}

}  // namespace

RowEncoder::RowEncoder(const Mapping& mapping, Zones zones) : mapping_(mapping), zones_(zones) {
  for (const Mapping::Field& field : mapping.fields) {
    std::string& label = labels_.emplace_back(",");
    AppendJsonString(label, field.name);
    label += ':';
  }
  key_ = KeyPrefixOf(mapping.target);
  key_prefix_bytes_ = key_.size();
}

absl::Status RowEncoder::Encode(std::span<const Cell> cells) {
  value_.clear();
  for (size_t i = 0; i < labels_.size(); ++i) {
    const size_t number = mapping_.fields[i].column;
    const Column& column = mapping_.column(number);
    Cell computed;
    if (number >= cells.size()) {
      ABSL_ASSIGN_OR_RETURN(computed, CellOf(number, cells));
    }
    const Cell& cell = number < cells.size() ? cells[number] : computed;
    const Spelled spelled = Spell(column, cell);
    if (spelled.shape == Spelled::Shape::kInvalid) return Invalid(column, cell);
    if (spelled.shape == Spelled::Shape::kUndecodable) undecodable_ = &column;
    value_ += labels_[i];
    AppendToValue(spelled);
  }
  if (value_.empty()) value_ = ",";
  value_.front() = '{';
  value_ += '}';

  ABSL_RETURN_IF_ERROR(EncodeKey(cells));
  if (!mapping_.deadline_column) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const Cell cell, CellOf(*mapping_.deadline_column, cells));
  return TakeDeadline(mapping_.column(*mapping_.deadline_column), cell);
}

absl::Status RowEncoder::EncodeKey(std::span<const Cell> cells) {
  key_.resize(key_prefix_bytes_);
  for (const size_t i : mapping_.key) {
    ABSL_ASSIGN_OR_RETURN(const Cell cell, CellOf(i, cells));
    ABSL_RETURN_IF_ERROR(AppendToKey(mapping_.column(i), cell));
  }
  return absl::OkStatus();
}

absl::StatusOr<Cell> RowEncoder::CellOf(size_t column, std::span<const Cell> cells) {
  if (column < cells.size()) return cells[column];
  const auto value_of = [&](size_t i) -> Spelling {
    const Spelled spelled = Spell(mapping_.column(i), cells[i]);
    if (spelled.shape == Spelled::Shape::kInvalid) return Invalid(mapping_.column(i), cells[i]);
    if (spelled.shape == Spelled::Shape::kNull) return std::nullopt;
    return std::string(spelled.bytes);
  };
  const Mapping::Computed& computed = mapping_.computed[column - cells.size()];
  Spelling value = computed.expression.Evaluate(value_of);
  if (!value.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "column ", computed.column.name, " cannot be computed: ", value.status().message(),
        "; mend the row or the rule"));
  }
  computed_ = *std::move(value);
  if (!computed_) return Cell{Cell::Form::kNull};
  return Cell{computed.column.kind < Kind::kText ? Cell::Form::kNumber : Cell::Form::kString,
              *computed_};
}

RowEncoder::Spelled RowEncoder::Spell(const Column& column, const Cell& cell) {
  using enum Spelled::Shape;
  const auto as = [](Spelled::Shape shape, std::string_view text) {
    return Spelled{text.empty() ? kInvalid : shape, text};
  };
  if (cell.form == Cell::Form::kAbsent) return {};
  if (cell.form == Cell::Form::kNull) return {kNull, "null"};
  switch (column.kind) {
    case Kind::kInteger:
      return as(kNumber, SpellFixed(cell.bytes, /*may_have_point=*/false, scratch_));
    case Kind::kDecimal:
      return as(kPlain, SpellFixed(cell.bytes, /*may_have_point=*/true, scratch_));
    case Kind::kFloat:
      return as(kNumber, SpellFloat<float>(cell.bytes, scratch_));
    case Kind::kDouble:
      return as(kNumber, SpellFloat<double>(cell.bytes, scratch_));
    case Kind::kBit:
      return as(kNumber, SpellBits(cell, scratch_));
    case Kind::kText:
      return SpellText(column, cell);
    case Kind::kBinary:
      return {kBinary, cell.bytes};
    case Kind::kDateTime:
      return {ReadWhole(cell.bytes) ? kPlain : kInvalid, cell.bytes};
    case Kind::kTimestamp:
      return SpellTimestamp(cell.bytes);
  }
  return {};
}

RowEncoder::Spelled RowEncoder::SpellText(const Column& column, const Cell& cell) {
  using enum Spelled::Shape;
  const Charset* charset = cell.charset != nullptr ? cell.charset : column.charset;
  if (cell.form == Cell::Form::kNumber) return {kText, cell.bytes};
  if (charset == nullptr) return {kUndecodable, cell.bytes};
  if (charset->is_utf8()) return {IsUtf8(cell.bytes) ? kText : kUndecodable, cell.bytes};
  if (charset->keeps_ascii && std::ranges::all_of(cell.bytes, absl::ascii_isascii)) {
    return {kText, cell.bytes};
  }
  std::optional<Converter>& converter = converters_[charset];
  if (!converter) converter = Converter::From(charset->encoding);
  if (converter && ToUtf8(cell.bytes, *charset, *converter, scratch_)) return {kText, scratch_};
  return {kUndecodable, cell.bytes};
}

RowEncoder::Spelled RowEncoder::SpellTimestamp(std::string_view text) {
  const std::optional<CivilTime> civil = ReadWhole(text);
  if (!civil || !zones_.timestamps) return {};
  if (*zones_.timestamps == absl::UTCTimeZone() || civil->month == 0) {
    return {Spelled::Shape::kPlain, text};
  }
  const std::optional<Time> time = civil->In(*zones_.timestamps);
  if (!time) return {};
  scratch_ = absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::FromUnixMillis(ToUnixMillis(*time)),
                              absl::UTCTimeZone());
  scratch_ += civil->fraction;
  return {Spelled::Shape::kPlain, scratch_};
}

void RowEncoder::AppendToValue(Spelled spelled) {
  using enum Spelled::Shape;
  switch (spelled.shape) {
    case kPlain:
      value_ += '"';
      value_ += spelled.bytes;
      value_ += '"';
      break;
    case kText:
      AppendJsonString(value_, spelled.bytes);
      break;
    case kUndecodable:
      value_ += R"({"base64":)";
      AppendJsonBase64(value_, spelled.bytes);
      value_ += '}';
      break;
    case kBinary:
      AppendJsonBase64(value_, spelled.bytes);
      break;
    default:
      value_ += spelled.bytes;
  }
}

absl::Status RowEncoder::AppendToKey(const Column& column, const Cell& cell) {
  const Spelled spelled = Spell(column, cell);
  if (spelled.shape == Spelled::Shape::kInvalid) return Invalid(column, cell);
  if (spelled.shape == Spelled::Shape::kNull) {
    return absl::InvalidArgumentError(
        absl::StrCat("key column ", column.name, " is NULL; choose others with --key-columns '",
                     mapping_.source.name.ToString(), "=COLUMN,...'"));
  }
  key_ += ':';
  if (spelled.shape == Spelled::Shape::kBinary) {
    key_ += absl::BytesToHexString(spelled.bytes);
  } else {
    AppendKeyPart(key_, spelled.bytes);
  }
  return absl::OkStatus();
}

absl::Status RowEncoder::TakeDeadline(const Column& column, const Cell& cell) {
  deadline_.reset();
  const Spelled spelled = Spell(column, cell);
  if (spelled.shape == Spelled::Shape::kInvalid) return Invalid(column, cell);
  if (spelled.shape == Spelled::Shape::kNull || spelled.bytes == "0" ||
      spelled.bytes.starts_with("0000-00-00")) {
    return absl::OkStatus();
  }
  if (const std::optional<CivilTime> civil = ReadWhole(spelled.bytes)) {
    deadline_ = civil->In(column.kind == Kind::kTimestamp ? absl::UTCTimeZone() : zones_.datetimes);
  } else if (int64_t count = 0; absl::SimpleAtoi(spelled.bytes, &count) && IsUnixCount(count)) {
    deadline_ = FromUnixCount(count);
  }
  if (!deadline_) {
    return absl::InvalidArgumentError(
        absl::StrCat("column ", column.name, " has ", spelled.bytes,
                     ", which is neither a date nor a Unix time; mend the row, or give --expire "
                     "another column"));
  }
  *deadline_ += mapping_.deadline_delay;
  return absl::OkStatus();
}

absl::Status RowEncoder::Invalid(const Column& column, const Cell& cell) const {
  if (cell.form == Cell::Form::kAbsent) {
    return absl::InvalidArgumentError(
        absl::StrCat("the row has no value for column ", column.name,
                     column.generated ? ", which is generated; choose others with --key-columns "
                                        "or --expire"
                                      : "; dump the table with all its columns"));
  }
  if (column.kind == Kind::kTimestamp && !zones_.timestamps) {
    return absl::InvalidArgumentError(
        absl::StrCat("the dump does not say in which time zone it gives the TIMESTAMP column ",
                     column.name, "; name its server's with --time-zone, such as UTC"));
  }
  return absl::InvalidArgumentError(absl::StrCat("column ", column.name, " has '",
                                                 absl::Utf8SafeCHexEscape(cell.bytes.substr(0, 60)),
                                                 "', which is no ", column.type, "; mend the row"));
}

}  // namespace ebbkv::rows
