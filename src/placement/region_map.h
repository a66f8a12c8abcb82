#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ebbkv::placement {

// The keys from `begin` up to, but not including, `end`. An empty end is no bound.
struct Bounds {
  std::string begin;
  std::string end;

  bool Contains(std::string_view key) const { return begin <= key && (end.empty() || key < end); }
};

// A region as clients are told of it.
struct Route {
  uint64_t region_id;
  uint64_t version;
  uint64_t peer_id;  // Its leader.
  uint64_t store_id;
  Bounds bounds;
  // The same in memcomparable form. Clients of API V1 compare their plain keys with these, so for
  // them these are the bounds.
  Bounds published;
};

// Which region holds which keys. The regions have no gaps, and lookups use their published bounds.
// Thread-safe.
class RegionMap {
 public:
  static constexpr uint64_t kLoneStoreId = 1;

  // A node alone has one log, but shows it as two regions, the second starting at a key that no one
  // uses. Rust's client takes a scan that reaches the last region for unfinished, and starts again.
  static RegionMap ForLoneNode();

  // Each is null if there is no such region.
  const Route* Find(uint64_t region_id) const;
  const Route* Before(const Route& route) const;

  const Route& Locate(std::string_view key) const;
  std::span<const Route> Overlapping(const Bounds& bounds) const;

 private:
  std::vector<Route> routes_;  // In key order.
};

}  // namespace ebbkv::placement
