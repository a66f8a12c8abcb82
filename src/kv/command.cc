#include "kv/command.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/units.h"

namespace ebbkv::kv {
namespace {

absl::Status CheckSize(std::string_view what, std::string_view bytes, int64_t limit) {
  if (std::ssize(bytes) <= limit) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("a ", what, " of ", bytes.size(),
                                                 " bytes is over the limit of ", FormatBytes(limit),
                                                 "; use a shorter ", what));
}

absl::Status CheckKey(const Key& key) {
  return CheckSize("key", Keyspace::ClientKey(key.stored), kMaxKeyBytes);
}
absl::Status CheckValue(std::string_view value) {
  return CheckSize("value", value, kMaxValueBytes);
}

template <typename AnyCommand>
absl::Status Check(const AnyCommand& command) {
  if constexpr (requires { command.key; }) ABSL_RETURN_IF_ERROR(CheckKey(command.key));
  if constexpr (requires { command.value; }) ABSL_RETURN_IF_ERROR(CheckValue(command.value));
  return absl::OkStatus();
}

absl::Status Check(const PutAll& command) {
  for (const auto& [key, value] : command.pairs) {
    ABSL_RETURN_IF_ERROR(CheckKey(key));
    ABSL_RETURN_IF_ERROR(CheckValue(value));
  }
  return absl::OkStatus();
}

absl::Status Check(const Copy& command) {
  ABSL_RETURN_IF_ERROR(CheckKey(command.from));
  return CheckKey(command.to);
}

absl::Status Check(const Scan& command) {
  return command.pattern ? CheckSize("pattern", *command.pattern, 2 * kMaxKeyBytes)
                         : absl::OkStatus();
}

}  // namespace

absl::Status CheckLimits(const Command& command) {
  return std::visit([](const auto& any) { return Check(any); }, command);
}

}  // namespace ebbkv::kv
