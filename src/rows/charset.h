#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace ebbkv::rows {

// One of MySQL's character sets.
struct Charset {
  // Null for `binary`, and for one that we cannot convert. It takes a collation's name too.
  static const Charset* Named(std::string_view name);
  static const Charset& Utf8();

  bool is_utf8() const { return encoding == "UTF-8"; }

  std::string_view name;
  std::string_view encoding;  // As iconv names it.
  // Whether a byte below 128 is always that ASCII character. If not, SQL's quotes and backslashes
  // cannot be found without decoding.
  bool keeps_ascii = true;
};

// Turns text into UTF-8. Not thread-safe.
class Converter {
 public:
  // Empty if iconv knows no such encoding.
  static std::optional<Converter> From(std::string_view encoding);

  // Takes from `in` and fills `out`, until either ends or has only part of a character left. False
  // if it has stopped at bytes that are no character.
  bool Step(std::string_view& in, std::span<char>& out);

 private:
  struct Closer {
    void operator()(void* handle) const;
  };
  explicit Converter(void* handle) : handle_(handle) {}

  std::unique_ptr<void, Closer> handle_;
};

// Sets `out` to the UTF-8 of `bytes`. False if they are no text. `converter` is from `charset`.
bool ToUtf8(std::string_view bytes, const Charset& charset, Converter& converter, std::string& out);

}  // namespace ebbkv::rows
