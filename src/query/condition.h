#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "query/json.h"

namespace ebbkv::query {

// A test of one field of a JSON value. A missing field fails every test, and one of another type
// than the literal passes only `!=`.
class Condition {
 public:
  // Takes `PATH` alone, which has only to exist, or `PATH OPERATOR LITERAL`. A literal that is not
  // JSON is text.
  static absl::StatusOr<Condition> Parse(std::string_view text);

  bool HoldsFor(const JsonReader& document) const;

 private:
  std::string pointer_;
  bool (*accepts_)(std::partial_ordering) = nullptr;
  JsonValue literal_;
};

}  // namespace ebbkv::query
