#include "cluster/history.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"

namespace ebbkv::cluster {
namespace {

using Kind = Operation::Kind;
using State = std::optional<Stored>;

// False if the operation cannot come next.
bool Run(const Operation& operation, State& state) {
  if (state && HasPassed(state->deadline, operation.now)) state.reset();
  if (operation.answered != Operation::kNever) {
    if (operation.seen != state.transform([](const Stored& held) { return held.value; })) {
      return false;
    }
    if (operation.kind == Kind::kGet && state && operation.seen_deadline != state->deadline) {
      return false;
    }
  }
  const bool swaps = operation.kind == Kind::kSwap && state && state->value == operation.expected;
  if (operation.kind == Kind::kPut || swaps) state = operation.written;
  if (operation.kind == Kind::kPersist && state) state->deadline.reset();
  if (operation.kind == Kind::kDelete) state.reset();
  return true;
}

// Wing and Gong's search, remembering the dead ends.
class Search {
 public:
  explicit Search(std::vector<Operation> history)
      : history_(std::move(history)), done_(history_.size()) {
    std::ranges::sort(history_, {}, &Operation::sent);
  }

  bool From(const State& state) {
    int64_t first_answer = Operation::kNever;
    for (size_t i = 0; i < history_.size(); ++i) {
      if (!done_[i]) first_answer = std::min(first_answer, history_[i].answered);
    }
    if (first_answer == Operation::kNever) return true;
    if (!visited_.emplace(done_, state).second) return false;
    // Those that were answered first, as most of the others never happened.
    return TryEach(state, first_answer, true) || TryEach(state, first_answer, false);
  }

 private:
  bool TryEach(const State& state, int64_t before, bool answered) {
    for (size_t i = 0; i < history_.size() && history_[i].sent < before; ++i) {
      const Operation& operation = history_[i];
      if (done_[i] || (operation.answered != Operation::kNever) != answered) continue;
      // The floor keeps an entry from following one with a later time.
      if (!answered && operation.now < floor_) continue;
      State next = state;
      if (!Run(operation, next)) continue;
      const Time floor = floor_;
      if (operation.kind == Kind::kPut) floor_ = std::max(floor_, operation.now);
      done_[i] = true;
      if (From(next)) return true;
      done_[i] = false;
      floor_ = floor;
    }
    return false;
  }

  std::vector<Operation> history_;
  std::vector<bool> done_;
  Time floor_;
  std::set<std::pair<std::vector<bool>, State>> visited_;
};

}  // namespace

bool IsLinearizable(std::vector<Operation> history) {
  return Search(std::move(history)).From(std::nullopt);
}

std::string Describe(const std::vector<Operation>& history) {
  const auto millis = [](Deadline time) { return time ? ToUnixMillis(*time) % 1'000'000 : -1; };
  std::string text;
  for (const Operation& one : history) {
    absl::StrAppend(&text, one.sent, "..", one.answered, " at ", millis(one.now), ": kind ",
                    std::to_underlying(one.kind), " ", one.expected, " -> ", one.written.value,
                    " until ", millis(one.written.deadline), ", saw ", one.seen.value_or("nothing"),
                    "\n");
  }
  return text;
}

}  // namespace ebbkv::cluster
