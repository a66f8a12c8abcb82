// `safe-point show`, `hold` and `release`.

#include <nlohmann/json.hpp>

#include "absl/status/status_macros.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "base/time.h"
#include "cli/output.h"
#include "cli/session.h"
#include "cli/tools.h"
#include "client/admin.h"

namespace ebbkv::cli {
namespace {

std::string UtcText(int64_t unix_millis) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S UTC", absl::FromUnixMillis(unix_millis),
                          absl::UTCTimeZone());
}

std::string StampText(uint64_t bits) {
  return absl::StrFormat("%d (%s)", bits, UtcText(ToUnixMillis(Stamp(bits).time())));
}

absl::Status PrintSafePoint(const absl::StatusOr<v1::SafePoint>& state, const ToolFlags& flags) {
  ABSL_RETURN_IF_ERROR(state.status());
  // Timestamps are text, since JavaScript would round them.
  Json json = {{"safe_point", std::to_string(state->timestamp())}, {"holds", Json::array()}};
  std::string text = state->timestamp() == 0
                         ? "No version has been collected"
                         : "Snapshots can be read from " + StampText(state->timestamp());
  for (const v1::SafePoint::Hold& hold : state->holds()) {
    Json& listed = json["holds"].emplace_back();
    SetBytes(listed, "name", hold.name(), {});
    listed["at"] = std::to_string(hold.at());
    listed["until_ms"] = hold.until_ms();
    absl::StrAppendFormat(&text, "\n%s holds it at %s until %s", Printable(hold.name(), {}),
                          hold.at() == 0 ? "0" : StampText(hold.at()), UtcText(hold.until_ms()));
  }
  return flags.json ? PrintJson(json) : PrintLine(text);
}

}  // namespace

absl::Status ShowSafePoint(const ToolFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const auto connection, Connect(flags));
  return PrintSafePoint(client::GetSafePoint(*connection), flags);
}

absl::Status HoldSafePoint(const HoldFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const auto connection, Connect(flags));
  return PrintSafePoint(client::HoldSafePoint(*connection, flags.name, flags.at, flags.duration),
                        flags);
}

absl::Status ReleaseSafePoint(const HoldFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const auto connection, Connect(flags));
  return PrintSafePoint(client::ReleaseSafePoint(*connection, flags.name), flags);
}

}  // namespace ebbkv::cli
