#include "feed/source.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "feed/sink.h"

namespace ebbkv::feed {
namespace {

constexpr Millis kReportPeriod{250};
constexpr size_t kMaxTroubleBytes = 1024;
// An election is over by then.
constexpr Millis kQuietTime = std::chrono::seconds(2);

}  // namespace

Source::Source(bulk::Cluster& cluster, v1::Feed feed, const absl::Notification& stop, Say say)
    : cluster_(cluster), stop_(stop), say_(std::move(say)), feed_(std::move(feed)) {
  feed_.clear_trouble();
  reporter_.emplace("report", kReportPeriod, [this] { Report(); });
}

Source::~Source() {
  reporter_.reset();
  Update([](v1::Feed& feed) { feed.set_ended(true); });
  Report();
}

v1::Feed Source::feed() const {
  const absl::MutexLock lock(mutex_);
  return feed_;
}

void Source::Update(absl::FunctionRef<void(v1::Feed&)> change) {
  const absl::MutexLock lock(mutex_);
  change(feed_);
}

void Source::SetTrouble(std::string_view trouble) {
  const absl::MutexLock lock(mutex_);
  if (feed_.trouble().empty()) troubled_at_ = cluster_.Now();
  feed_.set_trouble(trouble.substr(0, kMaxTroubleBytes));
  if (trouble.empty()) {
    if (std::exchange(has_said_, false)) say_("the feed goes on");
  } else if (cluster_.Now() - troubled_at_ >= kQuietTime && !std::exchange(has_said_, true)) {
    say_(absl::StrCat("the feed is waiting: ", trouble));
  }
}

void Source::Report() {
  const absl::Status status = cluster_.Tell("Feeds/Report", feed());
  const absl::MutexLock lock(mutex_);
  if (!MayPass(status)) owned_.Update(status);
}

absl::Status Source::Wait(Millis time) const {
  if (stop_.WaitForNotificationWithTimeout(absl::FromChrono(time))) {
    return absl::CancelledError("the feed was told to stop");
  }
  const absl::MutexLock lock(mutex_);
  return owned_;
}

absl::Status Source::Insist(std::string_view method, const rpc::Message& request,
                            rpc::Message& response) {
  const auto attempt = [&](const bulk::Route& route) -> absl::Status {
    ABSL_RETURN_IF_ERROR(Wait(Millis(0)));
    absl::Status status = cluster_.Call(route, method, request, response);
    if (MayPass(status)) SetTrouble(status.message());
    return status;
  };
  client::Patience patience(Millis(feed().max_lag_ms()));
  while (true) {
    absl::Status status = cluster_.Retry("", attempt);
    if (!MayPass(status)) return status;
    // So that it is not taken for the sink's, and tried again.
    if (!patience.Pause()) return absl::DeadlineExceededError(status.message());
  }
}

}  // namespace ebbkv::feed
