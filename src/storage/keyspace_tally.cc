#include "storage/keyspace_tally.h"

#include <array>

#include "storage/collectable.h"
#include "storage/feed_terms.h"
#include "storage/record.h"

namespace ebbkv::storage {

// As kv::Keyspace lays keys out: a class, which only for API V2 is followed by four more bytes.
KeyspaceTag TagOf(std::string_view key) {
  constexpr char kRawV2 = 2;
  std::array<char, sizeof(uint64_t)> prefix{};
  key.copy(prefix.data(), key.starts_with(kRawV2) ? 5 : 1);
  if (IsTxnLock(key)) prefix.front() = kDecisionClass;
  if (IsCollectable(key)) prefix.front() = kNewestClass;
  if (key.starts_with(kChangesClass) || key.starts_with(kAlarmsClass)) prefix.front() = kTermsClass;
  return KeyspaceTag{ByteReader({prefix.data(), prefix.size()}).Read<uint64_t>()};
}

Tally Tally::Decode(ByteReader& reader) {
  return {.record_bytes = reader.Read<int64_t>(),
          .tombstone_bytes = reader.Read<int64_t>(),
          .expiring_key_bytes = reader.Read<int64_t>(),
          .expiry = ExpiryHistogram::Decode(reader)};
}

void Tally::Encode(std::string& out) const {
  AppendBigEndian(out, record_bytes);
  AppendBigEndian(out, tombstone_bytes);
  AppendBigEndian(out, expiring_key_bytes);
  expiry.Encode(out);
}

int64_t Tally::ExpiredValueBytes(Time time) const {
  const int64_t expired = expiry.ExpiredBy(time);
  if (expired == 0) return 0;
  const double share =
      static_cast<double>(expired) / static_cast<double>(expiry.ExpiredBy(Time::max()));
  return expired - static_cast<int64_t>(share * static_cast<double>(expiring_key_bytes));
}

void TallyBuilder::AddPut(std::string_view key, int64_t bytes, Deadline deadline) {
  tally_.record_bytes += bytes;
  if (!deadline) return;
  tally_.expiring_key_bytes += std::ssize(key);
  expiry_.Add(*deadline, bytes);
}

Tally TallyBuilder::Build() const {
  Tally tally = tally_;
  tally.expiry = expiry_.Build();
  return tally;
}

TallyBuilder& KeyspaceTallies::Of(std::string_view key) {
  KeyspaceTag tag = TagOf(key);
  if (builders_.size() >= max_keyspaces_ && !builders_.contains(tag)) tag = KeyspaceTag::kUntold;
  return builders_.try_emplace(tag, max_samples_).first->second;
}

std::vector<KeyspaceTally> KeyspaceTallies::Build() const {
  std::vector<KeyspaceTally> tallies;
  tallies.reserve(builders_.size());
  for (const auto& [tag, builder] : builders_) tallies.push_back({tag, builder.Build()});
  return tallies;
}

}  // namespace ebbkv::storage
