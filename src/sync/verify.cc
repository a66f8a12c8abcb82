#include "sync/verify.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <thread>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "admin/sync_status.h"
#include "bulk/comparison.h"
#include "bulk/sorter.h"
#include "bulk/target.h"
#include "storage/digest.h"
#include "sync/directory.h"
#include "sync/position.h"
#include "sync/snapshot.h"
#include "sync/sync.h"
#include "sync/table_mapping.h"

namespace ebbkv::sync {
namespace {

// A row differs only if it does so in each, while the source has the same for it.
constexpr int kRounds = 3;
constexpr size_t kMaxSuspects = 200'000;
constexpr int kMaxSnapshotAttempts = 5;
// For a sync that runs, but gets no further.
constexpr std::chrono::seconds kStallPatience{30};

struct Doubt {
  uint64_t hash = 0;  // Of the source's row, or 0 if it has none.
  std::string_view kind;
  std::string table;
};
using Suspects = std::map<std::string, Doubt>;

// The tables that have one prefix.
struct Target {
  bool Tolerates(std::string_view kind) const {
    if (kind == "extra") {
      return rows::KeepsRows(ignored) || ignored.contains(rows::EventKind::kUpdate);
    }
    if (kind == "missing" && ignored.contains(rows::EventKind::kInsert)) return true;
    return kind != "duplicate" && ignored.contains(rows::EventKind::kUpdate);
  }

  std::map<size_t, std::set<rows::TableName>> tables;  // By source.
  std::set<rows::EventKind> ignored;
  std::string label;
};
using Targets = std::map<std::string, Target>;

absl::StatusOr<Options> WithStoredRules(Options options, bulk::Cluster& cluster) {
  v1::Sync request;
  request.set_name(options.name);
  ABSL_ASSIGN_OR_RETURN(const auto stored, cluster.Ask<v1::SyncRules>("Syncs/ReadRules", request));
  if (!absl::LoadTimeZone(stored.time_zone(), &options.time_zone)) {
    return absl::InvalidArgumentError(absl::StrCat("this machine lacks the sync's time zone ",
                                                   stored.time_zone(), "; install it"));
  }
  std::vector<SourceOptions> given = std::exchange(options.sources, {});
  for (const v1::SyncRules::Source& source : stored.sources()) {
    const bool is_only = given.size() == 1 && stored.sources_size() == 1;
    const auto found =
        is_only ? given.begin() : std::ranges::find(given, source.name(), &SourceOptions::name);
    if (found == given.end()) {
      return absl::InvalidArgumentError(absl::StrCat("sync ", options.name, " has a source '",
                                                     source.name(),
                                                     "' too; give the --config that it runs with"));
    }
    rows::Rules& rules = options.sources.emplace_back(found->url).rules;
    rules.NameSource(source.name());
    for (const v1::SyncRules::Rule& rule : source.rules()) {
      const auto* syntax =
          std::ranges::find(rows::kRuleSyntax, rule.name(), &rows::Rule::Syntax::name);
      if (syntax == rows::kRuleSyntax.end()) {
        return absl::InvalidArgumentError(
            "the sync has a rule of a newer version; use that version");
      }
      ABSL_RETURN_IF_ERROR(rules.Add(syntax->sort, rule.text()));
    }
  }
  return options;
}

class Verifier {
 public:
  Verifier(Options options, bulk::Cluster& cluster, kv::Keyspace keyspace)
      : options_(std::move(options)), cluster_(cluster), keyspace_(std::move(keyspace)) {}

  absl::StatusOr<Verdict> Run(size_t max_named) {
    ABSL_RETURN_IF_ERROR(FindTargets());
    for (int round = 0, failures = 0; round < kRounds;) {
      const absl::StatusOr<bool> is_final = RunRound(round == 0);
      const bool may_pass =
          absl::IsAborted(is_final.status()) || absl::IsDeadlineExceeded(is_final.status());
      if (may_pass && ++failures < kMaxSnapshotAttempts) continue;
      ABSL_RETURN_IF_ERROR(is_final.status());
      round = *is_final ? kRounds : round + 1;
    }
    verdict_.differing += std::ssize(suspects_);
    for (auto& [key, suspect] : suspects_) {
      if (verdict_.differences.size() == max_named) break;
      verdict_.differences.push_back(
          {suspect.kind, std::string(kv::Keyspace::ClientKey(key)), suspect.table});
    }
    verdict_.notes.assign(notes_.begin(), notes_.end());
    return verdict_;
  }

