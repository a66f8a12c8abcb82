#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace ebbkv::query {

using Number = std::variant<int64_t, uint64_t, double>;  // Unsigned only above the signed range.
// Exact, whichever kinds they are.
std::partial_ordering Compare(Number a, Number b);

struct Container {};  // An array or an object.
using JsonValue = std::variant<std::nullptr_t, bool, Number, std::string, Container>;

// The JSON pointer for a path such as "user.tags.0", with or without "." or "$." in front. One that
// starts with '/' is a pointer already.
std::string PointerTo(std::string_view path);

// Picks values out of one JSON document after another. Not thread-safe.
class JsonReader {
 public:
  JsonReader();
  ~JsonReader();

  void Load(std::string_view text);
  // Ends the use of the document, and gives back the memory that a large one took.
  void Unload();
  // Empty if there is nothing there, or the text was not JSON.
  std::optional<JsonValue> At(std::string_view pointer) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace ebbkv::query
