#pragma once

#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace ebbkv::cli {

// What `playground --load` sends, for as long as it lives: sessions, cached pages, rate limits and
// permanent profiles, with a crowd that moves from one range of keys to the next. The set of keys
// is bounded, at under 100 MB, and it rides out failures.
class Traffic {
 public:
  // Flags for `ebbkv serve` under which this much data makes regions split, move and merge.
  static std::vector<std::pair<std::string, std::string>> ServeFlags();

  // Takes the gRPC addresses of nodes. It creates the keyspaces that are missing.
  static absl::StatusOr<std::unique_ptr<Traffic>> Start(const std::vector<std::string>& addresses);
  // All stop at once, as each may have a request to wait for.
  ~Traffic() {
    for (std::jthread& client : clients_) client.request_stop();
  }

 private:
  std::vector<std::jthread> clients_;
};

}  // namespace ebbkv::cli
