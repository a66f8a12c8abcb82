#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "redis/resp_parser.h"

// Any bytes must parse without a crash, to the same events however they are cut, and a command
// that is written out again must parse to itself.
namespace ebbkv::redis {
namespace {

using Event = RespParser::Event;
using Events = std::vector<std::pair<Event, Args>>;

void Require(bool holds) {
  if (!holds) std::abort();
}

Events Parse(std::string_view bytes, size_t piece, bool trusted) {
  Events events;
  RespParser parser;
  while (!bytes.empty()) {
    std::string_view input = bytes.substr(0, piece);
    const size_t offered = input.size();
    const Event event = parser.Parse(input, trusted);
    bytes.remove_prefix(offered - input.size());
    Require(event != Event::kNeedMore || input.empty());
    if (event == Event::kNeedMore) continue;
    events.emplace_back(event, event == Event::kCommand ? parser.args() : Args{parser.error()});
    if (event == Event::kMalformed) break;
  }
  return events;
}

std::string Encode(const Args& args) {
  std::string bytes = "*" + std::to_string(args.size()) + "\r\n";
  for (const std::string& arg : args) {
    bytes += "$" + std::to_string(arg.size()) + "\r\n" + arg + "\r\n";
  }
  return bytes;
}

void Check(uint8_t setting, std::string_view bytes) {
  const bool trusted = setting % 2 == 0;
  const Events events = Parse(bytes, SIZE_MAX, trusted);
  Require(Parse(bytes, 1 + setting / 2, trusted) == events);
  for (const auto& [event, args] : events) {
    if (event != Event::kCommand) continue;
    Require(!args.empty() && Parse(Encode(args), SIZE_MAX, true) == Events{{event, args}});
  }
}

}  // namespace
}  // namespace ebbkv::redis

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size > 0) ebbkv::redis::Check(data[0], {reinterpret_cast<const char*>(data) + 1, size - 1});
  return 0;
}
