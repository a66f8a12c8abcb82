#include "changes/watermark.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "changes/tour.h"

namespace ebbkv::changes {
namespace {

constexpr size_t kSealsAtOnce = 1024;
constexpr int64_t kLocksInPage = 1024;
// A younger transaction is left to end by itself, since one that is pushed has to commit again.
constexpr Millis kLockPatience{300};
constexpr Millis kNoticeableDelay{1000};

class Settler {
 public:
  Settler(txn::Service& transactions, const storage::Scope& scope, Stamp now)
      : transactions_(transactions), scope_(scope), now_(now), watermark_{now} {}

  absl::StatusOr<Watermark> Run() {
    std::vector<KeyRange> locked;
    ABSL_RETURN_IF_ERROR(SealAll(locked));
    for (const KeyRange& places : locked) {
      for (const char key_class : mvcc::kKeyClasses) {
        ABSL_RETURN_IF_ERROR(PassLocks(kv::InClass(key_class, places)));
      }
    }
    // A lock that has gone meanwhile may have left an alarm that is due already.
    if (scope_.expirations && !locked.empty()) ABSL_RETURN_IF_ERROR(SealAll(locked));
    return watermark_;
  }

 private:
  void HoldAt(Stamp stamp, const auto&... cause) {
    if (stamp >= watermark_.stamp) return;
    watermark_.stamp = stamp;
    if (now_.time() - stamp.time() > kNoticeableDelay) watermark_.delay = absl::StrCat(cause...);
  }

  static std::string Shown(std::string_view key) { return absl::CHexEscape(key.substr(0, 60)); }

  absl::Status SealAll(std::vector<KeyRange>& locked) {
    const auto seal = [&](const KeyRange& places) { return SealRequest(places, now_); };
    const auto take = [&](const KeyRange& places, kv::Request& sealed) {
      const kv::Result& result = sealed.results.front();
      ++watermark_.regions;
      if (result.found) locked.push_back(places);
      if (scope_.expirations && HasPassed(result.deadline, now_.time())) {
        HoldAt(Stamp::LastAt(std::max(*result.deadline - Millis(1), Time())),
               "expiries are being worked off in the region that starts at '", Shown(places.begin),
               "'");
      }
      return absl::OkStatus();
    };
    watermark_.regions = 0;
    return TourRegions(transactions_.courier().links(), kSealsAtOnce, seal, take);
  }

  absl::Status PassLocks(KeyRange keys) {
    while (true) {
      ABSL_ASSIGN_OR_RETURN(const txn::Reply page, transactions_.courier().Call(
                                                       mvcc::ScanLocks{now_, keys, kLocksInPage}));
      for (const mvcc::Row& row : page.rows) {
        if (scope_.Contains(row.key)) ABSL_RETURN_IF_ERROR(PassLock(row, keys));
      }
      if (std::ssize(page.rows) < kLocksInPage) return absl::OkStatus();
      keys.begin = Successor(page.rows.back().key);
    }
  }

  absl::Status PassLock(const mvcc::Row& row, const KeyRange& in_region) {
    const mvcc::Lock& lock = *row.lock;
    // It takes its commit's timestamp once it has been prewritten.
    if (lock.kind == mvcc::Lock::Kind::kPessimistic || lock.min_commit > now_) {
      return absl::OkStatus();
    }
    if (now_.time() - lock.start.time() >= kLockPatience) {
      const auto [known, is_new] = passages_.try_emplace({lock.start, in_region.end});
      if (is_new) {
        ABSL_ASSIGN_OR_RETURN(known->second, transactions_.Pass(lock, now_, in_region));
      }
      if (known->second != txn::Passage::kBlocked) return absl::OkStatus();
    }
    HoldAt(Stamp(std::max(mvcc::After(lock.start), lock.min_commit).bits() - 1), "transaction ",
           lock.start.bits(), " has yet to end, and holds '",
           Shown(kv::Keyspace::ClientKey(row.key)), "'");
    return absl::OkStatus();
  }

  txn::Service& transactions_;
  const storage::Scope& scope_;
  const Stamp now_;
  Watermark watermark_;
  // By transaction, and by the end of the range in which it was met.
  absl::btree_map<std::pair<Stamp, std::string>, txn::Passage> passages_;
};

}  // namespace

absl::StatusOr<Watermark> Settle(txn::Service& transactions, const storage::Scope& scope) {
  ABSL_ASSIGN_OR_RETURN(const Stamp now, transactions.courier().TakeTimestamp());
  return Settler(transactions, scope, now).Run();
}

}  // namespace ebbkv::changes
