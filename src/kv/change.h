#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/time.h"

namespace ebbkv::kv {

// Something that has happened to clients' keys. A record of history is a run of these. Borrows its
// bytes.
struct Change {
  // These are stored.
  enum class Kind : uint8_t {
    kPut,
    kDelete,
    kExpire,       // With the last value.
    kDeleteRange,  // `value` is the end.
    kTable,        // `value` is an imported table, and `key` its first.
  };

  void AppendTo(std::string& record) const;

  Kind kind = Kind::kPut;
  std::string_view key;  // As it is stored.
  std::string_view value;
  Deadline deadline;
  uint32_t request = 0;  // Unless 0, it shares this with the others of its entry's same request.
};

// Visits the changes in order, until `visit` fails. DataLoss for damage.
absl::Status ForEachChange(std::string_view record,
                           absl::FunctionRef<absl::Status(const Change&)> visit);

}  // namespace ebbkv::kv
