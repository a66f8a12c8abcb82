#include "transactions/workloads.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "cluster/nemesis.h"

namespace ebbkv::coordinator {
namespace {

using cluster::Nemesis;
using Commands = std::vector<kv::Command>;
using History = std::vector<Exchange>;
using Outcome = Exchange::Outcome;

// The letter decides the region.
kv::Key KeyIn(std::string_view workload, uint64_t number) {
  return cluster::KeyOf(absl::StrCat(cluster::KeyNumber(number % Nemesis::kKeys), workload));
}

Commands ReadEvery(std::string_view workload, int stride) {
  Commands reads;
  for (int i = 0; i < Nemesis::kKeys; i += stride) reads.emplace_back(kv::Get{KeyIn(workload, i)});
  return reads;
}

bool IsDoneRead(const Exchange& exchange) {
  return exchange.outcome == Outcome::kDone &&
         std::holds_alternative<kv::Get>(exchange.commands[0]);
}

std::string CheckBank(const History& history) {
  for (const Exchange& exchange : history) {
    if (!IsDoneRead(exchange)) continue;
    int64_t sum = 0;
    for (const auto& balance : exchange.seen) sum += std::stoll(balance.value_or("0"));
    if (sum != 0) return absl::StrCat("the read at ", exchange.sent, " finds a sum of ", sum);
  }
  return "";
}

std::string CheckTwins(const History& history) {
  struct Span {
    int64_t first_answer = INT64_MAX;
    int64_t last_sending = 0;
  };
  std::map<std::string, Span> shown;
  std::vector<const Exchange*> misses;
  for (const Exchange& read : history) {
    if (!IsDoneRead(read)) continue;
    if (read.seen.front() != read.seen.back()) return absl::StrCat("they differ at ", read.sent);
    if (!read.seen.front()) {
      misses.push_back(&read);
      continue;
    }
    Span& span = shown[*read.seen.front()];
    span = {std::min(span.first_answer, read.answered), std::max(span.last_sending, read.sent)};
  }
  for (const auto& [value, span] : shown) {
    for (const Exchange* miss : misses) {
      if (span.first_answer < miss->sent && miss->answered < span.last_sending) {
        return absl::StrCat(value, " was gone at ", miss->sent, ", and came back");
      }
    }
  }
  return "";
}

// Which exchange has to come before which, as the lists and the clock show.
class Precedence {
 public:
  explicit Precedence(const History& history) : history_(history), after_(history.size()) {
    for (size_t i = 0; i < history.size(); ++i) {
      for (const kv::Command& command : history[i].commands) {
        if (const auto* append = std::get_if<kv::Splice>(&command)) writer_[append->bytes] = i;
      }
    }
    const Exchange& last = history.back();
    for (size_t i = 0; i < last.commands.size(); ++i) {
      List& list = lists_[std::string(kv::FirstKey(last.commands[i]))];
      list.text = last.seen[i].value_or("");
      for (const auto item : absl::StrSplit(list.text, ',', absl::SkipEmpty())) {
        list.writers.push_back(writer_.at(absl::StrCat(item, ",")));
      }
    }
  }

  std::string Check() {
    for (const auto& [key, list] : lists_) {
      for (size_t i = 1; i < list.writers.size(); ++i) Order(list.writers[i - 1], list.writers[i]);
    }
    for (size_t i = 0; i < history_.size(); ++i) {
      if (!IsWholeOrAbsent(i)) return absl::StrCat("wrongly applied: ", history_[i].sent);
      if (IsDoneRead(history_[i]) && !PlaceRead(i)) {
        return absl::StrCat("the read at ", history_[i].sent, " saw what is no longer there");
      }
      for (size_t later = 0; history_[i].outcome == Outcome::kDone && later < history_.size();
           ++later) {
        if (history_[i].answered < history_[later].sent) Order(i, later);
      }
    }
    return HasCycle() ? "no order fits" : "";
  }

 private:
  struct List {
    std::string text;
    std::vector<size_t> writers;
  };

