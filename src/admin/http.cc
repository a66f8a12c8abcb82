#include "admin/http.h"

#include <httplib.h>

#include <utility>

#include "base/periodic_thread.h"

namespace ebbkv::admin {
namespace {

constexpr size_t kThreads = 4;
// A browser opens six connections, and some of them before it has anything to ask.
constexpr size_t kMaxThreads = 64;
constexpr size_t kMaxWaitingConnections = 128;
constexpr size_t kMaxBodyBytes = size_t{64} * 1024;
constexpr size_t kMaxPathBytes = 256;

HttpRequest Translate(const httplib::Request& in) {
  // httplib takes a body for parameters too if it is labelled as a form, as by `curl -d`.
  const bool has_query = in.target.find('?') < in.target.size() - 1;
  const httplib::Params query = has_query ? in.params : httplib::Params();
  return {.method = in.method == "HEAD" ? "GET" : in.method,
          .path = in.path,
          .query = {query.begin(), query.end()},
          .body = in.body,
          .authorization = in.get_header_value("Authorization"),
          .host = in.get_header_value("Host"),
          .origin = in.get_header_value("Origin"),
          .fetch_site = in.get_header_value("Sec-Fetch-Site"),
          .fetch_mode = in.get_header_value("Sec-Fetch-Mode"),
          .fetch_dest = in.get_header_value("Sec-Fetch-Dest"),
          .user_agent = in.get_header_value("User-Agent"),
          .accept_language = in.get_header_value("Accept-Language")};
}

void Send(HttpResponse response, httplib::Response& out) {
  out.status = response.status;
  if (response.status == 401) out.set_header("WWW-Authenticate", "Basic realm=\"EbbKV\"");
  out.set_content(std::move(response.body), response.content_type);
}

// Pages run only our own script, talk only to this node, and cannot be framed.
httplib::Headers SafetyHeaders() {
  return {{"Cache-Control", "no-store"},
          {"Content-Security-Policy",
           "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
          {"Cross-Origin-Resource-Policy", "same-origin"},
          {"Referrer-Policy", "same-origin"},
          {"X-Content-Type-Options", "nosniff"}};
}

}  // namespace

HttpServer::HttpServer(const tls::Files& tls)
    : server_(tls.cert.empty()
                  ? std::make_unique<httplib::Server>()
                  : std::make_unique<httplib::SSLServer>(tls.cert.c_str(), tls.key.c_str())) {}

HttpServer::~HttpServer() { server_->stop(); }

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(Address address,
                                                              const tls::Files& tls,
                                                              Handler handler) {
  std::unique_ptr<HttpServer> http(new HttpServer(tls));
  httplib::Server& server = *http->server_;
  server.new_task_queue = [] {
    return new httplib::ThreadPool(kThreads, kMaxThreads, kMaxWaitingConnections);
  };
  server.set_keep_alive_max_count(1);  // An idle connection would hold a thread.
  server.set_keep_alive_timeout(2);
  server.set_payload_max_length(kMaxBodyBytes);
  // The default, SO_REUSEPORT, would let two nodes share one port.
  server.set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });

  server.set_default_headers(SafetyHeaders());
  const auto serve = [handler = std::move(handler)](const httplib::Request& in,
                                                    httplib::Response& out) {
    Send(handler(Translate(in)), out);
  };
  // httplib reads a body only for a route of its own, and matches those by a recursive regex.
  server.Post(".*", serve);
  server.set_pre_routing_handler([serve](const httplib::Request& in, httplib::Response& out) {
    const bool has_body = in.has_header("Content-Length") || in.has_header("Transfer-Encoding");
    if (in.method == "POST" && has_body && in.path.size() <= kMaxPathBytes) {
      return httplib::Server::HandlerResponse::Unhandled;
    }
    serve(in, out);
    return httplib::Server::HandlerResponse::Handled;
  });
  server.set_error_handler([](const httplib::Request&, httplib::Response& out) {
    if (out.status != 413) return;
    Send(HttpResponse::Line(413, "the body is too large; send up to 64 KiB of application/json"),
         out);
  });

  const int port = address.port == 0 ? server.bind_to_any_port(address.ip) : address.port;
  const bool bound = address.port == 0 ? port > 0 : server.bind_to_port(address.ip, port);
  if (!bound) return ListenError(address, errno);
  http->address_ = {std::move(address.ip), static_cast<uint16_t>(port)};
  http->thread_ = std::jthread([&server] {
    NameThisThread("ebbkv-http");
    server.listen_after_bind();
  });
  server.wait_until_ready();
  return http;
}

absl::StatusOr<HttpResponse> SendHttp(const std::string& host_port, const tls::Files& tls,
                                      std::chrono::milliseconds timeout,
                                      const HttpRequest& request) {
  httplib::Client client((tls.in_use() ? "https://" : "http://") + host_port);
  client.set_ca_cert_path(tls.ca);
  client.set_connection_timeout(
      std::min<std::chrono::milliseconds>(timeout, std::chrono::seconds(5)));
  client.set_read_timeout(timeout);
  httplib::Request out;
  out.method = request.method;
  out.path = request.path;
  if (!request.authorization.empty()) out.set_header("Authorization", request.authorization);
  const httplib::Result result = client.send(out);
  if (!result) return absl::UnavailableError(httplib::to_string(result.error()));
  return HttpResponse{result->status, result->get_header_value("Content-Type"), result->body};
}

}  // namespace ebbkv::admin
