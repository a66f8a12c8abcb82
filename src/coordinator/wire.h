#pragma once

#include <ebbkv_peer.pb.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "rpc/stream.h"

namespace ebbkv::coordinator {

namespace pb = cluster::pb;

inline constexpr const char* kJoinPath = "/ebbkv.cluster.pb.Peers/Join";
inline constexpr const char* kIdentifyPath = "/ebbkv.cluster.pb.Peers/Identify";
inline constexpr const char* kTalkPath = "/ebbkv.cluster.pb.Peers/Talk";

// Either end of a stream of frames between two nodes. What is sent while a frame is on its way,
// or under one cork, shares the next. Thread-safe.
class Wire : public rpc::Handler {
 public:
  // Lets `add` put that many bytes in a frame. False, without that, if the wire is closed or has
  // too much waiting.
  bool Send(int64_t bytes, absl::FunctionRef<void(pb::Frame&)> add);
  // Drops what is waiting.
  void Close();
  bool closed() const;

  void Start() override;

 protected:
  Wire(rpc::Stream& stream, int64_t max_waiting_bytes)
      : stream_(stream), max_waiting_bytes_(max_waiting_bytes) {}

 private:
  struct Waiting {
    pb::Frame frame;
    int64_t bytes = 0;
  };

  // Called for one frame at a time. An error ends the call with it.
  virtual absl::Status OnFrame(pb::Frame& frame) = 0;

  void OnRead(const absl::Status& status) final;
  void OnWritten(bool sent) final;
  void BeginWriting();
  void WriteNextAndUnlock() ABSL_UNLOCK_FUNCTION(mutex_);
  void EndUseAndUnlock() ABSL_UNLOCK_FUNCTION(mutex_);

  rpc::Stream& stream_;
  const int64_t max_waiting_bytes_;
  pb::Frame incoming_;  // Belongs to the read.

  mutable absl::Mutex mutex_;
  std::deque<Waiting> waiting_ ABSL_GUARDED_BY(mutex_);
  int64_t waiting_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  bool writing_ ABSL_GUARDED_BY(mutex_) = false;
  // Reading, writing and canceling. The last to end finishes the call.
  int uses_ ABSL_GUARDED_BY(mutex_) = 1;
  std::optional<absl::Status> ending_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::coordinator
