#include "kv/change.h"

#include <utility>

#include "absl/status/status_macros.h"
#include "base/coding.h"

namespace ebbkv::kv {
namespace {

constexpr uint8_t kKindBits = 0x0f;
constexpr uint8_t kWithDeadline = 0x10;
constexpr uint8_t kWithRequest = 0x20;

}  // namespace

void Change::AppendTo(std::string& record) const {
  record += static_cast<char>(std::to_underlying(kind) | (deadline ? kWithDeadline : 0) |
                              (request != 0 ? kWithRequest : 0));
  AppendSized(record, key);
  AppendSized(record, value);
  if (deadline) AppendBigEndian(record, ToUnixMillis(*deadline));
  if (request != 0) AppendBigEndian(record, request);
}

absl::Status ForEachChange(std::string_view record,
                           absl::FunctionRef<absl::Status(const Change&)> visit) {
  for (ByteReader reader(record); !reader.at_end();) {
    const auto flags = reader.Read<uint8_t>();
    Change change{static_cast<Change::Kind>(flags & kKindBits), reader.ReadSized(),
                  reader.ReadSized()};
    if ((flags & kWithDeadline) != 0) change.deadline = FromUnixMillis(reader.Read<int64_t>());
    if ((flags & kWithRequest) != 0) change.request = reader.Read<uint32_t>();
    if (!reader.ok() || change.kind > Change::Kind::kTable || change.key.empty()) {
      return absl::DataLossError(
          "a record of changes is damaged, or from a newer version; use the nodes' version of "
          "ebbkv");
    }
    ABSL_RETURN_IF_ERROR(visit(change));
  }
  return absl::OkStatus();
}

}  // namespace ebbkv::kv
