#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "binlog/event.h"

namespace ebbkv::binlog {

inline constexpr size_t kUuidBytes = 16;

// In lower case, with its dashes. Empty unless it is given 16 bytes.
std::string SpellUuid(std::string_view bytes);

// The transactions that a replica has. For MySQL that is a set. For MariaDB it is the last of each
// domain, whatever its number, as those need not rise after a switchover.
class GtidState {
 public:
  // Takes either server's spelling.
  static absl::StatusOr<GtidState> Parse(std::string_view text);

  void Add(const Gtid& gtid);
  std::string ToString() const;

  // Whether a server has had them all, given its gtid_executed or MariaDB's gtid_binlog_state.
  absl::StatusOr<bool> IsWithin(std::string_view history) const;
  // As MySQL's COM_BINLOG_DUMP_GTID takes it.
  std::string Encode() const;

 private:
  using Intervals = std::map<uint64_t, uint64_t>;  // The end of each by its start. None touch.

  static void AddInterval(uint64_t begin, uint64_t end, Intervals& intervals);
  bool ReadSet(std::string_view text);

  std::map<std::string, Intervals> sets_;  // Each by its origin.
  std::map<std::string, Gtid> lasts_;
};

}  // namespace ebbkv::binlog
