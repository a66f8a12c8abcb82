#include "sync/stream.h"

#include <string>

#include "absl/random/random.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "binlog/cursor.h"

namespace ebbkv::sync {
namespace {

using binlog::AppendLittle;

constexpr uint8_t kDumpCommand = 0x12;
constexpr uint8_t kDumpByGtidCommand = 0x1e;
constexpr uint64_t kFirstOffset = 4;

// MySQL 8.4 knows only the new names. The period is in nanoseconds, and 4 is MariaDB's GTIDs.
constexpr std::string_view kSetReplica =
    "SET @master_binlog_checksum = @@global.binlog_checksum, "
    "@source_binlog_checksum = @@global.binlog_checksum, @master_heartbeat_period = 250000000, "
    "@source_heartbeat_period = 250000000, @mariadb_slave_capability = 4";

std::string AskByPlace(const v1::BinlogPlace& place, uint32_t replica_id) {
  std::string arguments;
  AppendLittle(arguments, std::max(place.offset(), kFirstOffset), 4);
  AppendLittle(arguments, 0, 2);
  AppendLittle(arguments, replica_id, 4);
  return arguments + place.file();
}

std::string AskByGtidSet(const binlog::GtidState& gtid, uint32_t replica_id) {
  constexpr uint16_t kThroughGtid = 4;
  const std::string set = gtid.Encode();
  std::string arguments;
  AppendLittle(arguments, kThroughGtid, 2);
  AppendLittle(arguments, replica_id, 4);
  AppendLittle(arguments, 0, 4);  // The size of a file's name.
  AppendLittle(arguments, kFirstOffset, 8);
  AppendLittle(arguments, set.size(), 4);
  return arguments + set;
}

}  // namespace

absl::StatusOr<Server> Stream::Connect(const Url& url) {
  // A server is silent while it searches a file for the GTID.
  return Server::Open(url, std::chrono::seconds(30));
}

absl::StatusOr<Stream> Stream::Begin(Server server, const Position& from, bool by_gtid,
                                     uint32_t replica_id) {
  mysql::Connection& sql = server.connection();
  std::string settings(kSetReplica);
  if (by_gtid && sql.is_mariadb()) {
    absl::StrAppend(&settings, ", @slave_connect_state = ", mysql::Literal(from.gtid->ToString()));
  }
  ABSL_RETURN_IF_ERROR(sql.Ask(settings).status());
  if (by_gtid && !sql.is_mariadb()) {
    ABSL_RETURN_IF_ERROR(sql.Send(kDumpByGtidCommand, AskByGtidSet(*from.gtid, replica_id)));
  } else {
    ABSL_RETURN_IF_ERROR(
        sql.Send(kDumpCommand, AskByPlace(by_gtid ? v1::BinlogPlace() : from.place, replica_id)));
  }
  return Stream(std::move(server));
}

absl::StatusOr<Stream> Stream::Peek(const Url& url, const v1::BinlogPlace& from) {
  ABSL_ASSIGN_OR_RETURN(Server server, Connect(url));
  if (!from.server().empty() && from.server() != server.identity()) {
    return absl::UnavailableError("the address has come to lead to another server");
  }
  // Syncs have the ids above these.
  const auto id = absl::Uniform<uint32_t>(absl::BitGen(), 1U << 30, 1U << 31);
  return Begin(std::move(server), {from}, /*by_gtid=*/false, id);
}

absl::Status Stream::Next(binlog::Parser::Visitor visit) {
  absl::StatusOr<std::string_view> packet = server_.connection().Receive();
  if (!packet.ok()) return Explain(packet.status());
  if (!absl::ConsumePrefix(&*packet, std::string_view("\0", 1))) {
    return absl::UnavailableError("the server has ended its binlog's stream; check that it runs");
  }
  return parser_.Parse(*packet, visit);
}

absl::Status Stream::Explain(const absl::Status& failure) const {
  constexpr unsigned kCannotSend = 1236;
  constexpr unsigned kSameReplicaId = 4052;
  const unsigned number = mysql::ErrorNumberOf(failure);
  const std::string_view message = failure.message();
  const std::string_view cause = message.substr(0, message.rfind(';'));
  if (IsDenied(failure)) {
    return absl::PermissionDeniedError(absl::StrCat("the user cannot read the binlog; run: ",
                                                    server_.Grant("REPLICATION SLAVE", "*.*")));
  }
  if (number == kSameReplicaId || message.contains("same server_uuid/server_id")) {
    return absl::UnavailableError(
        "another process of this sync has asked the server for its binlog; wait for that to end");
  }
  if (number != kCannotSend) return failure;
  return absl::OutOfRangeError(absl::StrCat(
      "the server cannot send its binlog from there, which may have been purged: ", cause,
      "; add --restart to copy all tables again"));
}

}  // namespace ebbkv::sync
