#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/options.h"
#include "query/function.h"

// The subcommands that talk to a running node, with their flags already parsed. An error names
// cause and remedy.
namespace ebbkv::cli {

struct ToolFlags {
  client::Options node;
  bool json = false;
};

struct StatusFlags : ToolFlags {
  bool over_grpc = false;  // Or else over HTTP, with the next two.
  std::string http_address = "127.0.0.1:20180";
  std::string password;
  std::optional<Millis> wait_healthy;
};
absl::Status ShowStatus(const StatusFlags& flags);
absl::Status AcceptClock(const StatusFlags& flags);

struct KeyspaceFlags : ToolFlags {
  std::string name;
  std::optional<Millis> default_ttl;
  bool yes = false;
};
absl::Status CreateKeyspace(const KeyspaceFlags& flags);
absl::Status ListKeyspaces(const KeyspaceFlags& flags);
absl::Status DropKeyspace(const KeyspaceFlags& flags);

struct HoldFlags : ToolFlags {
  std::string name;
  std::optional<uint64_t> at;
  Millis duration = std::chrono::hours(1);
};
absl::Status ShowSafePoint(const ToolFlags& flags);
absl::Status HoldSafePoint(const HoldFlags& flags);
absl::Status ReleaseSafePoint(const HoldFlags& flags);

struct DataFlags : ToolFlags {
  std::string keyspace;
  bool hex = false;  // Keys and values are typed and printed so.
};

struct NodeFlags : ToolFlags {
  uint64_t node_id = 0;
  bool wait = false;
};
absl::Status ListNodes(const ToolFlags& flags);
absl::Status DrainNode(const NodeFlags& flags);
absl::Status HandOverLeaders(const ToolFlags& flags);
absl::Status RemoveNode(const NodeFlags& flags);

struct RegionFlags : DataFlags {
  uint64_t region = 0;
  std::optional<std::string> key;
  uint64_t node_id = 0;
};
absl::Status ListRegions(const RegionFlags& flags);
absl::Status SplitRegion(const RegionFlags& flags);
absl::Status MergeRegion(const RegionFlags& flags);
absl::Status TransferRegion(const RegionFlags& flags);

struct KeyFlags : DataFlags {
  std::string key;
};
absl::Status Get(const KeyFlags& flags);
absl::Status ShowTtl(const KeyFlags& flags);

struct PutFlags : KeyFlags {
  std::optional<std::string> value;  // Or else standard input.
  std::optional<Millis> ttl;
};
absl::Status Put(const PutFlags& flags);

struct DeleteFlags : DataFlags {
  std::vector<std::string> keys;
};
absl::Status Delete(const DeleteFlags& flags);

struct RangeFlags : DataFlags {
  std::optional<std::string> prefix;
  std::string from;
  std::optional<std::string> to;
  std::optional<int64_t> limit;
  bool keys_only = false;
};

struct ScanFlags : RangeFlags {
  bool reverse = false;
};
absl::Status Scan(const ScanFlags& flags);

struct QueryFlags : RangeFlags {
  query::Function function{};
  std::string field;
  std::optional<std::string> match;
  std::optional<Millis> min_ttl;
  std::optional<Millis> max_ttl;
  std::vector<std::string> where;
  std::vector<Millis> buckets;
};
absl::Status Query(const QueryFlags& flags);

}  // namespace ebbkv::cli
