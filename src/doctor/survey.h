#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/address.h"
#include "base/time.h"

// Measures a host for a node that is to run on it.
namespace ebbkv::doctor {

struct Port {
  std::string flag;
  Address address;
  bool may_move = false;  // The node would take another, if this one is in use.
};

// What the node's flags ask of the host.
struct Needs {
  std::string data;
  int64_t memory_bytes = 0;
  int64_t connections = 0;
  std::vector<Port> ports;
  bool accepts_clock = false;
};

struct SyncTimes {
  std::chrono::microseconds median;
  std::chrono::microseconds worst;
};

enum class Medium : uint8_t { kDisk, kMemory, kNetwork };

struct Survey {
  absl::Status directory;  // Why a node would refuse it.
  bool node_runs = false;  // In that directory.
  Medium medium = Medium::kDisk;
  absl::StatusOr<SyncTimes> syncs;  // Fails if nothing can be written there.
  int64_t free_bytes = 0;
  int64_t capacity_bytes = 0;
  int64_t open_files = 0;
  int64_t memory_bytes = 0;  // The host's, or its container's.
  Time wall;
  std::optional<Time> last_written;
  bool clock_is_synchronised = false;
  std::vector<absl::Status> ports;  // Of binding each of Needs::ports.
};

// It takes a few seconds at most on a disk that works, and leaves nothing behind.
Survey TakeSurvey(const Needs& needs);

}  // namespace ebbkv::doctor
