#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "absl/status/status.h"
#include "binlog/event.h"
#include "sync/applier.h"
#include "sync/context.h"
#include "sync/position.h"
#include "sync/row_events.h"
#include "sync/statement.h"
#include "sync/tables.h"

namespace ebbkv::sync {

// What its events do not say about a server.
struct Habits {
  binlog::Flavor flavor = binlog::Flavor::kMysql;
  bool folds_case = false;  // Of the names of tables.
  Millis clock_ahead{0};    // Of the cluster's.
};

// Takes the events of one stream, transaction by transaction.
//
// Rows are decoded by the definition that their table had when it was last copied. Whatever else
// may change its rows or columns has the table copied again, from a snapshot further on in the
// binlog, and its events up to there are then passed over. So no statement is ever imitated. Not
// thread-safe.
class Follower {
 public:
  // The first two must outlive it.
  Follower(const SourceContext& context, Tables& tables, const Position& from, Habits habits);

  absl::Status Take(const binlog::Event& event);
  // Returns once all whole transactions are in the cluster.
  absl::Status Drain() { return applier_.Drain(); }

  const v1::BinlogPlace& place() const { return place_; }

 private:
  struct Transaction {
    bool has_begun = false;
    bool is_open = false;  // Otherwise it ends with its first statement.
    bool is_xa = false;
    binlog::Gtid gtid;
    v1::BinlogPlace begin;
    std::string xid;
    std::set<Tracked*> touched;
  };

  absl::Status Begin(const binlog::Begin& begin);
  absl::Status TakeStatement(const binlog::Statement& statement);
  absl::Status TakeEffect(Effect effect);
  absl::Status TakeEffectOn(Tracked& table, Effect::Kind kind);
  absl::Status TakeMap(const binlog::TableMap& map);
  absl::Status TakeRows(const binlog::Rows& event);
  absl::Status TakeCoveredRows(const binlog::Rows& event, RowEvents& map);
  // Counts the changes that have been added, and passes them on if they are many.
  absl::Status Hold(size_t first_new, int64_t rows);
  absl::Status FoldCase(rows::TableName& name) const;
  absl::Status TakePrepare(const binlog::Prepare& prepare);
  absl::Status EndPrepared(const std::string& xid, bool commits);
  void RecopyTouched(std::string_view why);
  absl::Status End();
  absl::Status Pass(Time fresh);

  // Fails, unless every table's copy has the transaction.
  absl::Status RefuseForAll(std::string_view cause);
  absl::Status Refusal(std::string_view tables, std::string_view cause) const;

  const SourceContext& context_;
  Tables& tables_;
  const Habits habits_;
  v1::BinlogPlace place_;
  uint32_t seconds_ = 0;
  PreparedTransactions prepared_;
  bool has_warned_of_statements_ = false;
  Transaction transaction_;
  absl::node_hash_map<uint64_t, RowEvents> maps_;
  std::vector<RowChange> changes_;
  int64_t changed_bytes_ = 0;
  int64_t changed_rows_ = 0;
  Applier applier_;
};

}  // namespace ebbkv::sync
