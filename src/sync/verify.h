#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "bulk/cluster.h"
#include "sync/options.h"

namespace ebbkv::sync {

struct Verdict {
  struct Difference {
    std::string_view kind;  // "missing", "extra", "changed" or "duplicate".
    std::string key;        // As its client knows it.
    std::string table;
  };

  int64_t tables = 0;
  int64_t rows = 0;
  int64_t differing = 0;
  int64_t ignored = 0;  // Rows that differ as --ignore would have it.
  // Rows that differed, but that the source kept changing. Nothing is known of them.
  int64_t unsettled = 0;
  std::vector<Difference> differences;  // The first of them.
  std::vector<std::string> notes;       // Why they may differ.
};

// Compares the sources of a sync with its copy, by the rules that the sync last ran with. Both may
// be written to meanwhile. Of the options, it reads only the names, the URLs, the memory and the
// directory.
absl::StatusOr<Verdict> Verify(const Options& options, bulk::Cluster& cluster, size_t max_named);

}  // namespace ebbkv::sync
