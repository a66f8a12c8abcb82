#include "cluster/snapshot_sender.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "cluster/state_machine.h"

namespace ebbkv::cluster {
namespace {

using Receipt = pb::Envelope::Receipt;

constexpr size_t kMaxOutgoing = 4;
constexpr int kResendTicks = 10;

}  // namespace

void SnapshotSender::Start(const Link& link, const pb::Record& record) {
  for (const auto& [id, transfer] : transfers_) {
    if (transfer.link.region == link.region && transfer.link.theirs == link.theirs) return;
  }
  const pb::Region& region = record.shape().region();
  if (transfers_.size() == kMaxOutgoing || !context_.neighbors.IsUp(link.node) ||
      PeerWithId(region, link.theirs) == nullptr) {
    ended_(link, 0);
    return;
  }
  const uint64_t id = context_.random();
  Transfer& transfer = transfers_[id] = {link, record.progress().index()};
  transfer.source = std::make_shared<storage::RangeExport>(
      context_.store, StoredRanges(region), PassedIn(record.progress()),
      absl::StrCat(storage::DataDir::SnapshotsPath(context_.store.path()), "/out-", id));
  transfer.step.set_transfer(id);
  *transfer.step.mutable_offer() = record;
  Send(transfer);
}

void SnapshotSender::Send(const Transfer& transfer) {
  *context_.outbox.Add(transfer.link).mutable_snapshot() = transfer.step;
}

void SnapshotSender::OnReceipt(const Receipt& receipt) {
  const uint64_t id = receipt.transfer();
  const auto found = transfers_.find(id);
  if (found == transfers_.end()) return;
  Transfer& transfer = found->second;
  if (transfer.building || receipt.step() != transfer.step.step()) return;
  if (receipt.verdict() != Receipt::GO_ON) {
    End(id, receipt.verdict() == Receipt::DONE);
    return;
  }
  transfer.building = true;
  context_.movers.Run([this, id, source = transfer.source] {
    context_.loop.Run(
        [this, id, chunk = source->Next()]() mutable { OnBuilt(id, std::move(chunk)); });
  });
}

void SnapshotSender::OnBuilt(uint64_t id, absl::StatusOr<storage::TableChunk> chunk) {
  const auto found = transfers_.find(id);
  if (found == transfers_.end()) return;
  if (!chunk.ok()) {
    context_.options.log(LogLevel::kWarning,
                         absl::StrCat("cannot send a snapshot: ", chunk.status().message()));
    End(id, false);
    return;
  }
  Transfer& transfer = found->second;
  transfer.building = false;
  transfer.silent_ticks = 0;
  transfer.step.clear_offer();
  transfer.step.set_step(transfer.step.step() + 1);
  transfer.step.set_table(chunk->table);
  transfer.step.set_bytes(std::move(chunk->bytes));
  Send(transfer);
}

void SnapshotSender::Tick() {
  std::vector<uint64_t> stalled;
  for (auto& [id, transfer] : transfers_) {
    if (++transfer.silent_ticks >= kSnapshotPatienceTicks && !transfer.building) {
      stalled.push_back(id);
    } else if (transfer.silent_ticks % kResendTicks == 0) {
      // While the next step is being built, this keeps the receiver waiting.
      Send(transfer);
    }
  }
  for (const uint64_t id : stalled) End(id, false);
}

void SnapshotSender::End(uint64_t id, bool arrived) {
  const Transfer transfer = std::move(transfers_.extract(id).mapped());
  ended_(transfer.link, arrived ? transfer.index : 0);
}

raft::Index SnapshotSender::LeastIndex(RegionId region) const {
  raft::Index least = std::numeric_limits<raft::Index>::max();
  for (const auto& [id, transfer] : transfers_) {
    if (transfer.link.region == region) least = std::min(least, transfer.index);
  }
  return least;
}

}  // namespace ebbkv::cluster
