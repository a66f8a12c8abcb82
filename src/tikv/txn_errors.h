#pragma once

#include <string_view>

#include "kvrpcpb.pb.h"
#include "mvcc/command.h"
#include "txn/courier.h"

// Locks and faults, as TiKV's clients know them.
namespace ebbkv::tikv {

// A key of `mvcc` as its client sends it.
inline std::string_view AsSent(std::string_view key) { return key.substr(1); }

void Describe(std::string_view key, const mvcc::Lock& lock, kvrpcpb::LockInfo& info);

// What a fault's description needs of its request.
struct Attempt {
  static Attempt Of(const mvcc::Command& step);

  Stamp start;
  Stamp commit;
  std::string primary;  // As sent.
  bool pessimistic = false;
};

void Describe(const mvcc::Fault& fault, const txn::Reply& reply, const Attempt& attempt,
              kvrpcpb::KeyError& error);

}  // namespace ebbkv::tikv
