#include "sync/sender.h"

#include <ebbkv_feed.pb.h>

#include <utility>

#include "absl/status/status_macros.h"
#include "kv/key.h"

namespace ebbkv::sync {

absl::Status Sender::Add(const kv::Change& change) {
  constexpr size_t kFullCallBytes = 512 * kKiB;
  if (changes_.empty()) first_key_ = change.key;
  change.AppendTo(changes_);
  return changes_.size() >= kFullCallBytes ? SendCall() : absl::OkStatus();
}

absl::Status Sender::Flush() {
  if (!changes_.empty()) ABSL_RETURN_IF_ERROR(SendCall());
  return calls_.Wait();
}

absl::Status Sender::SendCall() {
  v1::Application call;
  call.set_changes(std::exchange(changes_, {}));
  return calls_.Add(1, [this, call = std::move(call), key = first_key_]() mutable {
    return cluster_.Retry(kv::Keyspace::PlaceOf(key), [&](const bulk::Route& route) {
      return lease_.Attempt([&](Time expires) {
        call.set_expires_ms(ToUnixMillis(expires));
        v1::StandbyTime now;
        return cluster_.Call(route, "Standby/Apply", call, now);
      });
    });
  });
}

}  // namespace ebbkv::sync
