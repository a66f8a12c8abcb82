#pragma once

#include <ebbkv_feed.pb.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "feed/event_format.h"
#include "kv/change.h"
#include "kv/key.h"
#include "storage/feed_terms.h"

namespace ebbkv::feed {

// The raw keys that an event's keyspace stands for, if those are of API V1.
std::optional<kv::Keyspace> FindInApiV1(std::string_view name);

// Turns what a cluster stores into the events of one feed. Not thread-safe.
class Decoder {
 public:
  // NotFound if the keyspace is gone without a trace.
  using NameKeyspace = std::function<absl::StatusOr<v1::KeyspaceName>(uint32_t id)>;

  Decoder(storage::Scope scope, NameKeyspace name_keyspace)
      : scope_(std::move(scope)), name_keyspace_(std::move(name_keyspace)) {}

  absl::Status Decode(const v1::Changes::Record& record, EventVisitor visit);
  // For a page of the snapshot with which a feed starts.
  absl::Status DecodeSnapshot(std::string_view table, Stamp start, EventVisitor visit);

 private:
  absl::Status Tell(const kv::Change& change, EventVisitor visit);
  absl::Status TellRange(const kv::Change& change, EventVisitor visit);
  absl::Status TellTable(const kv::Change& change, EventVisitor visit);
  // Sets all that follows from the key. False if no client can reach that any more.
  absl::StatusOr<bool> Begin(Event::Type type, std::string_view stored_key);
  void SetId(uint64_t origin, uint64_t number);

  const storage::Scope scope_;
  const NameKeyspace name_keyspace_;
  absl::flat_hash_map<uint32_t, v1::KeyspaceName> names_;

  // Of the record at hand.
  Stamp stamp_;
  uint64_t origin_ = 0;
  uint64_t number_ = 0;  // It counts the changes outside the scope too, so feeds agree on ids.
  std::string transaction_;
  Event event_;
};

}  // namespace ebbkv::feed
