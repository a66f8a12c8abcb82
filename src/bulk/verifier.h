#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "bulk/batch.h"
#include "bulk/cluster.h"

namespace ebbkv::bulk {

// The rows that a cluster lacks before their time, or has with another value or deadline.
struct Differences {
  void Add(std::string_view key) { Add({1, std::string(key)}); }
  void Add(const Differences& other);

  int64_t count = 0;
  std::string first_key;  // As it is stored.
};

// Whether the range of the digest has those rows, and no others.
bool Matches(Rows rows, const v1::DigestReply& digest);

// `rows` are in order, and in one keyspace. Other keys may lie among them, and any may expire.
absl::StatusOr<Differences> Verify(Cluster& cluster, Rows rows);

}  // namespace ebbkv::bulk
