#include "feed/row_values.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "rows/json_string.h"

namespace ebbkv::feed {

// As strings, YEAR 0 would become 2000, and BIT 1 would become 49.
bool RowValues::AddText(const rows::Column& column, std::string_view text) {
  if (column.kind != rows::Kind::kInteger && column.kind != rows::Kind::kBit) {
    parameters_.emplace_back(std::string_view(kept_.emplace_back(text)));
  } else if (int64_t number = 0; absl::SimpleAtoi(text, &number)) {
    parameters_.emplace_back(number);
  } else if (uint64_t large = 0; absl::SimpleAtoi(text, &large)) {
    parameters_.emplace_back(large);
  } else {
    return false;
  }
  return true;
}

bool RowValues::AddBase64(std::string_view text) {
  if (!absl::Base64Unescape(text, &kept_.emplace_back())) return false;
  parameters_.emplace_back(mysql::Bytes{kept_.back()});
  return true;
}

bool RowValues::AddKeyPart(const rows::Column& column, std::string_view part) {
  names_.push_back(mysql::Quoted(column.name));
  if (column.kind == rows::Kind::kBinary) {
    if (!absl::HexStringToBytes(part, &kept_.emplace_back())) return false;
  } else if (rows::IsUtf8(part)) {
    return AddText(column, part);
  } else {
    kept_.emplace_back(part);
  }
  parameters_.emplace_back(mysql::Bytes{kept_.back()});
  return true;
}

bool RowValues::AddJson(const rows::Column& column, simdjson::ondemand::value value) {
  using simdjson::ondemand::json_type;
  names_.push_back(mysql::Quoted(column.name));
  switch (value.type().value()) {
    case json_type::null:
      parameters_.emplace_back();
      return true;
    case json_type::boolean:
      return AddText(column, value.get_bool().value() ? "1" : "0");
    case json_type::number:
      return AddText(column, absl::StripAsciiWhitespace(value.raw_json_token()));
    case json_type::string:
      return column.kind == rows::Kind::kBinary ? AddBase64(value.get_string().value())
                                                : AddText(column, value.get_string().value());
    case json_type::object:
      return AddBase64(value["base64"].get_string().value());
    default:
      return false;
  }
}

bool RowValues::DropLastIfRepeated() {
  const size_t first = std::ranges::find(names_, names_.back()) - names_.begin();
  if (first + 1 == names_.size()) return true;
  const bool agrees = parameters_[first] == parameters_.back();
  names_.pop_back();
  parameters_.pop_back();
  return agrees;
}

}  // namespace ebbkv::feed
