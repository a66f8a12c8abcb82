#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/btree_map.h"
#include "storage/expiry_histogram.h"

namespace ebbkv::storage {

// The prefix that all stored keys of a keyspace share, padded with zeros, as a number. The versions
// of all transactions count as one keyspace, and their locks with the decisions.
enum class KeyspaceTag : uint64_t { kUntold = ~uint64_t{0} };
KeyspaceTag TagOf(std::string_view key);

// The sizes and deadlines of some puts and deletes.
struct Tally {
  int64_t record_bytes = 0;        // Keys and records of puts.
  int64_t tombstone_bytes = 0;     // Keys of deletes.
  int64_t expiring_key_bytes = 0;  // What is left if every expiring record becomes a tombstone.
  ExpiryHistogram expiry;

  static Tally Decode(ByteReader& reader);
  void Encode(std::string& out) const;

  int64_t bytes() const { return record_bytes + tombstone_bytes; }
  // What a rewrite frees at `time` when each expired record has to leave a tombstone.
  int64_t ExpiredValueBytes(Time time) const;
};

class TallyBuilder {
 public:
  explicit TallyBuilder(size_t max_samples) : expiry_(max_samples) {}

  // `bytes` include the key.
  void AddPut(std::string_view key, int64_t bytes, Deadline deadline);
  void AddDelete(int64_t bytes) { tally_.tombstone_bytes += bytes; }
  Tally Build() const;

 private:
  Tally tally_;
  ExpiryHistogram::Builder expiry_;
};

struct KeyspaceTally {
  KeyspaceTag keyspace;
  Tally tally;
};

// A tally for each of the first `max_keyspaces` that it meets, and one for all others.
class KeyspaceTallies {
 public:
  KeyspaceTallies(size_t max_keyspaces, size_t max_samples)
      : max_keyspaces_(max_keyspaces), max_samples_(max_samples) {}

  // The reference is good until the next call.
  TallyBuilder& Of(std::string_view key);
  // In order of their tags.
  std::vector<KeyspaceTally> Build() const;

 private:
  size_t max_keyspaces_;
  size_t max_samples_;
  absl::btree_map<KeyspaceTag, TallyBuilder> builders_;
};

}  // namespace ebbkv::storage
