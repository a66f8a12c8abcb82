// Keeps another cluster equal to the source. As a standby, that also lets a key expire only once
// the source has, since a later event could still renew it.

#include <ebbkv_feed.pb.h>

#include <utility>

#include "absl/status/status_macros.h"
#include "base/address.h"
#include "client/connection.h"
#include "feed/copier.h"
#include "feed/sink.h"

namespace ebbkv::feed {
namespace {

// Each is an entry in all its regions.
constexpr Millis kAdvancePeriod{200};

class StandbySink final : public Sink {
 public:
  StandbySink(std::unique_ptr<client::Connection> connection, std::unique_ptr<bulk::Cluster> target,
              const SinkContext& context, bool is_standby)
      : connection_(std::move(connection)),
        target_(std::move(target)),
        context_(context),
        is_standby_(is_standby),
        copier_(*target_, &context.source, is_standby) {}

  absl::Status Follow(Time start) {
    if (!is_standby_) return absl::OkStatus();
    v1::StandbySource source;
    source.set_cluster(context_.source.id());
    source.set_feed(context_.feed);
    source.set_start_ms(ToUnixMillis(start));
    return target_->Ask("Standby/Follow", source).status();
  }

  absl::Status Write(const Event& event) override {
    // Others may follow within the same millisecond.
    const Time passed = Stamp(event.stamp() + 1).time() - Millis(1);
    if (event.type() == Event::HEADER) return Follow(passed);
    if (event.type() != Event::WATERMARK) return copier_.Write(event);
    if (!is_standby_ || passed - advanced_ < kAdvancePeriod) return absl::OkStatus();
    ABSL_RETURN_IF_ERROR(copier_.Flush());
    advanced_ = passed;
    v1::StandbyTime time;
    time.set_ms(ToUnixMillis(passed));
    return target_->Ask("Standby/Advance", time).status();
  }

  absl::Status Flush() override { return copier_.Flush(); }

 private:
  const std::unique_ptr<client::Connection> connection_;
  const std::unique_ptr<bulk::Cluster> target_;
  const SinkContext& context_;
  const bool is_standby_;
  Copier copier_;
  Time advanced_;
};

}  // namespace

OpenedSink OpenStandbySink(Url& url, const SinkContext& context) {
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
  ABSL_RETURN_IF_ERROR(sink->Follow(Time()));
  return sink;
}

}  // namespace ebbkv::feed
