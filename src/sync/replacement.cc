#include "sync/replacement.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/random/random.h"
#include "absl/status/status_macros.h"
#include "absl/strings/cord.h"
#include "bulk/loader.h"
#include "bulk/mandate.h"
#include "storage/digest.h"

namespace ebbkv::sync {
namespace {

constexpr std::string_view kContestedMark = "ebbkv.Contested";
constexpr size_t kRowsPerRelease = 16'384;

// A load that is cut short is not resumed, as its snapshot has gone.
class LeasedLoad final : public bulk::Mandate {
 public:
  explicit LeasedLoad(const SourceContext& context) : context_(context) {}

  uint64_t run() const override { return run_; }
  bool resumed() const override { return false; }
  std::string_view how_to_restart() const override { return "run it again"; }

  absl::Status Attempt(absl::FunctionRef<absl::Status(Deadline)> write) override {
    ABSL_RETURN_IF_ERROR(context_.CheckNotHalted());
    return context_.lease.Attempt(write);
  }
  absl::Status End(const absl::Status&) override { return absl::OkStatus(); }

 private:
  const SourceContext& context_;
  const uint64_t run_ = absl::Uniform<uint64_t>(absl::BitGen());
};

bulk::Row AsItIs(const bulk::SortedRow& row) { return row; }

}  // namespace

Replacement::Replacement(const SourceContext& context, std::span<const v1::SyncTable> tables)
    : context_(context),
      tables_(tables),
      memory_(std::max(context.options.memory / std::ssize(context.options.sources), 16 * kMiB)),
      sorter_(context.options.temp_dir, memory_, 1),
      plan_(context.cluster.region_bytes()) {}

absl::Status Replacement::Fill(size_t table, absl::FunctionRef<absl::Status(Adder)> read) {
  const Time now = context_.lease.Now();
  const bulk::Origin origin{uint64_t{table} << bulk::Origin::kOffsetBits};
  std::string stored = context_.keyspace.StoredKey("");
  const size_t prefix_bytes = stored.size();
  return sorter_.Fill([&](bulk::Sorter::Writer& writer) {
    return read([&](std::string_view key, storage::Record record) {
      if (HasPassed(record.deadline, now)) return absl::OkStatus();
      ++rows_;
      stored.resize(prefix_bytes);
      stored += key;
      return writer.Add({stored, record, storage::HashOf(stored, record)}, origin);
    });
  });
}

absl::Status Replacement::Load(const std::set<uint64_t>& clearing) {
  if (rows_ == 0 && clearing.empty()) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(sorter_.Finish());
  ABSL_RETURN_IF_ERROR(Survey());
  if (!tables_.front().shared()) return LoadAlone(!clearing.empty());
  return context_.owners.Exclusively([&] { return LoadShared(clearing); });
}

absl::Status Replacement::Survey() {
  std::string last;
  size_t table = 0;
  return sorter_.Visit(/*with_values=*/false, [&](const bulk::SortedRow& row) {
    const size_t earlier = std::exchange(table, row.origin.file());
    if (row.key == last) return Collision(row.key, tables_[earlier], tables_[table]);
    last = row.key;
    plan_.Add(kv::Keyspace::PlaceOf(row.key), std::ssize(row.key) + row.value_bytes);
    return absl::OkStatus();
  });
}

absl::Status Replacement::LoadAlone(bool clears) {
  const KeyRange range = context_.RangeOf(tables_.front());
  ABSL_RETURN_IF_ERROR(Ingest(plan_, AsItIs));
  if (!clears) return absl::OkStatus();
  Sender sender(context_.cluster, context_.lease);
  // Which also stops the comparison at once.
  const absl::Status all_are_spare = absl::OutOfRangeError("the table is empty");
  const auto remove = [&](std::string_view key, const bulk::Row* wanted, const storage::Record*) {
    if (rows_ == 0) return absl::Status(all_are_spare);
    return wanted == nullptr ? sender.Add({kv::Change::Kind::kDelete, key}) : absl::OkStatus();
  };
  absl::Status status = Compare(range, AsItIs, remove);
  if (status == all_are_spare) {
    status = sender.Add({kv::Change::Kind::kDeleteRange, range.begin, range.end});
  }
  ABSL_RETURN_IF_ERROR(status);
  return sender.Flush();
}

absl::Status Replacement::LoadShared(const std::set<uint64_t>& clearing) {
  const Owners& owners = context_.owners;
  std::vector<uint64_t> ids;
  for (const v1::SyncTable& table : tables_) ids.push_back(IdOf(table));
  const std::set<uint64_t> copied(ids.begin(), ids.end());
  std::string key;
  std::string value;
  const auto as_owner = [&](const bulk::SortedRow& row) {
    key = owners.OwnerKey(row.key);
    value = Owners::Encode(ids[row.origin.file()]);
    const storage::Record record{value, row.record.deadline};
    return bulk::Row{key, record, storage::HashOf(key, record)};
  };

  Sender sender(context_.cluster, context_.lease);
  std::vector<std::string> spare;
  const auto differs = [&](std::string_view owner_key, const bulk::Row* wanted,
                           const storage::Record* stored) {
    const uint64_t holder = stored != nullptr ? Owners::Decode(stored->value) : 0;
    if (wanted == nullptr && clearing.contains(holder)) spare.push_back(owners.RowKey(owner_key));
    if (spare.size() == kRowsPerRelease) return owners.Release(spare, sender);
    if (wanted == nullptr || copied.contains(holder) || !context_.directory.Has(holder)) {
      return absl::OkStatus();
    }
    // The comparison has kept only the hash.
    const auto claimant = std::ranges::find(ids, wanted->hash, [&](uint64_t id) {
      return storage::HashOf(owner_key, {Owners::Encode(id), wanted->record.deadline});
    });
    return Dispute(owner_key, *claimant, holder);
  };
  ABSL_RETURN_IF_ERROR(Compare(owners.RangeOf(tables_.front().prefix()), as_owner, differs));
  ABSL_RETURN_IF_ERROR(owners.Release(spare, sender));
  ABSL_RETURN_IF_ERROR(Ingest(bulk::SplitPlan(0), as_owner));
  return Ingest(plan_, AsItIs);
}

// The holder is as of an earlier place in the binlog, since when the row may have moved.
absl::Status Replacement::Dispute(std::string_view key, uint64_t claimant, uint64_t holder) const {
  const v1::SyncTable rival = context_.directory.Find(holder).value_or(v1::SyncTable());
  const v1::SyncTable own = context_.directory.Find(claimant).value_or(v1::SyncTable());
  absl::Status collision = Collision(key, rival, own);
  if (rival.source() != own.source()) {
    collision.SetPayload(kContestedMark, absl::Cord());
    return collision;
  }
  TableRecords all = context_.directory.Select([&](const v1::SyncTable& table) {
    return table.source() == own.source() && table.prefix() == own.prefix();
  });
  for (v1::SyncTable& table : all) table.set_state(v1::SyncTable::STALE);
  ABSL_RETURN_IF_ERROR(context_.directory.Save(all));
  return absl::AbortedError(collision.message());
}

absl::Status Replacement::Ingest(const bulk::SplitPlan& plan, Form form) const {
  if (rows_ == 0) return absl::OkStatus();
  LeasedLoad mandate(context_);
  bulk::Progress progress;
  bulk::Loader loader(context_.cluster, mandate, progress, plan,
                      {.memory = memory_, .verify = false});
  ABSL_RETURN_IF_ERROR(sorter_.Visit(
      /*with_values=*/true, [&](const bulk::SortedRow& row) { return loader.Add(form(row)); }));
  return loader.Finish({});
}

absl::Status Replacement::Compare(const KeyRange& range, Form form,
                                  bulk::Comparison::Visitor differs) const {
  bulk::Comparison comparison(context_.cluster, range, std::move(differs));
  ABSL_RETURN_IF_ERROR(sorter_.Visit(
      /*with_values=*/false,
      [&](const bulk::SortedRow& row) { return comparison.Add(form(row)); }));
  return comparison.Finish();
}

bool IsContested(const absl::Status& status) {
  return status.GetPayload(kContestedMark).has_value();
}

}  // namespace ebbkv::sync
