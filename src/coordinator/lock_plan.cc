#include "coordinator/lock_plan.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "absl/container/btree_map.h"
#include "absl/functional/overload.h"
#include "base/coding.h"
#include "kv/footprint.h"

namespace ebbkv::coordinator {
namespace {

// What decides a stored key's region.
std::string_view WithoutClass(std::string_view stored) { return stored.substr(1); }

bool NeedsValue(const kv::Command& command) {
  const auto needs = absl::Overload{
      [](const kv::Get& get) { return get.with_value; },
      [](const kv::Put& put) { return put.with_old_value || put.when == kv::When::kEqual; },
      [](const kv::PutAll& put) { return put.when == kv::When::kEqual; },
      [](const kv::Delete& del) { return del.with_old_value || del.expected.has_value(); },
      [](const kv::Erase&) { return false; },
      [](const auto&) { return true; },
  };
  return std::visit(needs, command);
}

bool MayGrow(const kv::Command& command) {
  return !std::holds_alternative<kv::Get>(command) &&
         !std::holds_alternative<kv::Delete>(command) &&
         !std::holds_alternative<kv::Erase>(command);
}

}  // namespace

LockPlan::LockPlan(const kv::Request& request) {
  absl::btree_map<std::pair<std::string_view, char>, Step> ordered;
  const auto step_of = [&](std::string_view key) -> Step& {
    Step& step = ordered[{WithoutClass(key), key.front()}];
    step.key.stored = key;
    return step;
  };
  for (const kv::Guard& guard : request.guards) step_of(guard.key.stored).guards.push_back(guard);
  for (const kv::Command& command : request.commands) {
    const auto add = [&](std::string_view key) {
      Step& step = step_of(key);
      step.needs_value |= NeedsValue(command);
      step.may_grow |= MayGrow(command);
      return true;
    };
    kv::AllTouched(command, absl::Overload{add, [](const KeyRange&) { return false; }});
  }
  steps_.reserve(ordered.size());
  for (auto& [order, step] : ordered) steps_.push_back(std::move(step));
}

kv::Key LockPlan::DecisionKey(uint64_t id) const {
  // So little after the last key that a region hardly ever ends between the two.
  std::string key = Successor(WithoutClass(steps_.back().key.stored));
  AppendBigEndian(key, id);
  return {kv::Keyspace::Decisions(), key};
}

size_t LockPlan::EndOfRegion(const cluster::Atlas& atlas, size_t first,
                             const kv::Key& decision) const {
  if (first == steps_.size()) return first;
  const kv::Keyspace decisions = kv::Keyspace::Decisions();
  const KeyRange rest{decisions.StoredKey(WithoutClass(steps_[first].key.stored)),
                      decisions.Range().end};
  const KeyRange region = atlas.FirstPiece(rest, Direction::kForward);
  if (region.Contains(decision.stored)) return first;
  const auto end = std::ranges::partition_point(steps_, [&](const Step& step) {
    return WithoutClass(step.key.stored) < WithoutClass(region.end);
  });
  return end - steps_.begin();
}

}  // namespace ebbkv::coordinator
