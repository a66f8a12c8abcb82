#include "redis/reply.h"

#include <array>
#include <charconv>

namespace ebbkv::redis {

void Reply::Header(char type, int64_t number) {
  std::array<char, 24> line{type};
  char* end = std::to_chars(&line[1], &line[line.size() - 2], number).ptr;
  *end++ = '\r';
  *end++ = '\n';
  out_.append(line.data(), end - line.data());
}

void Reply::Line(char type, std::string_view text) {
  out_ += type;
  for (const char letter : text) out_ += letter == '\r' || letter == '\n' ? ' ' : letter;
  out_ += "\r\n";
}

void Reply::Bulk(std::string_view bytes) {
  Header('$', std::ssize(bytes));
  out_.append(bytes).append("\r\n");
}

void Reply::Verbatim(std::string_view text) {
  const std::string_view format = resp3() ? "txt:" : "";
  Header(resp3() ? '=' : '$', std::ssize(format) + std::ssize(text));
  out_.append(format).append(text).append("\r\n");
}

}  // namespace ebbkv::redis
