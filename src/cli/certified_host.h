#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "admin/guard.h"

namespace ebbkv::cli {

// The host as a certificate names it, from an address with or without a port.
inline std::string CertifiedHost(std::string_view typed) {
  typed = absl::StripAsciiWhitespace(typed);
  if (!typed.starts_with('[') && std::ranges::count(typed, ':') > 1) {
    return absl::AsciiStrToLower(typed);
  }
  const std::string host = admin::HostName(typed);
  return std::string(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
}

}  // namespace ebbkv::cli
