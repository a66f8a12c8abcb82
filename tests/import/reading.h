#pragma once

#include <map>
#include <string>
#include <string_view>

#include "import/options.h"
#include "support/basics.h"

namespace ebbkv::import {

// By key: the value and, if it has one, " until " and its deadline.
using Parsed = std::map<std::string, std::string>;

// What an import that began at kStart would load from a file with this text.
absl::StatusOr<Parsed> ParseText(std::string_view text, const Options& options = {});
// The same, which has to succeed with the same rows wherever the file is cut into pieces.
Parsed ParseInAllPieces(std::string_view text, Options options = {});
// The message of the refusal, which has to be the same wherever the file is cut into pieces.
std::string RefusalOf(std::string_view text, Options options = {});

}  // namespace ebbkv::import
