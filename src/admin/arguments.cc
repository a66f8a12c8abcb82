#include "admin/arguments.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace ebbkv::admin {
namespace {

absl::Status Invalid(const auto&... words) {
  return absl::InvalidArgumentError(absl::StrCat(words...));
}

absl::Status ReadBody(const std::string& body, std::map<std::string, std::string>& values) {
  // Not the ordered kind, which takes quadratic time over many names.
  const auto object = nlohmann::json::parse(body, nullptr, /*allow_exceptions=*/false);
  if (!object.is_object()) {
    return Invalid("the body is not a JSON object; see /api/v1/openapi.yaml");
  }
  for (const auto& [name, value] : object.items()) {
    if (value.is_string()) {
      values[name] = value.get<std::string>();
    } else if (value.is_number()) {
      values[name] = value.dump();
    } else if (!value.is_null()) {
      return Invalid("the body has a ", value.type_name(), " in it; give only strings and numbers");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Arguments> Arguments::Of(const HttpRequest& request,
                                        std::initializer_list<std::string_view> names) {
  Arguments arguments;
  if (request.method == "GET") {
    arguments.values_ = request.query;
  } else if (!request.query.empty()) {
    return Invalid("a POST takes no query; give its arguments as a JSON object");
  } else if (!request.body.empty()) {
    if (absl::Status read = ReadBody(request.body, arguments.values_); !read.ok()) return read;
  }
  for (const auto& [name, value] : arguments.values_) {
    if (std::ranges::contains(names, name)) continue;
    return Invalid("'", absl::CHexEscape(name.substr(0, 64)), "' is not an argument; give ",
                   names.size() == 0 ? "none" : absl::StrJoin(names, ", "));
  }
  return arguments;
}

std::string Arguments::Text(const std::string& name, std::string_view fallback) const {
  const auto found = values_.find(name);
  return found != values_.end() ? found->second : std::string(fallback);
}

absl::StatusOr<std::optional<std::string>> Arguments::Bytes(const std::string& name) const {
  if (!values_.contains(name)) return std::nullopt;
  std::string bytes;
  if (absl::Base64Unescape(values_.at(name), &bytes)) return bytes;
  return Invalid(name, " is not base64; encode it, as keys need not be text");
}

absl::StatusOr<int64_t> Arguments::Number(const std::string& name, int64_t least, int64_t most,
                                          std::optional<int64_t> fallback) const {
  if (fallback && !values_.contains(name)) return *fallback;
  int64_t number = 0;
  if (absl::SimpleAtoi(Text(name), &number) && least <= number && number <= most) return number;
  return Invalid(name, " has to be a whole number from ", least, " to ", most);
}

}  // namespace ebbkv::admin
