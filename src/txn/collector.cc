#include "txn/collector.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/coding.h"

namespace ebbkv::txn {
namespace {

constexpr int kMaxLedgerAttempts = 16;

}  // namespace

absl::StatusOr<Ledger> Ledger::Decode(std::string_view bytes) {
  if (bytes.empty()) return Ledger();
  ByteReader reader(bytes);
  Ledger ledger{Stamp(reader.Read<uint64_t>()), Stamp(reader.Read<uint64_t>())};
  while (reader.ok() && !reader.at_end()) {
    Hold& hold = ledger.holds[reader.ReadSized()];
    hold = {Stamp(reader.Read<uint64_t>()), FromUnixMillis(reader.Read<int64_t>())};
  }
  if (reader.ok()) return ledger;
  return absl::DataLossError("the record of the safe point is damaged; restore the data directory");
}

std::string Ledger::Encode() const {
  std::string bytes;
  AppendBigEndian(bytes, safe_point.bits());
  AppendBigEndian(bytes, cleared.bits());
  for (const auto& [name, hold] : holds) {
    AppendSized(bytes, name);
    AppendBigEndian(bytes, hold.at.bits());
    AppendBigEndian(bytes, ToUnixMillis(hold.until));
  }
  return bytes;
}

Stamp Ledger::Limit() const {
  Stamp limit = mvcc::kEndOfTime;
  for (const auto& [name, hold] : holds) limit = std::min(limit, hold.at);
  return limit;
}

absl::StatusOr<Ledger> Collector::Update(absl::FunctionRef<absl::Status(Ledger&, Stamp)> change) {
  for (int attempt = 0; attempt < kMaxLedgerAttempts; ++attempt) {
    ABSL_ASSIGN_OR_RETURN(const kv::Result stored, courier_.Call({{kv::Get{kv::SafePointKey()}}}));
    ABSL_ASSIGN_OR_RETURN(Ledger ledger, Ledger::Decode(stored.value));
    ABSL_ASSIGN_OR_RETURN(const Stamp now, courier_.TakeTimestamp());
    absl::erase_if(ledger.holds, [&](const auto& hold) { return hold.second.until <= now.time(); });
    const std::string before = ledger.Encode();
    ABSL_RETURN_IF_ERROR(change(ledger, now));
    if (ledger.Encode() == before) return ledger;

    // This also syncs all that a sweep has written.
    ABSL_ASSIGN_OR_RETURN(const bool swapped,
                          courier_.Swap(kv::SafePointKey(), stored, ledger.Encode()));
    if (swapped) return ledger;
  }
  return absl::AbortedError("others keep changing the safe point; try again");
}

absl::StatusOr<Ledger> Collector::Read() {
  return Update([](Ledger&, Stamp) { return absl::OkStatus(); });
}

absl::StatusOr<Ledger> Collector::Advance(Stamp target) {
  Stamp cleared;
  return Update([&](Ledger& ledger, Stamp now) -> absl::Status {
    target = std::min({target, now, ledger.Limit()});
    if (target <= ledger.safe_point) return absl::OkStatus();
    // A sweep clears the way up to the present, so it is seldom needed.
    if (target > std::max(cleared, ledger.cleared)) {
      ABSL_ASSIGN_OR_RETURN(cleared, resolver_.Sweep(target, now));
    }
    ledger.cleared = std::max(ledger.cleared, cleared);
    ledger.safe_point = target;
    return absl::OkStatus();
  });
}

absl::StatusOr<Ledger> Collector::Hold(const std::string& name, std::optional<Stamp> at,
                                       Millis duration) {
  if (name.empty() || name.size() > kMaxNameBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("a hold needs a name; give one of 1 to ", kMaxNameBytes, " bytes"));
  }
  return Update([&](Ledger& ledger, Stamp now) {
    if (at && *at < ledger.safe_point) {
      return absl::OutOfRangeError(absl::StrCat("the safe point ", ledger.safe_point.bits(),
                                                " has passed ", at->bits(), "; hold a later time"));
    }
    ledger.holds[name] = {at.value_or(ledger.safe_point),
                          now.time() + std::min(duration, Time::max() - now.time())};
    if (ledger.holds.size() <= kMaxHolds) return absl::OkStatus();
    return absl::ResourceExhaustedError(absl::StrCat("the safe point has its limit of ", kMaxHolds,
                                                     " holds; run `ebbkv safe-point release`"));
  });
}

absl::StatusOr<Ledger> Collector::Release(const std::string& name) {
  return Update([&](Ledger& ledger, Stamp) {
    if (ledger.holds.erase(name) == 1) return absl::OkStatus();
    return absl::NotFoundError(absl::StrCat("there is no hold named '",
                                            absl::CHexEscape(name.substr(0, kMaxNameBytes)),
                                            "'; see `ebbkv safe-point show`"));
  });
}

}  // namespace ebbkv::txn
