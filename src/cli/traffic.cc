#include "cli/traffic.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "absl/random/random.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_format.h"
#include "client/admin.h"
#include "client/raw_kv.h"

namespace ebbkv::cli {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using Steady = std::chrono::steady_clock;

constexpr int kClients = 6;
constexpr double kRequestsPerSecond = 1200;  // On average. They rise and fall like a tide.
constexpr std::chrono::seconds kTide = 2min;
constexpr std::chrono::seconds kCrowdStays = 40s;

struct Kind {
  const char* keyspace;  // Empty for Redis' database 0.
  const char* noun;
  int keys;
  int value_bytes;
  Millis shortest_ttl;  // 0 for permanent keys.
  Millis longest_ttl;
  double share;  // Of the requests.
  double write_share;
};

constexpr auto kKinds = std::to_array<Kind>({
    {"sessions", "session", 60'000, 600, 1min, 8min, 0.35, 0.5},
    {"pages", "page", 12'000, 3000, 15s, 2min, 0.3, 0.35},
    {"rate-limits", "client", 50'000, 0, 5s, 10s, 0.15, 1},
    {"", "user", 15'000, 200, 0s, 0s, 0.1, 0.4},
    {"", "cart", 15'000, 400, 30min, 12h, 0.1, 0.4},
});

// One connection, which sends a request at a time.
class Visitor {
 public:
  absl::Status Open(const std::string& address) {
    ABSL_ASSIGN_OR_RETURN(connection_,
                          client::Connection::Open({.address = address, .timeout = 1s}));
    for (const Kind& kind : kKinds) {
      ABSL_ASSIGN_OR_RETURN(client::RawKv keys, client::RawKv::Open(*connection_, kind.keyspace));
      keyspaces_.push_back(std::move(keys));
    }
    return absl::OkStatus();
  }

  void Run(const std::stop_token& stop, Steady::time_point began) {
    for (auto next = Steady::now(); !stop.stop_requested(); std::this_thread::sleep_until(next)) {
      const std::chrono::duration<double> elapsed = Steady::now() - began;
      const bool served = Visit(static_cast<uint64_t>(elapsed / kCrowdStays));
      const double tide = 1 + 0.5 * std::sin(2 * std::numbers::pi * (elapsed / kTide));
      const std::chrono::duration<double> pause(served ? kClients / (kRequestsPerSecond * tide)
                                                       : 0.1);
      next = std::max(next + std::chrono::round<Steady::duration>(pause), Steady::now());
    }
  }

 private:
  bool Visit(uint64_t crowd) {
    size_t index = 0;
    for (double left = absl::Uniform(random_, 0.0, 1.0); index + 1 < kKinds.size(); ++index) {
      left -= kKinds[index].share;
      if (left < 0) break;
    }
    const bool in_crowd = absl::Bernoulli(random_, 0.3);
    if (in_crowd) index = crowd % 2;
    const Kind& kind = kKinds[index];
    // The golden ratio keeps each place of the crowd far from those before it.
    const double place = in_crowd
                             ? std::fmod(static_cast<double>(crowd) * std::numbers::phi, 0.99) +
                                   absl::Uniform(random_, 0.0, 0.01)
                             : absl::Uniform(random_, 0.0, 1.0);
    const int number = static_cast<int>(place * kind.keys);
    const std::string key = absl::StrFormat("%s:%05d", kind.noun, number);
    if (in_crowd || !absl::Bernoulli(random_, kind.write_share)) {
      const absl::Status status = keyspaces_[index].Get(key).status();
      return status.ok() || absl::IsNotFound(status);
    }
    const Millis ttl(absl::Uniform(absl::IntervalClosed, random_, kind.shortest_ttl.count(),
                                   kind.longest_ttl.count()));
    return keyspaces_[index]
        .Put(key, ValueFor(kind, number), ttl == 0s ? std::nullopt : std::optional(ttl))
        .ok();
  }

  std::string ValueFor(const Kind& kind, int number) {
    if (kind.value_bytes == 0) return std::to_string(absl::Uniform(random_, 1, 100));
    std::string data(kind.value_bytes, ' ');
    for (char& letter : data) letter = static_cast<char>('a' + absl::Uniform(random_, 0, 26));
    return absl::StrFormat(R"({"%s":%d,"data":"%s"})", kind.noun, number, data);
  }

  std::unique_ptr<client::Connection> connection_;
  std::vector<client::RawKv> keyspaces_;  // By kind.
  absl::InsecureBitGen random_;
};

}  // namespace

std::vector<std::pair<std::string, std::string>> Traffic::ServeFlags() {
  return {{"--region-size", "1MiB"}, {"--merge-after", "30s"}, {"--replace-after", "30s"}};
}

absl::StatusOr<std::unique_ptr<Traffic>> Traffic::Start(const std::vector<std::string>& addresses) {
  ABSL_ASSIGN_OR_RETURN(const auto first, client::Connection::Open({.address = addresses.front()}));
  for (const Kind& kind : kKinds) {
    if (*kind.keyspace == '\0') continue;
    absl::Status status = client::CreateKeyspace(*first, kind.keyspace, {}).status();
    if (!status.ok() && !absl::IsAlreadyExists(status)) return status;
  }
  auto traffic = std::make_unique<Traffic>();
  const auto began = Steady::now();
  for (size_t i = 0; i < kClients; ++i) {
    auto visitor = std::make_unique<Visitor>();
    ABSL_RETURN_IF_ERROR(visitor->Open(addresses[i % addresses.size()]));
    traffic->clients_.emplace_back([visitor = std::move(visitor), began](
                                       const std::stop_token& stop) { visitor->Run(stop, began); });
  }
  return traffic;
}

}  // namespace ebbkv::cli
