#include "cluster/snapshot_receiver.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cluster/snapshot_sender.h"

namespace ebbkv::cluster {
namespace {

using Receipt = pb::Envelope::Receipt;

constexpr size_t kMaxIncoming = 4;

}  // namespace

void SnapshotReceiver::Receive(const Link& link, const pb::Envelope::Snapshot& step) {
  const uint64_t id = step.transfer();
  const auto found = transfers_.find(id);
  if (found == transfers_.end()) {
    Reply(link, id, step.step(), step.has_offer() ? Begin(link, step) : Receipt::REFUSED);
    return;
  }
  Transfer& transfer = found->second;
  transfer.silent_ticks = 0;
  if (step.step() == transfer.step) Reply(link, id, step.step(), Receipt::GO_ON);
  if (step.step() != transfer.step + 1 || transfer.writing) return;
  transfer.writing = true;
  context_.movers.Run([this, id, target = transfer.target,
                       chunk = storage::TableChunk{step.table(), step.bytes()}] {
    context_.loop.Run([this, id, was_last = chunk.bytes.empty(), status = target->Add(chunk)] {
      OnWritten(id, was_last, status);
    });
  });
}

SnapshotReceiver::Verdict SnapshotReceiver::Begin(const Link& link,
                                                  const pb::Envelope::Snapshot& offer) {
  if (const Verdict verdict = owner_.Judge(offer.offer()); verdict != Receipt::GO_ON) {
    return verdict;
  }
  const auto is_rival = [&](const auto& other) { return other.second.link.region == link.region; };
  if (transfers_.size() == kMaxIncoming || std::ranges::any_of(transfers_, is_rival) ||
      context_.store.MeasureHeadroom().for_growth == 0) {
    return Receipt::REFUSED;
  }
  // Not the sender's number, as an offer can come twice.
  const std::string name = absl::StrCat("in-", context_.random());
  Transfer& transfer = transfers_[offer.transfer()] = {link, offer.offer()};
  transfer.record.mutable_shape()->set_ingesting(name);
  transfer.target = std::make_shared<storage::RangeImport>(
      context_.store,
      absl::StrCat(storage::DataDir::SnapshotsPath(context_.store.path()), "/", name));
  return Receipt::GO_ON;
}

void SnapshotReceiver::OnWritten(uint64_t id, bool was_last, const absl::Status& status) {
  const auto found = transfers_.find(id);
  if (found == transfers_.end()) return;
  found->second.writing = false;
  const uint64_t step = ++found->second.step;
  if (status.ok() && !was_last) {
    Reply(found->second.link, id, step, Receipt::GO_ON);
    return;
  }
  Transfer transfer = std::move(transfers_.extract(found).mapped());
  if (!status.ok()) {
    context_.options.log(LogLevel::kWarning,
                         absl::StrCat("cannot receive a snapshot: ", status.message()));
  }
  // The node may have changed since the offer.
  Verdict verdict = status.ok() ? owner_.Judge(transfer.record) : Receipt::REFUSED;
  if (verdict == Receipt::GO_ON) {
    transfer.target->Keep();
    owner_.Install(std::move(transfer.record));
    verdict = Receipt::DONE;
  }
  Reply(transfer.link, id, step, verdict);
}

void SnapshotReceiver::Tick() {
  for (auto& [id, transfer] : transfers_) ++transfer.silent_ticks;
  absl::erase_if(transfers_, [](const auto& entry) {
    return !entry.second.writing && entry.second.silent_ticks >= kSnapshotPatienceTicks;
  });
}

void SnapshotReceiver::Reply(const Link& link, uint64_t id, uint64_t step, Verdict verdict) {
  Receipt& receipt = *context_.outbox.Add(link).mutable_receipt();
  receipt.set_transfer(id);
  receipt.set_step(step);
  receipt.set_verdict(verdict);
}

}  // namespace ebbkv::cluster
