#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "rpc/stream.h"

namespace ebbkv::rpc {

// A method that takes one request, or a stream of them that are answered one by one.
enum class Arity : uint8_t { kUnary, kStream };

// A request that waits for its response.
template <typename Request, typename Response>
class Call final : public Handler {
 public:
  using Method = std::function<void(Call&)>;

  Call(Stream& stream, Arity arity, const Method& method)
      : stream_(stream), arity_(arity), method_(method) {}

  Request request;
  Response response;
  // Whatever the method wants kept until the call is over, and its response has gone out.
  std::shared_ptr<void> kept;
  const Stream& stream() const { return stream_; }

  // Sends the response, or else ends the call with the error. The method has to call this once, on
  // any thread, and then leave the call alone.
  void Reply(const absl::Status& status = absl::OkStatus()) {
    if (!status.ok()) {
      stream_.Finish(status);
    } else if (arity_ == Arity::kUnary) {
      stream_.FinishWith(response);
    } else {
      stream_.Write(response);
    }
  }

  void Start() override { stream_.Read(request); }

  void OnRead(const absl::Status& status) override {
    if (status.ok()) {
      method_(*this);
    } else {
      const bool ended_well = arity_ == Arity::kStream && absl::IsOutOfRange(status);
      stream_.Finish(ended_well ? absl::OkStatus() : status);
    }
  }

  // If the client has gone, the read says so.
  void OnWritten(bool /*sent*/) override {
    response.Clear();
    stream_.Read(request);
  }

 private:
  Stream& stream_;
  Arity arity_;
  const Method& method_;
};

// The methods that a server has, by paths such as "/pdpb.PD/GetMembers".
class Router {
 public:
  using Factory = std::function<std::shared_ptr<Handler>(Stream&)>;

  void Add(std::string_view path, Factory factory) { factories_[path] = std::move(factory); }

  template <typename Request, typename Response>
  void Add(const std::string& path, Arity arity, Call<Request, Response>::Method method) {
    Add(path, [arity, method = std::move(method)](Stream& stream) {
      return std::make_shared<Call<Request, Response>>(stream, arity, method);
    });
  }

  // Null if there is no such method. The router must outlive the handler, unchanged.
  std::shared_ptr<Handler> Open(std::string_view path, Stream& stream) const {
    const auto found = factories_.find(path);
    return found == factories_.end() ? nullptr : found->second(stream);
  }

 private:
  absl::flat_hash_map<std::string, Factory> factories_;
};

}  // namespace ebbkv::rpc
