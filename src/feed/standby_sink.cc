// Keeps another cluster equal to the source. As a standby, that also lets a key expire only once
// the source has, since a later event could still renew it.

#include <ebbkv_feed.pb.h>

#include <utility>

#include "absl/status/status_macros.h"
#include "backup/restore.h"
#include "base/address.h"
#include "client/connection.h"
#include "feed/copier.h"
#include "feed/sink.h"

namespace ebbkv::feed {
namespace {

// Each is an entry in all its regions.
constexpr Millis kAdvancePeriod{200};

// Others may follow within the stamp's own millisecond.
Time PassedBy(uint64_t stamp) { return Stamp(stamp + 1).time() - Millis(1); }

class StandbySink final : public Sink {
 public:
  StandbySink(std::unique_ptr<client::Connection> connection, std::unique_ptr<bulk::Cluster> target,
              const SinkContext& context, bool is_standby)
      : connection_(std::move(connection)), target_(std::move(target)), context_(context) {
    writer_.set_cluster(context.source.id());
    writer_.set_feed(context.feed);
    writer_.set_as_standby(is_standby);
  }

  absl::Status Follow() { return target_->Ask("Standby/Follow", writer_).status(); }

  absl::Status Begin(const v1::Feed& feed) override {
    writer_.set_start(feed.start());
    writer_.set_epoch(feed.epoch());
    writer_.set_has_sent(feed.events() > 0);
    writer_.set_passed_ms(ToUnixMillis(PassedBy(feed.checkpoint())));
    copier_.emplace(*target_, &context_.source, &writer_);
    if (writer_.as_standby() && feed.events() == 0 && !feed.has_snapshot_from() &&
        !backup::IsEmpty(context_.source).value_or(true)) {
      context_.warn(
          "without --snapshot, the standby gets only the keys that are written from now on");
    }
    return Follow();
  }

  absl::Status Write(const Event& event) override {
    if (event.type() != Event::WATERMARK) return copier_->Write(event);
    const Time passed = PassedBy(event.stamp());
    if (!writer_.as_standby() || passed - FromUnixMillis(writer_.passed_ms()) < kAdvancePeriod) {
      return absl::OkStatus();
    }
    ABSL_RETURN_IF_ERROR(copier_->Flush());
    writer_.set_passed_ms(ToUnixMillis(passed));
    return target_->Ask("Standby/Advance", writer_).status();
  }

  absl::Status Flush() override { return copier_->Flush(); }

 private:
  const std::unique_ptr<client::Connection> connection_;
  const std::unique_ptr<bulk::Cluster> target_;
  const SinkContext& context_;
  v1::Writer writer_;
  std::optional<Copier> copier_;
};

}  // namespace

OpenedSink OpenStandbySink(Url& url, const SinkContext& context) {
  if (url.path.size() > 1 || !url.user.empty()) {
    return absl::InvalidArgumentError(
        "ebbkv:// takes no user and no path; give HOST:PORT, and choose keys with --keyspace");
  }
  client::Options options{.timeout = context.node.timeout};
  ABSL_ASSIGN_OR_RETURN(options.address, ParseHostPort(url.hosts));
  options.tls.ca = url.Take("tls-ca").value_or("");
  options.tls.cert = url.Take("tls-cert").value_or("");
  options.tls.key = url.Take("tls-key").value_or("");
  ABSL_ASSIGN_OR_RETURN(const bool is_standby, TakeSwitch(url, "standby", true));
  ABSL_RETURN_IF_ERROR(url.CheckAllTaken("standby, tls-ca, tls-cert and tls-key"));

  ABSL_ASSIGN_OR_RETURN(auto connection, client::Connection::Open(std::move(options)));
  ABSL_ASSIGN_OR_RETURN(auto target, bulk::Cluster::Open(*connection));
  if (target->id() == context.source.id()) {
    return absl::InvalidArgumentError("--to and --addr are the same cluster; give --to another");
  }
  auto sink =
      std::make_unique<StandbySink>(std::move(connection), std::move(target), context, is_standby);
  ABSL_RETURN_IF_ERROR(sink->Follow());
  return sink;
}

}  // namespace ebbkv::feed
