#pragma once

#include <tikvpb.pb.h>

#include <deque>

#include "tikv/budget.h"

namespace ebbkv::tikv {

// The responses of one BatchCommands call that wait to be sent, packed into messages of a bounded
// size. Not thread-safe.
class Outbox {
 public:
  explicit Outbox(Budget& budget) : budget_(budget), sending_(budget) {}

  void Add(uint64_t id, tikvpb::BatchCommandsResponse::Response response);
  // Keeps what `lease` holds until all that has been added is sent. The outbox must not be empty.
  void Hold(Budget::Lease& lease) { messages_.back().lease.TakeOver(lease); }

  // Moves the oldest message to `next`, which must be empty. It is under way until Sent().
  void Take(tikvpb::BatchCommandsResponse& next);
  void Sent() { sending_.Release(); }
  void Clear();

  // Without the message that is under way.
  int64_t bytes() const { return bytes_; }

 private:
  struct Message {
    explicit Message(Budget& budget) : lease(budget) {}

    tikvpb::BatchCommandsResponse content;
    int64_t bytes = 0;
    Budget::Lease lease;
  };

  Budget& budget_;
  std::deque<Message> messages_;
  int64_t bytes_ = 0;
  Budget::Lease sending_;
};

}  // namespace ebbkv::tikv
