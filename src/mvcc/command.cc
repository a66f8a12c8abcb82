#include "mvcc/command.h"

#include <algorithm>

namespace ebbkv::mvcc {

const KeyRange* RangeOf(const Command& command) {
  const auto range_of = [](const auto& any) -> const KeyRange* {
    if constexpr (requires { any.range; }) return &any.range;
    return nullptr;
  };
  return std::visit(range_of, command);
}

bool AllKeys(const Command& command, absl::FunctionRef<bool(std::string_view)> holds) {
  const auto for_all = [&](const auto& any) {
    if constexpr (requires { any.keys; }) {
      return std::ranges::all_of(any.keys, holds);
    } else if constexpr (requires { any.mutations; }) {
      return std::ranges::all_of(any.mutations, holds, &Mutation::key);
    } else if constexpr (requires { any.wants; }) {
      return std::ranges::all_of(any.wants, holds, &Acquire::Want::key);
    } else if constexpr (requires { any.primary; }) {
      return holds(any.primary);
    } else {
      return true;
    }
  };
  return std::visit(for_all, command);
}

std::string_view FirstKey(const Command& command) {
  if (const KeyRange* range = RangeOf(command)) return range->begin;
  std::string_view first;
  AllKeys(command, [&](std::string_view key) {
    first = key;
    return false;
  });
  return first;
}

Stamp StartOf(const Command& command) {
  const auto start_of = [](const auto& any) {
    if constexpr (requires { any.snapshot; }) {
      return any.snapshot.at;
    } else if constexpr (requires { any.lock; }) {
      return any.lock.start;
    } else if constexpr (requires { any.at; }) {
      return any.at;
    } else {
      return any.start;
    }
  };
  return std::visit(start_of, command);
}

bool IsReadOnly(const Command& command) {
  return std::holds_alternative<Read>(command) || RangeOf(command) != nullptr;
}

bool Decides(const Command& command) {
  if (const auto* commit = std::get_if<Commit>(&command)) return !commit->resolving;
  const auto* prewrite = std::get_if<Prewrite>(&command);
  return prewrite != nullptr && (prewrite->one_phase || prewrite->lock.async);
}

bool MayGrow(const Command& command) {
  const auto* prewrite = std::get_if<Prewrite>(&command);
  return prewrite != nullptr && std::ranges::any_of(prewrite->mutations, [](const Mutation& one) {
           return one.op == Mutation::Op::kPut || one.op == Mutation::Op::kInsert;
         });
}

}  // namespace ebbkv::mvcc
