#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "storage/table_set.h"
#include "support/node_test.h"

namespace ebbkv {
namespace {

// A map with deadlines. Once it has shown a key as expired it forgets it, whatever time does next.
class Model {
 public:
  struct Entry {
    std::string value;
    Deadline deadline;
  };

  Entry* Find(const std::string& key) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    if (!HasPassed(found->second.deadline, now)) return &found->second;
    entries_.erase(found);
    return nullptr;
  }

  const std::map<std::string, Entry>& All() {
    std::erase_if(entries_,
                  [&](const auto& entry) { return HasPassed(entry.second.deadline, now); });
    return entries_;
  }

  void Put(const std::string& key, Entry entry) { entries_[key] = std::move(entry); }
  bool Erase(const std::string& key) { return Find(key) != nullptr && entries_.erase(key) == 1; }
  void Clear() { entries_.clear(); }

  Time now = kStart;

 private:
  std::map<std::string, Entry> entries_;
};

// The parameter is the seed.
class ModelTest : public NodeTest, public testing::WithParamInterface<int> {
 protected:
  // A command, which the model has already run, and what it must answer.
  struct Step {
    std::string command;
    std::string reply;
  };

  int Below(int bound) { return static_cast<int>(random() % bound); }
  std::string AnyKey() { return absl::StrCat("k", Below(40)); }
  std::string NewValue() {
    return absl::StrCat("v", ++writes_, std::string(Below(4) == 0 ? Below(3000) : 0, '.'));
  }
  Millis AnyTtl() { return Millis(1 + Below(Below(2) == 0 ? 300 : 30'000)); }

  Step Write() {
    const std::string key = AnyKey();
    const std::string value = NewValue();
    const std::string set = absl::StrCat("SET ", key, " ", value);
    const Millis ttl = AnyTtl();
    switch (Below(5)) {
      case 0:
        model.Put(key, {value});
        return {set, "OK"};
      case 1: {
        const auto* old = model.Find(key);
        model.Put(key, {value, old ? old->deadline : std::nullopt});
        return {set + " KEEPTTL", "OK"};
      }
      case 2:
        if (model.Find(key)) return {set + " NX", "(nil)"};
        model.Put(key, {value});
        return {set + " NX", "OK"};
      default:
        model.Put(key, {value, model.now + ttl});
        return {absl::StrCat(set, " PX ", ttl.count()), "OK"};
    }
  }

  Step Change() {
    const std::string key = AnyKey();
    auto* entry = model.Find(key);
    switch (Below(4)) {
      case 0:
        return {"DEL " + key, model.Erase(key) ? "1" : "0"};
      case 1: {
        const Millis ttl = AnyTtl();
        if (entry) entry->deadline = model.now + ttl;
        return {absl::StrCat("PEXPIRE ", key, " ", ttl.count()), entry ? "1" : "0"};
      }
      case 2:
        return {"PERSIST " + key,
                entry && std::exchange(entry->deadline, std::nullopt) ? "1" : "0"};
      default: {
        const std::string target = AnyKey();
        const std::string rename = absl::StrCat("RENAME ", key, " ", target);
        if (!entry) return {rename, "ERR no such key"};
        const Model::Entry moved = *entry;
        model.Erase(key);
        model.Put(target, moved);
        return {rename, "OK"};
      }
    }
  }

  Step Read() {
    if (Below(20) == 0) {
      return {"KEYS *",
              absl::StrCat("[",
                           absl::StrJoin(model.All(), ", ",
                                         [](auto* out, const auto& e) { *out += e.first; }),
                           "]")};
    }
    const std::string key = AnyKey();
    const auto* entry = model.Find(key);
    if (Below(2) == 0) return {"GET " + key, entry ? entry->value : "(nil)"};
    if (!entry) return {"PEXPIRETIME " + key, "-2"};
    return {"PEXPIRETIME " + key,
            entry->deadline ? absl::StrCat(ToUnixMillis(*entry->deadline)) : "-1"};
  }

  Step AnyCommand() {
    const int choice = Below(300);
    if (choice >= 180) return Read();
    if (choice >= 120) return Change();
    if (choice > 0) return Write();
    model.Clear();
    return {"FLUSHDB", "OK"};
  }

  // One to six commands, as a pipeline or a transaction.
  Step AnyBatch() {
    std::vector<std::string> commands;
    std::vector<std::string> replies;
    std::string queued;
    for (int count = 1 + Below(6); count > 0; --count) {
      Step step = AnyCommand();
      commands.push_back(std::move(step.command));
      replies.push_back(std::move(step.reply));
      queued += "QUEUED\n";
    }
    const std::string lines = absl::StrJoin(commands, "\n");
    if (Below(4) != 0) return {lines, absl::StrJoin(replies, "\n")};
    return {absl::StrCat("MULTI\n", lines, "\nEXEC"),
            absl::StrCat("OK\n", queued, "[", absl::StrJoin(replies, ", "), "]")};
  }

  // Any job that the reclaimer could build, however useless.
  void CompactSomeTable() {
    storage::TableSet tables(node().store());
    const auto census = ValueOrDie(tables.TakeCensus());
    if (census->rows().empty()) return;
    const storage::JobBuilder jobs(*census);
    const size_t row = random() % census->rows().size();
    storage::CompactionJob job = Below(2) == 0 ? jobs.PushDown(row) : jobs.Rewrite(row);
    job.output_file_bytes = 4 * kKiB;
    const absl::Status status = tables.Compact(*census, job).status();
    ASSERT_TRUE(status.ok() || absl::IsAborted(status)) << status;
  }

  void Disturb() {
    const int choice = Below(100);
    if (choice < 50) {
      clock.Advance(Millis(Below(400)));
    } else if (choice < 58) {
      clock.Step(Millis(Below(20'000) - 12'000));
    } else if (choice < 73) {
      Flush();
    } else if (choice < 88) {
      CompactSomeTable();
    } else if (choice < 94) {
      node().Reclaim();
    } else if (choice < 96) {
      Restart();
    } else {
      Restart(options.sync == SyncMode::kAlways ? Crash::kPowerLoss : Crash::kKill);
    }
    model.now = node().GetStats().now;
  }

  Model model;

 private:
  int writes_ = 0;
};

TEST_P(ModelTest, TheStoreBehavesAsAMapWithDeadlines) {
  random.seed(GetParam());
  options.sync = GetParam() % 2 == 0 ? SyncMode::kAlways : SyncMode::kEverySecond;
  options.reclaim = {.after = 1s, .slack = 0};
  node();
  for (int round = 0; round < 1500; ++round) {
    const Step step = AnyBatch();
    ASSERT_EQ(Run(step.command), step.reply)
        << "seed " << GetParam() << ", round " << round << ":\n"
        << step.command;
    if (Below(3) == 0) Disturb();
  }

  int64_t live_bytes = 0;
  for (const auto& [key, entry] : model.All()) {
    live_bytes += 1 + std::ssize(key) + std::ssize(entry.value) + (entry.deadline ? 9 : 1);
  }
  EXPECT_EQ(Audit().live_keys, model.All().size());
  EXPECT_EQ(Audit().usage.live_bytes, live_bytes);
}

INSTANTIATE_TEST_SUITE_P(Seeds, ModelTest, testing::Range(0, 8), testing::PrintToStringParamName());

}  // namespace
}  // namespace ebbkv
