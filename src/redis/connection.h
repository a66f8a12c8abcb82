#pragma once

#include <asio/steady_timer.hpp>
#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "base/inbox.h"
#include "redis/service.h"
#include "redis/session.h"
#include "redis/wire.h"

namespace ebbkv::redis {

using Timer = asio::basic_waitable_timer<std::chrono::steady_clock,
                                         asio::wait_traits<std::chrono::steady_clock>, Executor>;

// Moves one client's bytes between its socket and its session, and the session's requests to the
// region. Used only on its socket's thread. Its pending operations keep it alive.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  // What the connections of one thread share.
  struct Commons {
    Counters& counters;
    Inbox inbox;
    absl::flat_hash_set<Connection*> open;
  };

  // It is in `commons.open` while it lives, and has been counted in `service.connections`.
  Connection(Socket socket, Service& service, Commons& commons);
  ~Connection();

  void Start() { Pump(); }
  // Sends the replies to what has been submitted, and closes.
  void Stop();

 private:
  // Does all that can be done now, and arranges to be called when there is more.
  void Pump();
  void RunCommands();
  void Submit(std::span<kv::Request> batch);
  void OnAnswered(size_t count);
  void Send();
  void Receive();
  void WaitForClient();
  void OnPatienceOver();
  void Close();

  size_t unsent() const { return output_.size() - sent_; }
  bool backed_up() const { return std::cmp_greater(unsent(), service_.options.max_unread_bytes); }

  Wire wire_;
  Timer timer_;
  Service& service_;
  Commons& commons_;
  Session session_;

  std::unique_ptr<char[]> input_;
  std::string_view unparsed_;
  std::string output_;
  size_t sent_ = 0;
  std::chrono::steady_clock::time_point submitted_at_;

  bool submitted_ = false;
  bool receiving_ = false;
  bool awaiting_writable_ = false;
  bool timing_ = false;
  bool client_has_read_ = false;  // Since the timer was set.
  bool input_ended_ = false;
  bool given_up_ = false;  // On a client that does not read; it has been told so.
  bool stopping_ = false;
};

}  // namespace ebbkv::redis
