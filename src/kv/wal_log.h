#pragma once

#include "absl/synchronization/notification.h"
#include "base/cork.h"
#include "base/thread_pool.h"
#include "kv/log.h"
#include "storage/store.h"

namespace ebbkv::kv {

// The log of a node that runs alone: RocksDB's WAL, so committing and applying are one write.
class WalLog final : public Log {
 public:
  // `store` must outlive the log.
  explicit WalLog(storage::Store& store) : store_(store) {}

  Time floor() const override { return store_.floor(); }
  Stamp last_stamp() const override { return store_.applied(); }
  absl::Status Admit(const Request& /*request*/) const override {
    return closed_ ? absl::FailedPreconditionError("the node is in a cluster now; try again")
                   : absl::OkStatus();
  }
  int64_t max_write_bytes() const override { return kMaxTransferBytes; }

  void RequestTurn(Proposer& proposer) override {
    Cork::Defer([this, &proposer] { writer_.Run([this, &proposer] { TakeTurn(proposer); }); });
  }

  // Waits for the turn under way. Later ones admit nothing, so it never writes again.
  void Close() {
    absl::Notification closed;
    writer_.Run([&] {
      closed_ = true;
      closed.Notify();
    });
    closed.WaitForNotification();
  }

 private:
  void TakeTurn(Proposer& proposer) {
    const auto entry = proposer.Propose();
    proposer.Settle(entry ? store_.Apply(*entry) : absl::OkStatus());
  }

  storage::Store& store_;
  bool closed_ = false;  // Belongs to the writer.
  ThreadPool writer_{"ebbkv-log", 1};
};

}  // namespace ebbkv::kv
