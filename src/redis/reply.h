#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ebbkv::redis {

enum class Protocol : uint8_t { kResp2 = 2, kResp3 = 3 };

// Appends replies to a buffer. An array, set or map is its header followed by its elements.
class Reply {
 public:
  Reply(std::string& out, Protocol protocol) : out_(out), protocol_(protocol) {}

  // The same buffer, in another protocol.
  Reply As(Protocol protocol) const { return {out_, protocol}; }

  void Ok() { out_ += "+OK\r\n"; }
  void Simple(std::string_view text) { Line('+', text); }
  // `text` begins with its code, such as ERR. Line breaks in it become spaces.
  void Error(std::string_view text) { Line('-', text); }
  void Integer(int64_t number) { Header(':', number); }
  void Bulk(std::string_view bytes);
  // Text that redis-cli should print as it is.
  void Verbatim(std::string_view text);
  void Null() { out_ += resp3() ? "_\r\n" : "$-1\r\n"; }
  void NullArray() { out_ += resp3() ? "_\r\n" : "*-1\r\n"; }
  void Array(size_t size) { Header('*', static_cast<int64_t>(size)); }
  void Set(size_t size) { Header(resp3() ? '~' : '*', static_cast<int64_t>(size)); }
  void Map(size_t pairs) {
    Header(resp3() ? '%' : '*', static_cast<int64_t>(resp3() ? pairs : 2 * pairs));
  }

 private:
  bool resp3() const { return protocol_ == Protocol::kResp3; }
  void Header(char type, int64_t number);
  void Line(char type, std::string_view text);

  std::string& out_;
  Protocol protocol_;
};

}  // namespace ebbkv::redis
