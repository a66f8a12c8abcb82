#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "redis/call.h"
#include "redis/resp_parser.h"
#include "redis/service.h"
#include "redis/transaction.h"

namespace ebbkv::redis {

// The protocol of one connection, without its socket: bytes in, requests for the region out, and
// then their answers in, bytes out. Each command becomes one request, so replies keep their order.
// Not thread-safe.
class Session {
 public:
  // `service` and `counters` must outlive the session.
  Session(Service& service, Counters& counters, Client client);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  // Consumes `input` until enough commands are waiting. Offer the rest again after Answer().
  // Once the session has ended, it discards all input.
  void Feed(std::string_view& input);

  // The next requests to submit, if any. They stay in place until Answer(), even through Feed().
  std::span<kv::Request> NextBatch();
  // Appends the replies for the first `count` requests of the batch to `out`.
  void Answer(size_t count, std::string& out);

  // Takes no more commands, and forgets those that are not in a submitted batch.
  void Abandon();
  // The client has quit or broken the protocol, or the session was abandoned.
  bool ended() const { return ended_; }
  // Every command taken so far has been answered.
  bool idle() const { return answered_ == batch_.requests.size() && waiting_.requests.empty(); }

 private:
  struct Commands {
    std::vector<kv::Request> requests;
    std::vector<PendingReply> replies;
    int64_t bytes = 0;
  };

  void Take(Args& args);
  void Refuse(const absl::Status& error);
  Handled Dispatch(const CommandSpec& spec, const Call& call);
  Handled RunOwnCommand(const Call& call);

  Service& service_;
  Counters& counters_;
  Client client_;
  Client listed_;  // What CLIENT LIST shows.
  RespParser parser_;
  Transaction transaction_;

  Commands waiting_;
  Commands batch_;
  size_t answered_ = 0;  // Of the batch.
  // Later commands depend on how the last one turns out, so none is taken until it is answered.
  bool at_barrier_ = false;
  std::optional<Client> before_exec_;  // To go back to, if that EXEC does nothing.
  bool ended_ = false;
  bool abandoned_ = false;
};

}  // namespace ebbkv::redis
