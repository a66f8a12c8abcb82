#include "recovery/assembly.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "cluster/entry.h"
#include "kv/claim.h"
#include "placement/keyspaces.h"
#include "placement/members.h"
#include "storage/range_copy.h"
#include "storage/table_file.h"

namespace ebbkv::recovery {
namespace {

namespace fs = std::filesystem;
using Kind = storage::Effect::Kind;
using storage::Store;

// With no stamp, these leave the floor alone, so nothing is dropped before all is there.
absl::Status Write(Store& store, std::deque<storage::Effect> effects) {
  return store.ApplyCommitted({.effects = std::move(effects)}, {}, /*sync=*/false);
}

absl::Status CopyBase(const Piece& piece, Store& store, absl::FunctionRef<void(int64_t)> progress) {
  if (piece.base == nullptr) return absl::OkStatus();
  const std::string scratch = store.path() + "/copy";
  storage::RangeExport source(*piece.base->store, cluster::StoredRanges(piece.keys), Time(),
                              scratch + ".sst");
  storage::RangeImport target(store, scratch);
  for (bool more = true; more;) {
    ABSL_ASSIGN_OR_RETURN(const storage::TableChunk chunk, source.Next());
    ABSL_RETURN_IF_ERROR(target.Add(chunk));
    progress(std::ssize(chunk.bytes));
    more = !chunk.bytes.empty();
  }
  return storage::Ingest(store, scratch);
}

absl::Status Replay(const LoggedEntry& logged, std::span<const KeyRange> ranges, Store& store) {
  ABSL_ASSIGN_OR_RETURN(pb::Entry packed, Read(logged));
  storage::Entry entry = cluster::Unpack(packed);
  std::deque<storage::Effect> effects;
  const auto add_if_ours = [&](storage::Effect effect) {
    for (const KeyRange& range : ranges) {
      if (effect.kind == Kind::kDeleteRange) {
        const KeyRange part = range.Intersect({effect.key, effect.value});
        if (!part.empty()) effects.push_back({Kind::kDeleteRange, part.begin, part.end});
      } else if (range.Contains(effect.key)) {
        effects.push_back(std::move(effect));
        break;
      }
    }
  };
  if (entry.table) {
    ABSL_RETURN_IF_ERROR(storage::ReadTable(
        entry.table->file, [&](std::string_view key, const storage::Record& record) {
          add_if_ours({Kind::kPut, std::string(key), std::string(record.value), record.deadline});
          return absl::OkStatus();
        }));
  }
  for (storage::Effect& effect : entry.effects) add_if_ours(std::move(effect));
  return Write(store, std::move(effects));
}

absl::StatusOr<std::optional<std::string>> ValueOf(const Store& store, std::string_view key) {
  std::optional<std::string> value;
  ABSL_RETURN_IF_ERROR(
      store.Read({&key, 1}, [&](size_t, const storage::Record& record) { value = record.value; }));
  return value;
}

absl::Status CarryOut(std::string_view decision_key, std::string_view bytes, Store& store) {
  ABSL_ASSIGN_OR_RETURN(kv::Decision decision, kv::Decision::Decode(bytes));
  std::deque<storage::Effect> effects;
  for (kv::Loan& loan : decision.loans) {
    ABSL_ASSIGN_OR_RETURN(const auto lock, ValueOf(store, kv::Keyspace::LockOf(loan.key.stored)));
    if (!lock || !loan.changed) continue;
    ABSL_ASSIGN_OR_RETURN(const kv::Claim claim, kv::Claim::Decode(*lock));
    if (claim.decision.stored != decision_key) continue;
    effects.push_back({loan.exists ? Kind::kPut : Kind::kDelete, std::move(loan.key.stored),
                       std::move(loan.value), loan.deadline});
  }
  return Write(store, std::move(effects));
}

// A node alone knows of no request across regions. Those that were decided happen, and no others.
absl::Status EndRequestsAcrossRegions(Store& store) {
  absl::Status status;
  for (KeyRange rest = kv::Keyspace::Decisions().Range(); !rest.empty() && status.ok();) {
    const absl::Status walked =
        store.Walk(rest, [&](std::string_view key, const storage::Record& record) {
          status = CarryOut(key, record.value, store);
          return status.ok();
        });
    status.Update(walked);
  }
  ABSL_RETURN_IF_ERROR(status);
  std::deque<storage::Effect> deletes;
  for (const char key_class : kv::Keyspace::DataClasses()) {
    const KeyRange all = KeyRange::WithPrefix({key_class});
    if (kv::Keyspace::IsLock(all.begin) || kv::Keyspace::IsDecision(all.begin)) {
      deletes.push_back({Kind::kDeleteRange, all.begin, all.end});
    }
  }
  return Write(store, std::move(deletes));
}

absl::StatusOr<std::vector<std::string>> Fill(const Plan& plan, Store& store,
                                              absl::FunctionRef<void(int64_t)> progress) {
  for (const Piece& piece : plan.pieces) ABSL_RETURN_IF_ERROR(CopyBase(piece, store, progress));
  // After all tables, as each of those would flush them.
  for (const Piece& piece : plan.pieces) {
    const std::vector<KeyRange> ranges = cluster::StoredRanges(piece.keys);
    for (const LoggedEntry& logged : piece.tail) {
      ABSL_RETURN_IF_ERROR(Replay(logged, ranges, store));
    }
  }
  ABSL_RETURN_IF_ERROR(EndRequestsAcrossRegions(store));
  // Or the cluster that it founds next would take the old nodes for its own.
  ABSL_RETURN_IF_ERROR(Write(store, {{Kind::kDelete, placement::RosterKey().stored}}));
  ABSL_ASSIGN_OR_RETURN(auto renamed, placement::NameStrayKeyspaces(store));
  ABSL_RETURN_IF_ERROR(store.RaiseSafePoint(plan.safe_point, plan.floor.time()));
  ABSL_RETURN_IF_ERROR(store.Apply({.stamp = store.applied().Next(plan.floor.time())}));
  ABSL_RETURN_IF_ERROR(store.Flush());
  return renamed;
}

}  // namespace

int64_t EstimateBytes(const Plan& plan) {
  int64_t bytes = 0;
  for (const Piece& piece : plan.pieces) {
    if (piece.base == nullptr) continue;
    bytes += piece.base->store->EstimateBytes(cluster::StoredRanges(piece.keys), /*inflation=*/1);
  }
  return bytes;
}

absl::Status CheckTarget(const std::string& path) {
  if (storage::DataDir::CheckFormat(path).ok()) {
    return absl::FailedPreconditionError(
        absl::StrCat(path, " has a node's data already; give --data a new or empty directory"));
  }
  return storage::DataDir::CheckUsable(path);
}

absl::StatusOr<std::vector<std::string>> Assemble(const Plan& plan, const std::string& path,
                                                  const Options& options,
                                                  absl::FunctionRef<void(int64_t)> progress) {
  ABSL_RETURN_IF_ERROR(CheckTarget(path));
  // Within it, since it may be a mount point.
  const std::string draft = path + "/.recovering";
  const auto discard = [&] {
    std::error_code ignored;
    fs::remove_all(draft, ignored);
  };
  discard();
  const absl::Cleanup cleanup = discard;
  ABSL_ASSIGN_OR_RETURN(auto store, Store::Open(draft, options));
  ABSL_ASSIGN_OR_RETURN(auto renamed, Fill(plan, *store, progress));
  store.reset();
  ABSL_RETURN_IF_ERROR(storage::DataDir::MoveContents(draft, path));
  return renamed;
}

}  // namespace ebbkv::recovery
