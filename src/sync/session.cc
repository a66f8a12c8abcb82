#include "sync/session.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "admin/sync_status.h"
#include "base/numbers.h"
#include "storage/digest.h"
#include "sync/checks.h"
#include "sync/follower.h"
#include "sync/stream.h"
#include "sync/tables.h"

namespace ebbkv::sync {
namespace {

// For a server that has taken over, to finish with what it had been sent.
constexpr absl::Duration kCatchUpPatience = absl::Seconds(30);
constexpr absl::Duration kLongestPause = absl::Seconds(2);

// The same for all the processes of a sync, and above the ids that people give their servers.
uint32_t ReplicaIdOf(const SourceContext& context) {
  const std::string name =
      absl::StrCat(context.cluster.id(), "/", context.options.name, "/", context.source().name());
  return static_cast<uint32_t>(storage::Checksum(name)) | 1U << 31;
}

// Gives whether to go by GTID. NotFound if the server has yet to catch up with the position.
absl::StatusOr<bool> CheckHistory(const Server& server, const Position& position,
                                  FollowBy follow_by) {
  const bool is_same = position.place.server() == server.identity();
  if (follow_by == FollowBy::kFile || !position.gtid || !server.has_gtids()) {
    if (follow_by == FollowBy::kGtid || position.place.file().empty()) {
      return absl::InvalidArgumentError(
          "the checkpoint cannot be followed that way; change --follow-by, or add --restart");
    }
    if (is_same) return false;
    return absl::InvalidArgumentError(
        "the address leads to another server than before, whose binlog has other positions; point "
        "it "
        "back, or add --restart. By GTID, a sync follows a failover");
  }
  ABSL_ASSIGN_OR_RETURN(
      const auto history,
      server.connection().Ask(server.is_mariadb() ? "SELECT @@global.gtid_binlog_state"
                                                  : "SELECT @@global.gtid_executed"));
  ABSL_ASSIGN_OR_RETURN(const bool has_all, position.gtid->IsWithin(history.at(0).at(0)));
  if (has_all) return true;
  return absl::Status(
      is_same ? absl::StatusCode::kOutOfRange : absl::StatusCode::kNotFound,
      "the server's binlog lacks transactions that the copy has, as after a reset or a "
      "failover that lost some; add --restart to copy all tables again");
}

absl::StatusOr<Habits> HabitsOf(const Server& server, const Lease& lease) {
  ABSL_ASSIGN_OR_RETURN(const auto now,
                        server.connection().Ask("SELECT FLOOR(UNIX_TIMESTAMP(NOW(3)) * 1000)"));
  Habits habits{server.is_mariadb() ? binlog::Flavor::kMariadb : binlog::Flavor::kMysql,
                server.Setting("lower_case_table_names") == "1"};
  if (const std::optional<int64_t> millis = ParseInteger(now.at(0).at(0))) {
    habits.clock_ahead = FromUnixMillis(*millis) - lease.Now();
  }
  return habits;
}

// One connection, for as long as it lasts.
absl::Status RunSession(const SourceContext& context) {
  const SourceOptions& source = context.source();
  ABSL_ASSIGN_OR_RETURN(Position position,
                        Position::From(context.lease.source(context.index).checkpoint()));
  ABSL_ASSIGN_OR_RETURN(Server server, Stream::Connect(source.url));
  ABSL_RETURN_IF_ERROR(CheckSettings(server, source.follow_by));
  ABSL_ASSIGN_OR_RETURN(const bool by_gtid, CheckHistory(server, position, source.follow_by));
  Tables tables(context);
  ABSL_RETURN_IF_ERROR(tables.Reconcile(server, position.place));
  if (position.place.server() != server.identity()) {
    position.place.Clear();
    position.place.set_server(server.identity());
  }
  context.lease.Edit(context.index, [&](v1::SyncSource& record) {
    *record.mutable_checkpoint() = position.ToCheckpoint();
    record.clear_trouble();
  });

  ABSL_ASSIGN_OR_RETURN(const Habits habits, HabitsOf(server, context.lease));
  ABSL_ASSIGN_OR_RETURN(Stream stream,
                        Stream::Begin(std::move(server), position, by_gtid, ReplicaIdOf(context)));
  Follower follower(context, tables, position, habits);
  const auto take = [&](const binlog::Event& event) { return follower.Take(event); };
  // The first event shows that the server can send the rest, and keeps it from purging them.
  ABSL_RETURN_IF_ERROR(stream.Next(take));
  ABSL_RETURN_IF_ERROR(tables.Copy(position.place));
  context.Tell(absl::StrCat("following the binlog by ", by_gtid ? "GTID" : "file", " from ",
                            admin::Spell(position.ToCheckpoint())));
  absl::Status status;
  while (status.ok()) {
    status = context.CheckNotHalted();
    if (status.ok()) status = stream.Next(take);
  }
  ABSL_RETURN_IF_ERROR(follower.Drain());
  if (!absl::IsDataLoss(status)) return status;
  return absl::DataLossError(absl::StrCat("after ", admin::Spell(follower.place()), ", ",
                                          status.message(),
                                          "; add --restart to copy all tables again"));
}

}  // namespace

bool MayPass(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsAborted(status) || absl::IsUnknown(status) ||
         absl::IsDeadlineExceeded(status) || absl::IsResourceExhausted(status);
}

absl::Status RunSource(const SourceContext& context) {
  absl::Duration pause;
  absl::Duration behind_for;
  std::string told;
  while (true) {
    absl::Status status = RunSession(context);
    if (absl::IsCancelled(status)) return absl::OkStatus();
    if (absl::IsAlreadyExists(status)) return status;
    const v1::SyncSource record = context.lease.source(context.index);
    if (!MayPass(status) && (!absl::IsNotFound(status) || behind_for >= kCatchUpPatience)) {
      return absl::Status(
          status.code(),
          absl::StrCat(context.source().label(), ": ", status.message(),
                       "\nThe checkpoint stays at ", admin::Spell(record.checkpoint())));
    }
    const bool had_followed = record.phase() == v1::SyncSource::FOLLOWING;
    pause = had_followed ? absl::Milliseconds(50)
                         : std::clamp(2 * pause, absl::Milliseconds(50), kLongestPause);
    behind_for = absl::IsNotFound(status) ? behind_for + pause : absl::ZeroDuration();
    context.lease.Edit(context.index, [&](v1::SyncSource& source) {
      source.set_phase(v1::SyncSource::CONNECTING);
      source.set_trouble(status.message());
    });
    if (std::exchange(told, status.message()) != status.message() || had_followed) {
      context.Tell(absl::StrCat("trying again, as ", told));
    }
    if (context.halt.WaitForNotificationWithTimeout(pause)) return absl::OkStatus();
  }
}

}  // namespace ebbkv::sync
