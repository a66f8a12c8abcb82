#pragma once

#include <ebbkv_event.pb.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

// Events as bytes. docs/feed.md has both forms.
namespace ebbkv::feed {

using v1::Event;
using EventVisitor = absl::FunctionRef<absl::Status(const Event&)>;

enum class Format : uint8_t { kJson, kProtobuf };

// Whether it is about one key.
inline bool HasKey(const Event& event) {
  return event.type() == Event::PUT || event.type() == Event::DELETE ||
         event.type() == Event::EXPIRE;
}

// As a message of its own.
void AppendEvent(std::string& out, const Event& event, Format format);
// As one of a stream: a line, or after its length.
void AppendFramedEvent(std::string& out, const Event& event, Format format);

struct Extent {
  size_t bytes = 0;
  int64_t events = 0;
};
// Of a stream without its last event, if that was cut short.
Extent MeasureWholeEvents(std::string_view stream, Format format);
// Visits the whole events of a stream, until `visit` fails. DataLoss names the offset of damage.
absl::Status ReadEvents(std::string_view stream, Format format, EventVisitor visit);

}  // namespace ebbkv::feed
