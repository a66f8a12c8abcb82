#pragma once

#include <grpcpp/impl/proto_utils.h>
#include <grpcpp/support/byte_buffer.h>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "rpc/stream.h"

// Between our types and gRPC's, for both ends of a call.
namespace ebbkv::rpc {

inline grpc::ByteBuffer* Encode(const Message& message, grpc::ByteBuffer& buffer) {
  bool owned = false;
  // It fails only past 2 GiB, which Stream rules out.
  static_cast<void>(grpc::SerializationTraits<Message>::Serialize(message, &buffer, &owned));
  return &buffer;
}

// What Handler::OnRead() is to be told.
inline absl::Status Decode(bool received, grpc::ByteBuffer& buffer, Message& into) {
  if (!received) return absl::OutOfRangeError("the client sent no request");
  if (grpc::SerializationTraits<Message>::Deserialize(&buffer, &into).ok()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the request is not a valid ", into.GetTypeName()));
}

inline absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

}  // namespace ebbkv::rpc
