#include "coordinator/foreman.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <thread>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "coordinator/split_keys.h"

namespace ebbkv::coordinator {
namespace {

using cluster::Host;
using cluster::Led;
using Seconds = std::chrono::duration<double>;

constexpr Millis kMeasurePeriod{500};
// Expiry shrinks idle regions too.
constexpr std::chrono::seconds kFullSurveyPeriod{5};
constexpr Seconds kLoadMemory{3};
constexpr std::chrono::seconds kWeighingHolds{30};
constexpr std::chrono::seconds kMaxResignTime{2};

bool IsNews(const pb::Standing& old, const pb::Standing& now) {
  return old.conf_version() != now.conf_version() || old.merging() != now.merging() ||
         old.indivisible() != now.indivisible() || old.has_load() != now.has_load() ||
         !std::ranges::equal(old.lagging(), now.lagging()) ||
         std::abs(old.bytes() - now.bytes()) > old.bytes() / 50 ||
         std::abs(old.load() - now.load()) > old.load() / 10 + 1;
}

absl::Status Outdated(RegionId region) {
  return absl::AbortedError(absl::StrCat("region ", region, " has just changed; try again"));
}

// Empty unless the region is as the order expects it.
std::optional<Led> Addressee(const Host& host, const pb::Order& order) {
  const cluster::Replica* replica = host.replicas().Find(order.region());
  if (replica == nullptr || replica->region().version() != order.version() ||
      replica->region().conf_version() != order.conf_version()) {
    return std::nullopt;
  }
  return replica->Describe();
}

}  // namespace

pb::Standing Foreman::Measure(const Led& led, Gauge& gauge) const {
  const auto now = Steady::now();
  const bool is_new = gauge.tenure.lock() != led.tenure;
  if (is_new) gauge = {.tenure = led.tenure};
  if (is_new || now - gauge.measured_at >= kMeasurePeriod) {
    const uint64_t requests = led.tenure->load().requests() - gauge.requests;
    if (!is_new) {
      const Seconds span = now - gauge.measured_at;
      const double rate = static_cast<double>(requests) / span.count();
      gauge.load = std::lerp(rate, gauge.load.value_or(rate), std::exp(-span / kLoadMemory));
    }
    gauge.requests += requests;
    gauge.measured_at = now;
    gauge.estimate = node_.store().EstimateBytes(cluster::DivisibleRanges(*led.region), inflation_);
  }

  const bool weighed = now < gauge.weighed_until;
  pb::Standing standing;
  standing.set_region(led.region->id());
  standing.set_version(led.region->version());
  standing.set_conf_version(led.region->conf_version());
  standing.set_term(led.term);
  standing.mutable_lagging()->Assign(led.lagging.begin(), led.lagging.end());
  standing.set_merging(led.merging);
  standing.set_bytes(
      std::llround(static_cast<double>(gauge.estimate) * (weighed ? gauge.live_share : 1)));
  if (gauge.load) standing.set_load(*gauge.load);
  standing.set_indivisible(weighed && gauge.indivisible);
  return standing;
}

void Foreman::AddStandings(bool all, pb::Report& report) {
  const bool full = all || Steady::now() >= next_full_survey_;
  if (full) {
    next_full_survey_ = Steady::now() + kFullSurveyPeriod;
    inflation_ = node_.store().MeasureInflation();
  }
  const std::vector<Led> survey =
      local_.member()->AskHost([full](Host& host) { return host.Survey(full); });

  const absl::MutexLock lock(mutex_);
  if (full) {
    absl::erase_if(gauges_, [](const auto& entry) { return entry.second.tenure.expired(); });
  }
  for (const Led& led : survey) {
    Gauge& gauge = gauges_[led.region->id()];
    const pb::Standing standing = Measure(led, gauge);
    if (all || !gauge.reported || IsNews(*gauge.reported, standing)) {
      gauge.reported = *report.add_standings() = standing;
    }
  }
}

absl::StatusOr<std::string> Foreman::ChooseKey(const Led& led, const pb::Order::Halve& halve) {
  std::optional<std::string> key;
  std::optional<int64_t> live_bytes;
  if (halve.by_load()) {
    key = MiddleOf(led.tenure->load().Samples());
  } else {
    ABSL_ASSIGN_OR_RETURN(Weighing weighing,
                          Weigh(node_.store(), *led.region, node_.Now(), stopped_));
    key = std::move(weighing.middle);
    live_bytes = weighing.live_bytes;
  }
  if (key && (!live_bytes || *live_bytes >= halve.min_bytes())) return *std::move(key);

  const absl::MutexLock lock(mutex_);
  Gauge& gauge = gauges_[led.region->id()];
  gauge.weighed_until = Steady::now() + kWeighingHolds;
  gauge.indivisible = !key && (!live_bytes || *live_bytes >= halve.min_bytes());
  if (live_bytes && gauge.estimate > *live_bytes) {
    gauge.live_share = static_cast<double>(*live_bytes) / static_cast<double>(gauge.estimate);
  }
  return absl::InvalidArgumentError(
      absl::StrCat("region ", led.region->id(),
                   " has too few keys to halve; name a key to split at with --key"));
}

absl::Status Foreman::Obey(const pb::Order& order) {
  cluster::Member& member = *local_.member();
  cluster::Order given = order.change();
  if (order.has_transfer_to()) given = cluster::TransferTo{order.transfer_to()};
  if (order.has_halve()) {
    const auto led = member.AskHost([&](Host& host) { return Addressee(host, order); });
    if (!led) return Outdated(order.region());
    pb::Change::Split& split = *std::get<pb::Change>(given).mutable_split();
    split.set_new_region(order.halve().new_region());
    ABSL_ASSIGN_OR_RETURN(*split.mutable_key(), ChooseKey(*led, order.halve()));
  }

  std::promise<absl::Status> promise;
  std::future<absl::Status> outcome = promise.get_future();
  kv::Finished done = [promise = std::move(promise)](const absl::Status& status) mutable {
    promise.set_value(status);
  };
  member.WithHost([&order, given = std::move(given), done = std::move(done)](Host& host) mutable {
    if (!Addressee(host, order)) {
      done(Outdated(order.region()));
    } else if (order.has_merge()) {
      host.MergeWithRightNeighbor(order.region(), std::move(done));
    } else {
      host.Give(order.region(), std::move(given), std::move(done));
    }
  });
  const absl::Status status = outcome.get();
  return kv::IsMisrouted(status) ? Outdated(order.region()) : status;
}

void Foreman::Resign() {
  const auto give_up_at = Steady::now() + kMaxResignTime;
  // A refusal moves on to the next voter, and a few in a row mean that none will do.
  constexpr int kMaxRounds = 10;
  for (int round = 0; round < kMaxRounds && Steady::now() < give_up_at; ++round) {
    const bool asked = local_.member()->AskHost([round](Host& host) {
      bool any = false;
      for (const Led& led : host.Survey(/*all=*/true)) {
        const auto& peers = led.region->peers();
        const pb::Peer& peer = peers[static_cast<int>((led.region->id() + round) % peers.size())];
        any |= std::ranges::count(peers, false, &pb::Peer::learner) > 1;
        if (peer.node() == host.membership().node()) continue;
        host.Give(led.region->id(), cluster::TransferTo{peer.node()}, [](const absl::Status&) {});
      }
      return any;
    });
    if (!asked) return;
    std::this_thread::sleep_for(cluster::kTick);
  }
}

}  // namespace ebbkv::coordinator
