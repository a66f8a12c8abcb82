#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace ebbkv {

// scheme://user:password@hosts/path?name=value&name=value, where `hosts` may be a list.
struct Url {
  // No error shows the password.
  static absl::StatusOr<Url> Parse(std::string_view text);

  // Removes the setting, so that those which no one has asked for are left.
  std::optional<std::string> Take(const std::string& name);
  // InvalidArgument if any is left. `known` lists the others.
  absl::Status CheckAllTaken(std::string_view known) const;
  // Without its password and its settings, which may be secrets too.
  std::string ToPublicString() const;

  std::string scheme;  // In lower case.
  std::string user;
  std::string password;
  std::string hosts;
  std::string path;  // With its first slash.
  std::map<std::string, std::string> settings;
};

// Turns each %XX into its byte. False if a % lacks its two digits.
bool DecodePercents(std::string_view text, std::string& out);

}  // namespace ebbkv
