#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ebbkv/options.h"

namespace ebbkv::redis {

// The most that one command, or all the commands of a MULTI, may hold.
inline constexpr int64_t kMaxRequestBytes = 64 * kMiB;
inline constexpr int64_t kMaxRequestArguments = int64_t{1} << 20;

// A command's name, and then its arguments.
using Args = std::vector<std::string>;

// Turns a client's bytes, cut anywhere, into commands: arrays of bulk strings, or inline text.
// It allocates for the bytes that it has received, never for a length that they claim.
class RespParser {
 public:
  enum class Event : uint8_t {
    kNeedMore,  // All input has been consumed.
    kCommand,   // See args().
    kTooLarge,  // See error(). The rest of that command will be skipped.
    kMalformed  // See error(). Nothing after it can be understood.
  };

  // Consumes `input` up to the next event. A client that is not `trusted` gets far lower limits.
  Event Parse(std::string_view& input, bool trusted);

  // Never empty after kCommand. The caller may move from the strings.
  Args& args() { return args_; }
  const std::string& error() const { return error_; }

 private:
  enum class State : uint8_t { kCommandStart, kBulkHeader, kBulkBytes, kBulkEnd };

  // Each returns an event, or nothing to go on parsing.
  std::optional<Event> ParseLine(std::string_view& input, bool trusted);
  std::optional<Event> OnInlineCommand(std::string_view line);
  std::optional<Event> OnArrayHeader(std::string_view line, bool trusted);
  std::optional<Event> OnBulkHeader(std::string_view line, bool trusted);
  std::optional<Event> ParseBulkEnd(std::string_view& input);

  void ParseBulkBytes(std::string_view& input);
  Event Malformed(std::string_view reason);
  Event TooLarge(std::string reason);

  State state_ = State::kCommandStart;
  std::string partial_line_;
  Args args_;
  int64_t args_left_ = 0;
  size_t bytes_left_ = 0;  // Of the bulk string, or of the line end after it.
  int64_t request_bytes_ = 0;
  bool skipping_ = false;
  std::string error_;
};

// Splits an inline command at spaces, honouring quotes and escapes. Empty if a quote is unbalanced.
std::optional<Args> SplitInlineCommand(std::string_view line);

}  // namespace ebbkv::redis
