#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/time.h"
#include "bulk/notes.h"

namespace ebbkv::backup {

// What a backup consists of. docs/format.md has its JSON.
struct Manifest {
  static constexpr int kVersion = 1;

  struct Keyspace {
    std::string name;
    uint32_t id = 0;
    std::optional<Millis> default_ttl;
  };
  struct Table {
    std::string name;
    int64_t bytes = 0;
    uint64_t checksum = 0;
    int64_t keys = 0;
    int64_t record_bytes = 0;
    std::string first_key;  // As it is stored.
  };

  // DataLoss if any of it has changed.
  static absl::StatusOr<Manifest> FromJson(std::string_view text);
  std::string ToJson() const;

  int64_t Total(int64_t Table::* figure) const;

  uint64_t cluster_id = 0;
  Stamp timestamp;  // The keys of transactions are as of this.
  Time finished;    // By the cluster's time.
  std::vector<Keyspace> keyspaces;
  bulk::Notes notes;
  std::vector<Table> tables;  // In the order of their keys.
};

}  // namespace ebbkv::backup
