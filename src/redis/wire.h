#pragma once

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/post.hpp>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "tls/session.h"

namespace ebbkv::redis {

// Naming the executor spares each operation a type-erased call.
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<asio::ip::tcp, Executor>;

// A client's socket, with or without TLS. Used only on the socket's thread. Callbacks run later,
// and have to keep the wire alive.
class Wire {
 public:
  Wire(Socket socket, const std::optional<tls::Context>& tls) : socket_(std::move(socket)) {
    std::error_code ignored;
    socket_.non_blocking(true, ignored);
    socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
    socket_.set_option(asio::socket_base::keep_alive(true), ignored);
    if (tls) tls_.emplace(*tls, socket_.native_handle());
  }

  Socket& socket() { return socket_; }
  bool is_open() const { return socket_.is_open(); }

  // Calls `done(error, size)`. An error means that the input has ended.
  template <typename Callback>
  void Receive(std::span<char> into, Callback done) {
    if (tls_) {
      Decrypt(into, std::move(done));
    } else {
      socket_.async_read_some(asio::buffer(into.data(), into.size()), std::move(done));
    }
  }

  // How many bytes could be sent without waiting, or empty if the client is gone.
  std::optional<size_t> Send(std::string_view bytes) {
    if (tls_) {
      const auto [state, sent] = tls_->Write(bytes);
      return state == State::kClosed ? std::nullopt : std::optional(sent);
    }
    std::error_code error;
    const size_t sent = socket_.write_some(asio::buffer(bytes), error);
    return error && error != asio::error::would_block ? std::nullopt : std::optional(sent);
  }

  void EndOutput() {
    if (tls_) tls_->EndOutput();
    std::error_code ignored;
    socket_.shutdown(asio::socket_base::shutdown_send, ignored);
  }

  void Close() {
    // Its descriptor may soon be another client's.
    tls_.reset();
    std::error_code ignored;
    socket_.close(ignored);
  }

 private:
  using State = tls::Session::State;

  template <typename Callback>
  void Decrypt(std::span<char> into, Callback done) {
    const auto [state, size] = tls_->Read(into);
    if (state == State::kDone || state == State::kClosed) {
      const std::error_code error = state == State::kDone ? std::error_code() : asio::error::eof;
      asio::post(socket_.get_executor(),
                 [done = std::move(done), error, size] { done(error, size); });
      return;
    }
    socket_.async_wait(state == State::kWantsRead ? Socket::wait_read : Socket::wait_write,
                       [this, into, done = std::move(done)](std::error_code) mutable {
                         Receive(into, std::move(done));
                       });
  }

  Socket socket_;
  std::optional<tls::Session> tls_;
};

}  // namespace ebbkv::redis