  const List& ListOf(const kv::Command& command) const {
    return lists_.at(std::string(kv::FirstKey(command)));
  }
  void Order(size_t first, size_t second) { after_[first].push_back(second); }

  bool IsWholeOrAbsent(size_t index) const {
    const Exchange& exchange = history_[index];
    if (std::holds_alternative<kv::Get>(exchange.commands[0])) return true;
    std::set<int64_t> times;
    for (const kv::Command& command : exchange.commands) {
      times.insert(std::ranges::count(ListOf(command).writers, index));
    }
    return (times == std::set<int64_t>{1} && exchange.outcome != Outcome::kNotDone) ||
           (times == std::set<int64_t>{0} && exchange.outcome != Outcome::kDone);
  }

  // After the last append that it saw, and before the first that it did not.
  bool PlaceRead(size_t index) {
    const Exchange& read = history_[index];
    for (size_t i = 0; i < read.commands.size(); ++i) {
      const List& list = ListOf(read.commands[i]);
      const std::string text = read.seen[i].value_or("");
      if (!list.text.starts_with(text)) return false;
      const auto count = static_cast<size_t>(std::ranges::count(text, ','));
      if (count > 0) Order(list.writers[count - 1], index);
      if (count < list.writers.size()) Order(index, list.writers[count]);
    }
    return true;
  }

  bool HasCycle() const {
    std::vector<int> awaited(after_.size());
    for (const auto& laters : after_) {
      for (const size_t later : laters) ++awaited[later];
    }
    std::vector<size_t> placed;
    for (size_t i = 0; i < awaited.size(); ++i) {
      if (awaited[i] == 0) placed.push_back(i);
    }
    for (size_t next = 0; next < placed.size(); ++next) {
      for (const size_t later : after_[placed[next]]) {
        if (--awaited[later] == 0) placed.push_back(later);
      }
    }
    return placed.size() < after_.size();
  }

  const History& history_;
  std::map<std::string, size_t> writer_;  // Of each item.
  std::map<std::string, List> lists_;
  std::vector<std::vector<size_t>> after_;
};

}  // namespace

Workload Bank() {
  const auto next = [](std::mt19937_64& random, int64_t id) -> Commands {
    if (random() % 3 == 0) return ReadEvery("bank", 2);
    return {kv::Increment{KeyIn("bank", random() * 2), -id},
            kv::Increment{KeyIn("bank", random() * 2), id}};
  };
  return {"bank", next, ReadEvery("bank", 2), CheckBank};
}

Workload ListAppend() {
  const auto next = [](std::mt19937_64& random, int64_t id) {
    Commands commands = ReadEvery("list", 2);
    std::ranges::shuffle(commands, random);
    commands.resize(1 + random() % 4);
    if (random() % 2 == 0) return commands;
    for (kv::Command& command : commands) {
      command = kv::Splice{std::get<kv::Get>(command).key, absl::StrCat(id, ",")};
    }
    return commands;
  };
  return {"list-append", next, ReadEvery("list", 2),
          [](const History& history) { return Precedence(history).Check(); }};
}

Workload Twins() {
  const kv::Key first = KeyIn("twin", 1);
  const kv::Key second = KeyIn("twin", 10);
  const Commands both = {kv::Get{first}, kv::Get{second}};
  const auto next = [=](std::mt19937_64& random, int64_t id) -> Commands {
    const kv::Expiry soon = kv::Expiry::After(Millis(1 + random() % 400));
    const std::string value = absl::StrCat("doomed-", id);
    switch (random() % 8) {
      case 0:
        return {kv::Put{first, value, soon}, kv::Put{second, value, soon}};
      case 1:
      case 2:
        return {kv::Expire{first, soon}, kv::Expire{second, soon}};
      case 3:
      case 4:
        return {kv::Get{first}, kv::Get{second}};
      default:
        return {both[random() % 2]};
    }
  };
  return {"twins", next, both, CheckTwins};
}

}  // namespace ebbkv::coordinator
