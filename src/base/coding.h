#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

// Fixed-width big-endian integers, which all of our stored formats are made of.
namespace ebbkv {

static_assert(std::endian::native == std::endian::little);

template <std::integral T>
void AppendBigEndian(std::string& out, T value) {
  value = std::byteswap(value);
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// The size in four bytes, and then the bytes.
inline void AppendSized(std::string& out, std::string_view bytes) {
  AppendBigEndian(out, static_cast<uint32_t>(bytes.size()));
  out += bytes;
}

// Reads integers in order. Past the end it gives zeros and ok() turns false.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  template <std::integral T>
  T Read() {
    T value = 0;
    if (rest_.size() < sizeof value) {
      ok_ = false;
      return 0;
    }
    rest_.copy(reinterpret_cast<char*>(&value), sizeof value);
    rest_.remove_prefix(sizeof value);
    return std::byteswap(value);
  }

  std::string_view ReadBytes(size_t size) {
    ok_ = ok_ && size <= rest_.size();
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

  std::string_view ReadSized() { return ReadBytes(Read<uint32_t>()); }

  bool ok() const { return ok_; }
  bool at_end() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace ebbkv
