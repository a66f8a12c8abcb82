#pragma once

#include <cstdint>
#include <utility>

#include "absl/status/statusor.h"
#include "base/url.h"
#include "binlog/parser.h"
#include "sync/position.h"
#include "sync/server.h"

namespace ebbkv::sync {

// A source's binlog, as a replica gets it. An event comes at least four times a second.
class Stream {
 public:
  // A connection for Begin().
  static absl::StatusOr<Server> Connect(const Url& url);
  // It goes by the position's GTIDs or by its place. The server ends any other stream of the same
  // `replica_id`.
  static absl::StatusOr<Stream> Begin(Server server, const Position& from, bool by_gtid,
                                      uint32_t replica_id);

  // By its place, and beside any other stream.
  static absl::StatusOr<Stream> Peek(const Url& url, const v1::BinlogPlace& from);

  // OutOfRange if the server no longer has that part of its binlog.
  absl::Status Next(binlog::Parser::Visitor visit);

 private:
  explicit Stream(Server server)
      : server_(std::move(server)), parser_(server_.Setting("binlog_checksum") != "NONE") {}

  absl::Status Explain(const absl::Status& failure) const;

  Server server_;
  binlog::Parser parser_;
};

}  // namespace ebbkv::sync
