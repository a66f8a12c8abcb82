#include "query/function.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace ebbkv::query {
namespace {

// By Function.
constexpr auto kNames =
    std::to_array<std::string_view>({"count", "bytes", "expiry", "filter", "sum", "min", "max"});

constexpr std::array<uint64_t, 3> kVersion = {1, 0, 0};

std::string Quoted(std::string_view text) {
  return absl::StrCat("'", absl::CHexEscape(text.substr(0, 100)), "'");
}

// For one comparison, such as ">=1.0" or "1.*". False if it is malformed.
bool Meets(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  std::string_view sign = text.substr(0, text.find_first_not_of("<>=^~"));
  std::vector<uint64_t> wanted;
  for (const std::string_view part : absl::StrSplit(text.substr(sign.size()), '.')) {
    if (part == "*" || absl::EqualsIgnoreCase(part, "x")) {
      if (sign.empty()) sign = "=";
      break;
    }
    if (wanted.size() == kVersion.size() || !absl::SimpleAtoi(part, &wanted.emplace_back())) {
      return false;
    }
  }
  // Only the parts that it names are compared.
  const std::vector ours(kVersion.begin(), kVersion.begin() + std::ssize(wanted));
  const auto agrees_and_is_no_older = [&](size_t parts) {
    const auto end = wanted.begin() + static_cast<ptrdiff_t>(std::min(parts, wanted.size()));
    return std::equal(wanted.begin(), end, ours.begin()) && ours >= wanted;
  };
  if (sign.empty() || sign == "^") return agrees_and_is_no_older(1);
  if (sign == "~") return agrees_and_is_no_older(2);
  if (ours == wanted) return sign == "=" || sign == "<=" || sign == ">=";
  return ours < wanted ? sign == "<" || sign == "<=" : sign == ">" || sign == ">=";
}

}  // namespace

std::string_view NameOf(Function function) { return kNames.at(std::to_underlying(function)); }

absl::StatusOr<Function> FunctionNamed(std::string_view name) {
  for (size_t i = 0; i < kNames.size(); ++i) {
    if (absl::EqualsIgnoreCase(name, kNames[i])) return static_cast<Function>(i);
  }
  return absl::NotFoundError(absl::StrCat("there is no function ", Quoted(name), "; use one of ",
                                          absl::StrJoin(kNames, ", ")));
}

absl::Status CheckVersion(std::string_view requirement) {
  const std::vector<std::string_view> parts = absl::StrSplit(requirement, ',', absl::SkipEmpty());
  if (std::ranges::all_of(parts, Meets)) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "the functions have version ", absl::StrJoin(kVersion, "."), ", which does not meet ",
      Quoted(requirement), "; ask for '", kVersionRequirement, "'"));
}

}  // namespace ebbkv::query