 private:
  // Those that the sources have, and those that the copy has.
  absl::Status FindTargets() {
    ABSL_ASSIGN_OR_RETURN(const TableRecords records, ReadRecords(cluster_, options_.name));
    for (size_t i = 0; i < options_.sources.size(); ++i) {
      rows::Rules& rules = options_.sources[i].rules;
      ABSL_ASSIGN_OR_RETURN(const Server server, Server::Open(options_.sources[i].url));
      ABSL_ASSIGN_OR_RETURN(std::vector<rows::TableName> names, server.ListTables());
      std::erase_if(names, [&](const rows::TableName& name) { return !rules.Includes(name); });
      verdict_.tables += std::ssize(names);
      for (const v1::SyncTable& record : records) {
        if (record.source() == rules.source() && !record.prefix().empty()) {
          names.push_back(NameOf(record));
        }
      }
      for (const rows::TableName& name : names) {
        Target& target = targets_[keyspace_.StoredKey(rules.PrefixOf(name))];
        const std::string label = LabelOf(NewRecord(rules, name));
        target.label = target.tables.empty() || target.label == label ? label : "(merged)";
        target.tables[i].insert(name);
        target.ignored.merge(rules.IgnoredOf(name));
      }
    }
    return absl::OkStatus();
  }

  // True if another round could change nothing.
  absl::StatusOr<bool> RunRound(bool is_first) {
    bulk::Sorter sorter(options_.temp_dir, options_.memory, 1);
    std::vector<v1::BinlogPlace> places(options_.sources.size());
    labels_.clear();
    rows_ = 0;
    for (size_t i = 0; i < places.size(); ++i) {
      ABSL_RETURN_IF_ERROR(
          sorter.Fill([&](auto& writer) { return ReadSource(i, writer, places[i]); }));
    }
    ABSL_RETURN_IF_ERROR(sorter.Finish());
    ABSL_ASSIGN_OR_RETURN(const bool has_caught_up, AwaitCheckpoints(places));
    const Suspects earlier = std::exchange(suspects_, {});
    verdict_.differing = 0;
    ABSL_RETURN_IF_ERROR(Compare(sorter, is_first ? nullptr : &earlier));
    if (is_first) verdict_.rows = rows_;
    std::erase_if(targets_, [&](const auto& entry) {
      const auto next = suspects_.lower_bound(entry.first);
      return next == suspects_.end() || !next->first.starts_with(entry.first);
    });
    if (suspects_.empty() || !has_caught_up) return true;
    if (verdict_.differing > 0) {
      notes_.insert("too many rows differ to look again at those that were just being changed");
      return true;
    }
    for (size_t i = 0; i < places.size(); ++i) {
      ABSL_ASSIGN_OR_RETURN(const Server server, Server::Open(options_.sources[i].url));
      ABSL_ASSIGN_OR_RETURN(const v1::BinlogPlace end, server.End());
      if (IsBefore(places[i], end)) return false;
    }
    return true;
  }

  absl::Status ReadSource(size_t source, bulk::Sorter::Writer& writer, v1::BinlogPlace& place) {
    std::vector<rows::TableName> names;
    for (auto& [prefix, target] : targets_) {
      names.insert(names.end(), target.tables[source].begin(), target.tables[source].end());
    }
    rows::Rules& rules = options_.sources[source].rules;
    ABSL_ASSIGN_OR_RETURN(Snapshot snapshot, Snapshot::Take(options_.sources[source].url, names));
    place = snapshot.place();
    for (const rows::TableName& name : names) {
      const Description& description = snapshot.Describe(name);
      if (description.state != v1::SyncTable::COPIED) continue;
      ABSL_ASSIGN_OR_RETURN(const rows::Mapping mapping,
                            MapTable(rules, name, description.definition));
      const bulk::Origin origin{uint64_t{labels_.size()} << bulk::Origin::kOffsetBits};
      labels_.push_back(LabelOf(NewRecord(rules, name)));
      const Time now = cluster_.Now();
      ABSL_RETURN_IF_ERROR(
          snapshot.Read(mapping, options_.time_zone, [&](const rows::RowEncoder& row) {
            if (HasPassed(row.deadline(), now)) return absl::OkStatus();
            ++rows_;
            const std::string key = keyspace_.StoredKey(row.key());
            return writer.Add(
                {key, {"", row.deadline()}, storage::HashOf(key, {row.value(), row.deadline()})},
                origin);
          }));
    }
    return absl::OkStatus();
  }

