#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "doctor/survey.h"

namespace ebbkv::doctor {

enum class Level : uint8_t {
  kOk,
  kWarning,  // The node would serve, but slowly or at a risk.
  kFailure,  // It would not start, or not stay up.
};

struct Finding {
  // For a status whose message is a cause, "; " and a remedy.
  static Finding Of(std::string check, Level level, const absl::Status& fault);

  std::string check;
  Level level = Level::kOk;
  std::string message;
  std::string remedy;  // Empty only if all is well.
};

// At least one for each check. A pure function.
std::vector<Finding> Judge(const Needs& needs, const Survey& survey);

}  // namespace ebbkv::doctor
