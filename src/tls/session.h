#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "tls/context.h"

struct ssl_st;

namespace ebbkv::tls {

// The server's side of TLS on a socket that does not block. It asks for no client certificate, and
// shakes hands during the first reads. Not thread-safe.
class Session {
 public:
  enum class State : uint8_t { kDone, kWantsRead, kWantsWrite, kClosed };
  struct Progress {
    State state;
    size_t bytes;
  };

  // `socket` stays the caller's.
  Session(const Context& context, int socket);

  Progress Read(std::span<char> into);
  // Sends what it can. The next call has to start with the bytes that are left.
  Progress Write(std::string_view bytes);
  // Tells the client that no more will come, if that can be sent at once.
  void EndOutput();

 private:
  Progress Judge(int result, size_t bytes);

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
};

}  // namespace ebbkv::tls
