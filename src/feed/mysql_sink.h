#pragma once

#include <memory>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "feed/sink.h"
#include "mysql/connection.h"
#include "storage/digest.h"

namespace ebbkv::feed {

// What the two sinks that write to MySQL share. All between two flushes is one transaction.
class MysqlSink : public Sink {
 public:
  // A process that has been replaced can write only while it keeps this lock, and that ends soon
  // once it is silent. Before it writes on a new connection, it hears of its successor.
  absl::Status Begin(const v1::Feed& feed) final {
    const std::string lock =
        absl::StrCat("ebbkv-", storage::Checksum(absl::StrCat(cluster_, feed.name())));
    ABSL_RETURN_IF_ERROR(connection_->Execute("SET autocommit = 0, wait_timeout = 30"));
    ABSL_ASSIGN_OR_RETURN(const auto got,
                          connection_->Query("SELECT GET_LOCK(?, 1)", {{mysql::Parameter(lock)}}));
    if (got.at(0).at(0) == "1") return absl::OkStatus();
    return absl::UnavailableError(
        "an earlier process of the feed is still connected to MySQL; stop that, or wait");
  }

  absl::Status Flush() final { return connection_->Execute("COMMIT"); }

 protected:
  MysqlSink(std::unique_ptr<mysql::Connection> connection, const SinkContext& context)
      : connection_(std::move(connection)), cluster_(context.source.id()) {}

  mysql::Connection& connection() { return *connection_; }

 private:
  const std::unique_ptr<mysql::Connection> connection_;
  const uint64_t cluster_;
};

}  // namespace ebbkv::feed
