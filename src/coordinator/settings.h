#pragma once

#include <functional>
#include <map>
#include <string>

#include "absl/status/status.h"
#include "placement/cluster_state.h"
#include "tls/files.h"

namespace ebbkv::coordinator {

struct Settings {
  std::string join;       // The gRPC address of any node of the cluster, or empty.
  std::string advertise;  // Where the others reach this node, if not where it listens.
  std::map<std::string, std::string> labels;
  tls::Files tls;

  // These count while this node leads placement.
  placement::Policy policy{.suspect_after = std::chrono::seconds(3)};
  bool plain_bounds = false;

  // Called on any thread, when the node cannot go on, such as after its removal.
  std::function<void(const absl::Status&)> on_fatal = [](const absl::Status&) {};
};

}  // namespace ebbkv::coordinator
