#include "redis/resp_parser.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/numbers.h"

namespace ebbkv::redis {
namespace {

using Event = RespParser::Event;

constexpr size_t kMaxLineBytes = 64 * kKiB;
// Redis' own limit. A longer claim is taken for garbage, not for a value to skip.
constexpr int64_t kMaxPlausibleBulkBytes = 512 * kMiB;
constexpr int64_t kMaxUntrustedArguments = 10;
constexpr int64_t kMaxUntrustedBulkBytes = 16 * kKiB;
constexpr std::string_view kLineEnd = "\r\n";

// The number in a line such as "*3\r".
std::optional<int64_t> HeaderNumber(std::string_view line) {
  if (!line.ends_with('\r')) return std::nullopt;
  return ParseInteger(line.substr(1, line.size() - 2));
}

std::string InMiB(int64_t bytes) { return std::to_string(bytes / kMiB) + " MiB"; }

}  // namespace

Event RespParser::Parse(std::string_view& input, bool trusted) {
  while (!input.empty()) {
    std::optional<Event> event;
    switch (state_) {
      case State::kCommandStart:
      case State::kBulkHeader:
        event = ParseLine(input, trusted);
        break;
      case State::kBulkBytes:
        ParseBulkBytes(input);
        break;
      case State::kBulkEnd:
        event = ParseBulkEnd(input);
    }
    if (event) return *event;
  }
  return Event::kNeedMore;
}

std::optional<Event> RespParser::ParseLine(std::string_view& input, bool trusted) {
  const size_t newline = input.find('\n');
  const bool complete = newline != std::string_view::npos;
  std::string_view line = input.substr(0, newline);
  input.remove_prefix(line.size() + (complete ? 1 : 0));

  const std::string_view start = partial_line_.empty() ? line : partial_line_;
  const bool is_array = start.starts_with('*');
  if (partial_line_.size() + line.size() > kMaxLineBytes) {
    if (state_ == State::kBulkHeader) return Malformed("too big bulk count string");
    return Malformed(is_array ? "too big mbulk count string" : "too big inline request");
  }
  std::string joined;
  if (!complete || !partial_line_.empty()) {
    partial_line_ += line;
    if (!complete) return std::nullopt;
    line = joined = std::exchange(partial_line_, {});
  }
  if (state_ == State::kBulkHeader) return OnBulkHeader(line, trusted);
  return is_array ? OnArrayHeader(line, trusted) : OnInlineCommand(line);
}

std::optional<Event> RespParser::OnInlineCommand(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  auto args = SplitInlineCommand(line);
  if (!args) return Malformed("unbalanced quotes in request");
  if (args->empty()) return std::nullopt;
  args_ = *std::move(args);
  return Event::kCommand;
}

std::optional<Event> RespParser::OnArrayHeader(std::string_view line, bool trusted) {
  const auto count = HeaderNumber(line);
  if (!count || *count > std::numeric_limits<int32_t>::max()) {
    return Malformed("invalid multibulk length");
  }
  if (!trusted && *count > kMaxUntrustedArguments) {
    return Malformed("unauthenticated multibulk length");
  }
  if (*count <= 0) return std::nullopt;

  // One huge command must not leave its memory with the connection.
  if (args_.capacity() > 1024) args_ = Args();
  args_.clear();
  args_left_ = *count;
  request_bytes_ = 0;
  skipping_ = false;
  state_ = State::kBulkHeader;
  if (*count <= kMaxRequestArguments) return std::nullopt;
  return TooLarge("the request is over the limit of " + std::to_string(kMaxRequestArguments) +
                  " arguments; split it up");
}

std::optional<Event> RespParser::OnBulkHeader(std::string_view line, bool trusted) {
  if (!line.starts_with('$')) {
    return Malformed(std::string("expected '$', got '") + (line.empty() ? ' ' : line[0]) + "'");
  }
  const auto size = HeaderNumber(line);
  if (!size || *size < 0 || *size > kMaxPlausibleBulkBytes) return Malformed("invalid bulk length");
  if (!trusted && *size > kMaxUntrustedBulkBytes) return Malformed("unauthenticated bulk length");

  bytes_left_ = static_cast<size_t>(*size);
  state_ = State::kBulkBytes;
  if (skipping_) return std::nullopt;
  if (*size > kMaxValueBytes) {
    return TooLarge("a value of " + std::to_string(*size) + " bytes is over the limit of " +
                    InMiB(kMaxValueBytes) + "; use a shorter value");
  }
  request_bytes_ += *size;
  if (request_bytes_ > kMaxRequestBytes) {
    return TooLarge("the request is over the limit of " + InMiB(kMaxRequestBytes) +
                    "; split it up");
  }
  args_.emplace_back();
  return std::nullopt;
}

void RespParser::ParseBulkBytes(std::string_view& input) {
  const std::string_view bytes = input.substr(0, bytes_left_);
  if (!skipping_) args_.back() += bytes;
  input.remove_prefix(bytes.size());
  bytes_left_ -= bytes.size();
  if (bytes_left_ == 0) {
    state_ = State::kBulkEnd;
    bytes_left_ = kLineEnd.size();
  }
}

std::optional<Event> RespParser::ParseBulkEnd(std::string_view& input) {
  for (; bytes_left_ > 0 && !input.empty(); --bytes_left_, input.remove_prefix(1)) {
    if (input[0] != kLineEnd[kLineEnd.size() - bytes_left_]) {
      return Malformed("invalid CRLF in request");
    }
  }
  if (bytes_left_ > 0) return std::nullopt;
  state_ = --args_left_ > 0 ? State::kBulkHeader : State::kCommandStart;
  if (args_left_ > 0 || skipping_) return std::nullopt;
  return Event::kCommand;
}

Event RespParser::Malformed(std::string_view reason) {
  error_ = "Protocol error: ";
  error_ += reason;
  return Event::kMalformed;
}

Event RespParser::TooLarge(std::string reason) {
  error_ = std::move(reason);
  args_ = Args();
  skipping_ = true;
  return Event::kTooLarge;
}

}  // namespace ebbkv::redis
