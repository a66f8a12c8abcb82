#include "rows/json_string.h"

#include <simdjson.h>
#include <utf8_validity.h>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace ebbkv::rows {

void AppendJsonString(std::string& out, std::string_view text) {
  thread_local simdjson::builder::string_builder builder;
  builder.clear();
  builder.escape_and_append_with_quotes(text);
  out += builder.view().value();
}

void AppendJsonBase64(std::string& out, std::string_view bytes) {
  absl::StrAppend(&out, "\"", absl::Base64Escape(bytes), "\"");
}

bool IsUtf8(std::string_view bytes) { return utf8_range::IsStructurallyValid(bytes); }

}  // namespace ebbkv::rows
