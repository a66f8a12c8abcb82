#include "cluster/ingestion.h"

#include <utility>

#include "absl/status/status_macros.h"
#include "absl/synchronization/mutex.h"
#include "storage/staged_table.h"

namespace ebbkv::cluster {

struct Ingestion::Tether {
  absl::Status Ingest(storage::Store& store, const storage::LoadedTable& table, Time now) {
    storage::StagedTable staged(store);
    ABSL_RETURN_IF_ERROR(staged.Write(table));
    // Once the replica has gone, its range may be another's.
    const absl::MutexLock lock(mutex);
    return cut ? absl::OkStatus() : staged.Ingest(now);
  }

  absl::Mutex mutex;
  bool cut = false;  // Only the loop changes it, under the mutex.
};

Ingestion::Ingestion(Context& context, storage::LoadedTable table, Time now,
                     std::function<void()> wake)
    : tether_(std::make_shared<Tether>()) {
  context.movers.Run(
      [this, &context, tether = tether_, table = std::move(table), now, wake = std::move(wake)] {
        context.loop.Run([this, tether, wake, status = tether->Ingest(context.store, table, now)] {
          if (tether->cut) return;
          outcome_ = status;
          wake();
        });
      });
}

Ingestion::~Ingestion() {
  const absl::MutexLock lock(tether_->mutex);
  tether_->cut = true;
}

}  // namespace ebbkv::cluster
