#pragma once

#include <string_view>

#include "absl/status/status.h"

namespace google::protobuf {
class MessageLite;
}

namespace ebbkv::rpc {

using Message = google::protobuf::MessageLite;

// One end of one call, until Finish(). Thread-safe, and no method waits. At most one read
// and one write may be under way.
class Stream {
 public:
  // The host and port that the client dialled.
  virtual std::string_view authority() const = 0;
  // The client has gone, or its deadline has passed.
  virtual bool canceled() const = 0;

  // `into` has to stay until Handler::OnRead().
  virtual void Read(Message& into) = 0;
  // Messages have to be under 2 GiB, which is protobuf's limit.
  virtual void Write(const Message& message) = 0;
  // Every call has to be finished by one of these, with no write under way.
  virtual void Finish(const absl::Status& status) = 0;
  virtual void FinishWith(const Message& last) = 0;
  // Makes the read and the write that are under way, and all later ones, fail.
  virtual void Cancel() = 0;

 protected:
  ~Stream() = default;
};

// Serves one call. It is called on gRPC's threads, which it must not hold up.
class Handler {
 public:
  virtual ~Handler() = default;

  virtual void Start() = 0;
  // OutOfRange if no more will come; InvalidArgument if the message is malformed.
  virtual void OnRead(const absl::Status& status) = 0;
  // If not `sent`, the client has gone.
  virtual void OnWritten(bool sent) = 0;
  // At the client's end only, after Finish(): how the call ended.
  virtual void OnEnded(const absl::Status& /*status*/) {}
};

}  // namespace ebbkv::rpc
