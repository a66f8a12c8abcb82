#pragma once

#include <algorithm>
#include <string_view>
#include <variant>

#include "kv/command.h"

namespace ebbkv::kv {

// Whether `holds` is true for each stored key, given as a std::string_view, and each KeyRange that
// the command touches.
bool AllTouched(const Command& command, const auto& holds) {
  const auto for_key = [&](const Key& key) { return holds(std::string_view(key.stored)); };
  const auto for_all = [&]<typename Kind>(const Kind& any) -> bool {
    if constexpr (requires { any.range; }) {
      return holds(any.range);
    } else if constexpr (std::same_as<Kind, PutAll>) {
      return std::ranges::all_of(any.pairs, [&](const auto& pair) { return for_key(pair.first); });
    } else if constexpr (std::same_as<Kind, Versioned>) {
      const KeyRange* range = mvcc::RangeOf(*any.step);
      return range != nullptr
                 ? holds(*range)
                 : mvcc::AllKeys(*any.step, [&](std::string_view key) { return holds(key); });
    } else if constexpr (std::same_as<Kind, Copy>) {
      return for_key(any.from) && for_key(any.to);
    } else {
      return any.key.stored.empty() || for_key(any.key);  // A RaiseFloor may have none.
    }
  };
  return std::visit(for_all, command);
}

// The same for a request, with its guards, and without the keys that it has on loan.
bool AllTouched(const Request& request, const auto& holds) {
  const auto* decide = Opening<Decide>(request);
  const auto unless_loaned = [&]<typename Part>(const Part& part) -> bool {
    if constexpr (std::same_as<Part, std::string_view>) {
      if (decide != nullptr && FindLoan(decide->loans, part) != nullptr) return true;
    }
    return holds(part);
  };
  const auto for_guard = [&](const Guard& guard) {
    return unless_loaned(std::string_view(guard.key.stored));
  };
  const auto for_command = [&](const Command& command) {
    return AllTouched(command, unless_loaned);
  };
  return std::ranges::all_of(request.guards, for_guard) &&
         std::ranges::all_of(request.commands, for_command);
}

}  // namespace ebbkv::kv
