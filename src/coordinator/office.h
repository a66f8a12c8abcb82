#pragma once

#include <ebbkv_peer.pb.h>

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "coordinator/calls.h"
#include "coordinator/watch_table.h"

namespace ebbkv::coordinator {

// What a node does with all that other nodes send it. Thread-safe, and no method waits.
class Office {
 public:
  virtual pb::Frame::Hello HelloTo(NodeId node) const = 0;
  // The error tells the sender why it is refused, and the remedy.
  virtual absl::Status Greet(const pb::Frame::Hello& hello) = 0;
  // PermissionDenied if the sender has been removed.
  virtual absl::Status Receive(NodeId from, pb::Packet packet) = 0;
  virtual void Answer(pb::Call call, std::shared_ptr<WatchTable> watches, Respond respond) = 0;
  // That node has not accepted our hello.
  virtual void OnRefused(NodeId by, const std::string& address, const absl::Status& why) = 0;

 protected:
  ~Office() = default;
};

}  // namespace ebbkv::coordinator
