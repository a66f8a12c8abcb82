#include "admin/informant.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/btree_map.h"
#include "absl/status/status_macros.h"
#include "admin/json.h"
#include "admin/keyspace_names.h"
#include "admin/status_json.h"

namespace ebbkv::admin {
namespace {

using storage::Estimate;

constexpr Millis kSamplerPeriod{250};
// Rates and latencies are of this long.
constexpr std::chrono::seconds kRecently{6};
constexpr size_t kMaxKeyspaces = 64;
constexpr int kForecastSteps = 60;

using NamedUsage = std::pair<std::string, Estimate::KeyspaceUsage>;

void AddTo(Estimate::KeyspaceUsage& sum, const Estimate::KeyspaceUsage& usage) {
  sum.live_bytes += usage.live_bytes;
  sum.dead_bytes += usage.dead_bytes;
  sum.overdue_bytes += usage.overdue_bytes;
  sum.expiring.resize(usage.expiring.size());
  std::ranges::transform(sum.expiring, usage.expiring, sum.expiring.begin(), std::plus());
}

// Largest first.
std::vector<NamedUsage> ByName(const Estimate& estimate, const placement::Keyspaces& keyspaces,
                               std::span<const Millis> spans = {}) {
  absl::btree_map<std::string, Estimate::KeyspaceUsage> named;
  for (const auto& [tag, usage] : estimate.ByKeyspace(spans)) {
    AddTo(named[NameOf(keyspaces, tag)], usage);
  }
  std::vector<NamedUsage> usages(named.begin(), named.end());
  std::ranges::stable_sort(usages, std::greater(), [](const NamedUsage& one) {
    return one.second.live_bytes + one.second.dead_bytes;
  });
  return usages;
}

double Rate(const Sample& from, const Sample& to, int64_t Sample::* count) {
  if (to.time == from.time) return 0;
  return static_cast<double>(to.*count - from.*count) /
         std::chrono::duration<double>(to.time - from.time).count();
}

Json TrafficJson(const Sample& from, const Sample& to) {
  Latencies latency = to.latency;
  latency -= from.latency;
  const auto millis = [&](double share) {
    const std::optional<double> seconds = latency.Quantile(share);
    return seconds ? Json(std::round(*seconds * 1e6) / 1e3) : Json();
  };
  return {{"requests_per_second", std::round(Rate(from, to, &Sample::requests) * 10) / 10},
          {"latency_p50_ms", millis(0.5)},
          {"latency_p99_ms", millis(0.99)}};
}

// Empty if the sample does not say.
std::optional<KeyspaceBytes> BytesIn(const Sample& sample, const std::string& keyspace) {
  const Usage& all = sample.usage;
  if (keyspace.empty()) return {{"", all.live_bytes, all.dead_bytes, all.overdue_bytes}};
  const auto found = std::ranges::find(sample.keyspaces, keyspace, &KeyspaceBytes::name);
  if (found != sample.keyspaces.end()) return *found;
  return sample.has_more_keyspaces ? std::nullopt : std::optional(KeyspaceBytes());
}

Json HistoryJson(const History::Series& series, const std::string& keyspace) {
  Json points = Json::array();
  for (size_t i = 0; i < series.samples.size(); ++i) {
    const Sample& sample = *series.samples[i];
    const Sample& before = *series.samples[i == 0 ? 0 : i - 1];
    const std::optional<KeyspaceBytes> bytes = BytesIn(sample, keyspace);
    if (!bytes) continue;
    const Time time = History::StepOf(sample.time, series.step);
    // Over the times that are shown, so that rates add up to what was counted.
    const std::chrono::duration<double> passed = time - History::StepOf(before.time, series.step);
    const auto rate = [&](auto count) {
      return std::llround(static_cast<double>(sample.*count - before.*count) / passed.count());
    };
    Json point = {{"time_ms", ToUnixMillis(time)},
                  {"live_bytes", bytes->live},
                  {"dead_bytes", bytes->dead},
                  {"overdue_bytes", bytes->overdue},
                  {"disk_bytes", sample.usage.disk_bytes}};
    if (i > 0) {
      point["traffic"] = TrafficJson(before, sample);
      point["flow"] = {{"written_bytes_per_second", rate(&Sample::written_bytes)},
                       {"reclaimed_bytes_per_second", rate(&Sample::reclaimed_bytes)},
                       {"rewritten_bytes_per_second", rate(&Sample::rewritten_bytes)}};
    }
    points.push_back(std::move(point));
  }
  return {{"step_ms", series.step.count()}, {"points", std::move(points)}};
}

Json LogJson(const std::vector<LogTail::Line>& lines) {
  constexpr std::array kLevels = {"debug", "info", "warning", "error"};
  Json list = Json::array();
  for (const auto& [time, level, message] : lines) {
    list.push_back({{"time_ms", ToUnixMillis(time)},
                    {"level", kLevels.at(std::to_underlying(level))},
                    {"message", message}});
  }
  return {{"lines", std::move(list)}};
}

}  // namespace

Informant::Informant(const Reporter& reporter, const placement::Keyspaces& keyspaces,
                     const LogTail& log)
    : reporter_(reporter),
      keyspaces_(keyspaces),
      log_(log),
      sampler_("ebbkv-history", kSamplerPeriod, [this] { TakeSample(); }) {
  reporter.coordinator().desk().SetClerk(std::bind_front(&Informant::Answer, this));
}

Informant::~Informant() { reporter_.coordinator().desk().SetClerk(nullptr); }

void Informant::TakeSample() {
  if (reporter_.node().AwaitsTime() || !history_.Wants(reporter_.node().Now())) return;
  const NodeReport report = reporter_.ReportOwn();
  const auto estimate = reporter_.node().TakeEstimate();
  if (!estimate.ok()) return;  // Status says why.

  Sample sample{.time = report.stats.now,
                .usage = report.stats.usage,
                .requests = report.redis.commands + report.grpc.total(),
                .latency = report.redis.latency,
                .written_bytes = report.stats.written.user,
                .reclaimed_bytes = report.stats.reclaimed_bytes,
                .rewritten_bytes = report.stats.reclaim_cost.written_bytes};
  sample.latency += report.grpc.latency;
  for (auto& [name, usage] : ByName(*estimate, keyspaces_)) {
    sample.has_more_keyspaces = sample.keyspaces.size() == kMaxKeyspaces;
    if (sample.has_more_keyspaces) break;
    sample.keyspaces.push_back(
        {std::move(name), usage.live_bytes, usage.dead_bytes, usage.overdue_bytes});
  }
  history_.Add(std::move(sample));
}

std::vector<KeyspaceBytes> Informant::LargestKeyspaces() const {
  const auto samples = history_.Last(Millis(0)).samples;
  return samples.empty() ? std::vector<KeyspaceBytes>() : samples.back()->keyspaces;
}

double Informant::RequestsPerSecond() const {
  const auto samples = history_.Last(kRecently).samples;
  return samples.empty() ? 0 : Rate(*samples.front(), *samples.back(), &Sample::requests);
}

absl::StatusOr<std::string> Informant::Answer(const cluster::pb::Inquiry& inquiry) const {
  using Inquiry = cluster::pb::Inquiry;
  switch (inquiry.kind_case()) {
    case Inquiry::kStatus: {
      const auto samples = history_.Last(kRecently).samples;
      return Dump({{"status", Json::parse(StatusJson(reporter_.ReportOwn()))},
                   {"traffic", samples.empty() ? TrafficJson({}, {})
                                               : TrafficJson(*samples.front(), *samples.back())}});
    }
    case Inquiry::kHistory: {
      const Millis span =
          std::clamp(Millis(inquiry.history().span_ms()), Millis(0), History::kTiers.back().span);
      return Dump(HistoryJson(history_.Last(span), inquiry.history().keyspace()));
    }
    case Inquiry::kForecastMs:
      return Forecast(std::clamp(Millis(inquiry.forecast_ms()), Millis(0), kMaxForecast));
    case Inquiry::kLogLines:
      return Dump(LogJson(log_.Last(inquiry.log_lines())));
    case Inquiry::kReclaim:
      return HurryReclaim();
    case Inquiry::kWaits:  // The desk answers it.
    case Inquiry::KIND_NOT_SET:
      break;
  }
  return absl::UnimplementedError("it does not know this inquiry; upgrade all nodes");
}

absl::StatusOr<std::string> Informant::HurryReclaim() const {
  // It can take seconds, and must leave the desk's other threads to the inquiries that do not.
  if (hurrying_.exchange(true)) return absl::UnavailableError("it has just been asked; wait");
  const absl::Cleanup done = [this] { hurrying_ = false; };
  const Time now = reporter_.node().Now();
  ABSL_RETURN_IF_ERROR(reporter_.coordinator().RaiseFloors());
  reporter_.node().HurryReclaim(now);
  reporter_.node().options().log(LogLevel::kInfo, "reclaiming all that is dead, as asked");
  return "{}";
}

absl::StatusOr<std::string> Informant::Forecast(Millis span) const {
  ABSL_ASSIGN_OR_RETURN(const Estimate estimate, reporter_.node().TakeEstimate());
  std::vector<Millis> spans;
  Json json = {{"now_ms", ToUnixMillis(estimate.now())}};
  for (int step = 0; step <= kForecastSteps; ++step) {
    spans.push_back(span * step / kForecastSteps);
    const auto [least, most] = estimate.DiskAfter(spans.back());
    json["after_ms"].push_back(spans.back().count());
    json["least_disk_bytes"].push_back(least);
    json["most_disk_bytes"].push_back(most);
  }

  std::vector<NamedUsage> usages = ByName(estimate, keyspaces_, spans);
  if (usages.size() > kMaxKeyspaces) {
    NamedUsage rest{"(smaller)", {}};
    for (const NamedUsage& one : std::span(usages).subspan(kMaxKeyspaces)) {
      AddTo(rest.second, one.second);
    }
    usages.resize(kMaxKeyspaces);
    usages.push_back(std::move(rest));
  }
  json["keyspaces"] = Json::array();
  for (const auto& [name, usage] : usages) {
    json["keyspaces"].push_back({{"name", name},
                                 {"live_bytes", usage.live_bytes},
                                 {"dead_bytes", usage.dead_bytes},
                                 {"overdue_bytes", usage.overdue_bytes},
                                 {"expiring_bytes", usage.expiring}});
  }
  return Dump(json);
}

}  // namespace ebbkv::admin
