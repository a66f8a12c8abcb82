#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "admin/http_message.h"

namespace ebbkv::admin {

// What a request gives: in its query if it is a GET, and otherwise in a JSON object. Each error is
// InvalidArgument.
class Arguments {
 public:
  // Refuses any but those `names`, as a misspelt one would silently change what is done.
  static absl::StatusOr<Arguments> Of(const HttpRequest& request,
                                      std::initializer_list<std::string_view> names);

  std::string Text(const std::string& name, std::string_view fallback = "") const;
  // From base64. Empty if it is not given.
  absl::StatusOr<std::optional<std::string>> Bytes(const std::string& name) const;
  // Without a `fallback` it has to be given.
  absl::StatusOr<int64_t> Number(const std::string& name, int64_t least, int64_t most,
                                 std::optional<int64_t> fallback = {}) const;

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace ebbkv::admin
