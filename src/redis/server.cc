#include "redis/server.h"

#include <asio/executor_work_guard.hpp>
#include <asio/post.hpp>
#include <deque>
#include <optional>
#include <thread>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/periodic_thread.h"
#include "redis/connection.h"
#include "redis/rounds.h"

namespace ebbkv::redis {
namespace {

using asio::ip::tcp;

// One network thread and its connections.
class Worker {
 public:
  Worker(Service& service, Counters& counters)
      : service_(service),
        commons_{counters, Inbox([this](Inbox::Task task) { asio::post(io_, std::move(task)); })} {}

  Executor executor() { return io_.get_executor(); }

  void Adopt(Socket socket) {
    asio::post(io_, [this, socket = std::move(socket)]() mutable {
      std::make_shared<Connection>(std::move(socket), service_, commons_)->Start();
    });
  }

  // The thread ends once its connections have.
  void Stop() {
    asio::post(io_, [this] {
      for (Connection* connection : commons_.open) connection->Stop();
    });
    work_.reset();
  }

 private:
  Service& service_;
  asio::io_context io_{1};
  asio::executor_work_guard<Executor> work_{io_.get_executor()};
  Connection::Commons commons_;
  std::jthread thread_{[this] {
    NameThisThread("ebbkv-redis");
    RunInRounds(io_);
  }};
};

// Sets the port of `address`, if that was 0.
absl::Status Listen(tcp::acceptor& acceptor, Address& address) {
  try {
    acceptor =
        tcp::acceptor(acceptor.get_executor(), {asio::ip::make_address(address.ip), address.port});
    address.port = acceptor.local_endpoint().port();
    return absl::OkStatus();
  } catch (const std::system_error& error) {
    return ListenError(address, error.code().value());
  }
}

}  // namespace

class Server::Impl {
 public:
  ~Impl() {
    io_.stop();
    if (accepting_.joinable()) accepting_.join();
    acceptor_ = tcp::acceptor(io_);
    // Lets the canceled accept release its socket while that socket's worker is still there.
    io_.restart();
    io_.poll();
    for (Worker& worker : workers_) worker.Stop();
  }

  absl::Status Start(kv::Node& node, ServerOptions options) {
    ABSL_RETURN_IF_ERROR(Listen(acceptor_, options.address));
    service_.emplace(node, std::move(options));
    for (Counters& counters : service_->counters) workers_.emplace_back(*service_, counters);
    Accept();
    accepting_ = std::jthread([this] {
      NameThisThread("ebbkv-accept");
      io_.run();
    });
    return absl::OkStatus();
  }

  const Service& service() const { return *service_; }

 private:
  void Accept() {
    Worker& worker = workers_[next_worker_++ % workers_.size()];
    acceptor_.async_accept(
        worker.executor(), [this, &worker](std::error_code error, Socket socket) {
          if (!acceptor_.is_open()) return;
          if (error) {
            // Most likely we are out of file descriptors, and the client stays in the backlog.
            service_->node.options().log(
                LogLevel::kWarning, absl::StrCat("cannot accept a connection: ", error.message()));
            std::this_thread::sleep_for(Millis(250));
          } else if (service_->connections >= service_->options.max_connections) {
            TurnAway(socket);
          } else {
            ++service_->connections;
            worker.Adopt(std::move(socket));
          }
          Accept();
        });
  }

  void TurnAway(Socket& socket) {
    ++service_->connections_refused;
    std::error_code ignored;
    // Clients recognise this text, but would take it for a faulty handshake.
    constexpr std::string_view kRefusal = "-ERR max number of clients reached\r\n";
    if (!service_->options.tls) socket.write_some(asio::buffer(kRefusal), ignored);
    socket.shutdown(asio::socket_base::shutdown_send, ignored);
  }

  std::optional<Service> service_;
  std::deque<Worker> workers_;
  size_t next_worker_ = 0;
  asio::io_context io_{1};
  tcp::acceptor acceptor_{io_};
  std::jthread accepting_;
};

Server::Server(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Server::~Server() = default;

absl::StatusOr<std::unique_ptr<Server>> Server::Start(kv::Node& node, ServerOptions options) {
  auto impl = std::make_unique<Impl>();
  ABSL_RETURN_IF_ERROR(impl->Start(node, std::move(options)));
  return std::unique_ptr<Server>(new Server(std::move(impl)));
}

const Address& Server::address() const { return impl_->service().options.address; }

Activity Server::GetActivity() const { return impl_->service().GetActivity(); }

}  // namespace ebbkv::redis