  // False if the sync is not going to get there.
  absl::StatusOr<bool> AwaitCheckpoints(const std::vector<v1::BinlogPlace>& places) {
    std::string progress;
    auto moved_at = std::chrono::steady_clock::now();
    while (true) {
      ABSL_ASSIGN_OR_RETURN(const std::optional<v1::Sync> sync, FindSync(cluster_, options_.name));
      if (!sync) return false;
      std::string behind;
      bool is_copying = false;
      for (const v1::SyncSource& source : sync->sources()) {
        const auto given = std::ranges::find(options_.sources, source.name(), &SourceOptions::name);
        if (given == options_.sources.end()) continue;
        const v1::BinlogPlace& wanted = places[given - options_.sources.begin()];
        const v1::BinlogPlace& reached = source.checkpoint().place();
        is_copying |= source.phase() == v1::SyncSource::COPYING;
        if (source.phase() != v1::SyncSource::FOLLOWING || reached.server() != wanted.server() ||
            IsBefore(reached, wanted)) {
          absl::StrAppend(&behind, " ", given->label(), " is at ", admin::Spell(reached), " of ",
                          admin::Spell(wanted), ".");
        }
      }
      if (behind.empty()) return true;
      const auto now = std::chrono::steady_clock::now();
      if (std::exchange(progress, behind) != behind || is_copying) moved_at = now;
      if (admin::StateOf(*sync) != "running" || now - moved_at > kStallPatience) {
        notes_.insert(absl::StrCat("the sync is ", admin::StateOf(*sync),
                                   ", and has not caught up:", behind));
        return false;
      }
      std::this_thread::sleep_for(Millis(50));
    }
  }

  void Suspect(const std::string& key, Doubt doubt, const Suspects* earlier) {
    if (earlier != nullptr && !earlier->contains(key)) return;
    if (earlier != nullptr && earlier->at(key).hash != doubt.hash) {
      ++verdict_.unsettled;
    } else if (suspects_.size() == kMaxSuspects) {
      ++verdict_.differing;
    } else {
      suspects_[key] = std::move(doubt);
    }
  }

  // `earlier` is null in the first round.
  absl::Status Compare(const bulk::Sorter& sorter, const Suspects* earlier) {
    auto target = targets_.begin();
    const auto note = [&](std::string_view key, uint64_t hash, std::string_view kind,
                          const std::string& table) {
      if (!target->second.Tolerates(kind)) Suspect(std::string(key), {hash, kind, table}, earlier);
      if (target->second.Tolerates(kind) && earlier == nullptr) ++verdict_.ignored;
    };
    const auto differs = [&](std::string_view key, const bulk::Row* wanted,
                             const storage::Record* stored) {
      const std::string_view kind = stored == nullptr ? "missing" : "changed";
      note(key, wanted != nullptr ? wanted->hash : 0, wanted != nullptr ? kind : "extra",
           target->second.label);
      return absl::OkStatus();
    };
    std::optional<bulk::Comparison> comparison;
    // Finishes the targets before the key's. An empty key is past them all.
    const auto reach = [&](std::string_view key) -> absl::Status {
      for (; target != targets_.end(); ++target, comparison.reset()) {
        if (!comparison) comparison.emplace(cluster_, KeyRange::WithPrefix(target->first), differs);
        if (key.starts_with(target->first)) break;
        ABSL_RETURN_IF_ERROR(comparison->Finish());
      }
      return absl::OkStatus();
    };
    std::string last;
    size_t last_table = 0;
    ABSL_RETURN_IF_ERROR(
        sorter.Visit(/*with_values=*/false, [&](const bulk::SortedRow& row) -> absl::Status {
          const size_t before = std::exchange(last_table, row.origin.file());
          ABSL_RETURN_IF_ERROR(reach(row.key));
          if (std::exchange(last, row.key) != row.key) return comparison->Add(row);
          note(row.key, row.hash, "duplicate",
               absl::StrCat(labels_[before], " and ", labels_[last_table]));
          return absl::OkStatus();
        }));
    return reach("");
  }

  Options options_;
  bulk::Cluster& cluster_;
  const kv::Keyspace keyspace_;
  Targets targets_;  // By their stored prefixes. After a round, those that have suspects.
  std::vector<std::string> labels_;  // Of the tables that this round has read.
  int64_t rows_ = 0;
  Suspects suspects_;
  std::set<std::string> notes_;
  Verdict verdict_;
};

}  // namespace

absl::StatusOr<Verdict> Verify(const Options& options, bulk::Cluster& cluster, size_t max_named) {
  ABSL_ASSIGN_OR_RETURN(Options stored, WithStoredRules(options, cluster));
  ABSL_ASSIGN_OR_RETURN(const std::optional<v1::Sync> sync, FindSync(cluster, options.name));
  ABSL_ASSIGN_OR_RETURN(const bulk::Target target,
                        bulk::Target::Find(cluster, sync ? sync->keyspace() : options.keyspace));
  return Verifier(std::move(stored), cluster, target.keyspace).Run(max_named);
}

}  // namespace ebbkv::sync
