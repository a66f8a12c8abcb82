#include "storage/feed_terms.h"

#include <algorithm>

#include "base/coding.h"
#include "storage/collectable.h"

namespace ebbkv::storage {
namespace {

constexpr uint32_t kEveryKeyspace = ~uint32_t{0};

// As kv::Keyspace lays keys out. 0 for a key that is no client's.
size_t KeyspaceBytes(std::string_view stored) {
  switch (stored.empty() ? kMetadataClass : stored.front()) {
    case 1:
    case 3:
    case 4:
    case kNewestClass:
      return 1;
    case 2:
    case kNewestClass + 1:
      return stored.size() < 5 ? 0 : 5;
    default:
      return 0;
  }
}

bool IsInKeyspace(std::string_view stored, std::optional<uint32_t> keyspace) {
  const size_t bytes = KeyspaceBytes(stored);
  if (bytes == 0 || !keyspace) return bytes != 0;
  return *keyspace ==
         (bytes == 1 ? Scope::kApiV1 : ByteReader(stored.substr(1)).Read<uint32_t>() & 0xffffff);
}

// The newest version of a transaction's key is a delete if it ends at its own commit.
bool IsDeletion(std::string_view version) {
  ByteReader reader(version);
  reader.Read<uint64_t>();
  const auto commit = reader.Read<uint64_t>();
  return reader.Read<uint64_t>() == commit;
}

}  // namespace

bool Scope::Contains(std::string_view stored) const {
  return IsInKeyspace(stored, keyspace) && stored.substr(KeyspaceBytes(stored)).starts_with(prefix);
}

KeyRange Scope::Clip(const KeyRange& stored) const {
  if (!IsInKeyspace(stored.begin, keyspace)) return {};
  return stored.Intersect(
      KeyRange::WithPrefix(stored.begin.substr(0, KeyspaceBytes(stored.begin)) + prefix));
}

std::optional<FeedTerms> FeedTerms::Decode(std::string_view bytes) {
  if (bytes.empty()) return FeedTerms();
  ByteReader reader(bytes);
  FeedTerms terms{.revision = reader.Read<uint64_t>()};
  if (const auto held = reader.Read<int64_t>(); held != 0) terms.held_at = FromUnixMillis(held);
  while (reader.ok() && !reader.at_end()) {
    Scope& scope = terms.scopes.emplace_back();
    if (const auto id = reader.Read<uint32_t>(); id != kEveryKeyspace) scope.keyspace = id;
    scope.prefix = reader.ReadSized();
    scope.expirations = reader.Read<uint8_t>() != 0;
  }
  return reader.ok() ? std::optional(terms) : std::nullopt;
}

std::string FeedTerms::Encode() const {
  std::string bytes;
  AppendBigEndian(bytes, revision);
  AppendBigEndian(bytes, ToUnixMillis(held_at.value_or(Time())));
  for (const Scope& scope : scopes) {
    AppendBigEndian(bytes, scope.keyspace.value_or(kEveryKeyspace));
    AppendSized(bytes, scope.prefix);
    bytes += static_cast<char>(scope.expirations);
  }
  return bytes;
}

bool FeedTerms::Adopt(const FeedTerms& other) {
  const bool is_newer = other.revision > revision || other.held_at > held_at;
  held_at = std::max(held_at, other.held_at);
  if (other.revision > revision) {
    revision = other.revision;
    scopes = other.scopes;
  }
  return is_newer;
}

bool FeedTerms::Captures(std::string_view stored) const {
  return std::ranges::any_of(scopes, [&](const Scope& scope) { return scope.Contains(stored); });
}

bool FeedTerms::Watches(std::string_view stored) const {
  return std::ranges::any_of(
      scopes, [&](const Scope& scope) { return scope.expirations && scope.Contains(stored); });
}

bool FeedTerms::WatchesAny() const { return std::ranges::any_of(scopes, &Scope::expirations); }

bool FeedTerms::Spares(std::string_view stored, const Record& record) const {
  if (!record.deadline) return Watches(stored) && !IsDeletion(record.value);
  return (held_at && *record.deadline > *held_at) || Watches(stored);
}

}  // namespace ebbkv::storage
