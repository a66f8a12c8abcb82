#include "query/json.h"

#include <simdjson.h>

#include <limits>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace ebbkv::query {

using simdjson::dom::element;
using simdjson::dom::element_type;

std::partial_ordering Compare(Number a, Number b) {
  static_assert(std::numeric_limits<long double>::digits >= 64);
  return std::visit([](long double x, long double y) { return x <=> y; }, a, b);
}

std::string PointerTo(std::string_view path) {
  if (path.starts_with('/')) return std::string(path);
  if (!absl::ConsumePrefix(&path, "$.")) absl::ConsumePrefix(&path, ".");
  return "/" + absl::StrReplaceAll(path, {{"~", "~0"}, {"/", "~1"}, {".", "/"}});
}

struct JsonReader::Impl {
  // Otherwise one integer over 64 bits would spoil its whole document.
  Impl() { parser.number_as_string(true); }

  simdjson::dom::parser parser;
  simdjson::simdjson_result<element> root;
};

JsonReader::JsonReader() : impl_(std::make_unique<Impl>()) {}

JsonReader::~JsonReader() = default;

void JsonReader::Load(std::string_view text) {
  impl_->root = impl_->parser.parse(text.data(), text.size());
}

void JsonReader::Unload() {
  // The parser takes about 14 times that.
  constexpr size_t kMaxKeptDocumentBytes = 16 << 10;
  if (impl_->parser.capacity() > kMaxKeptDocumentBytes) impl_ = std::make_unique<Impl>();
}

std::optional<JsonValue> JsonReader::At(std::string_view pointer) const {
  element value;
  if (impl_->root.at_pointer(pointer).get(value) != simdjson::SUCCESS) return std::nullopt;
  switch (value.type()) {
    case element_type::NULL_VALUE:
      return nullptr;
    case element_type::BOOL:
      return value.get_bool().value();
    case element_type::INT64:
      return Number(value.get_int64().value());
    case element_type::UINT64:
      return Number(value.get_uint64().value());
    case element_type::DOUBLE:
      return Number(value.get_double().value());
    case element_type::BIGINT: {
      double rounded = 0;
      if (!absl::SimpleAtod(value.get_bigint().value(), &rounded)) return std::nullopt;
      return Number(rounded);
    }
    case element_type::STRING:
      return std::string(value.get_string().value());
    default:
      return Container();
  }
}

}  // namespace ebbkv::query
