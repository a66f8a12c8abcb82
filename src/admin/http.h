#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "admin/http_message.h"
#include "base/address.h"
#include "tls/files.h"

namespace httplib {
class Server;
}

// The little HTTP that we need, so that only one file has to compile cpp-httplib.
namespace ebbkv::admin {

// Serves on threads of its own until it is destroyed.
class HttpServer {
 public:
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  // AlreadyExists if the address is taken. `handler` is called from several threads.
  // With a certificate in `tls` it speaks HTTPS, and asks clients for none.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(Address address, const tls::Files& tls,
                                                           Handler handler);
  ~HttpServer();

  // With the port that was chosen, if 0 was asked for.
  const Address& address() const { return address_; }

 private:
  explicit HttpServer(const tls::Files& tls);

  std::unique_ptr<httplib::Server> server_;
  Address address_;
  std::jthread thread_;
};

// Unavailable if no answer comes in time.
absl::StatusOr<HttpResponse> SendHttp(const std::string& host_port, const tls::Files& tls,
                                      std::chrono::milliseconds timeout,
                                      const HttpRequest& request);

}  // namespace ebbkv::admin
