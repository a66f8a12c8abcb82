#pragma once

#include <memory>
#include <optional>
#include <string>

#include "kv/node.h"
#include "redis/service.h"
#include "redis/session.h"
#include "storage/audit.h"
#include "support/basics.h"
#include "support/faulty_disk.h"

namespace ebbkv {

// A Redis connection without a socket.
class TestClient {
 public:
  explicit TestClient(redis::Service& service)
      : service_(service), session_(service, counters_, {.id = ++service.connections_accepted}) {}

  // The bytes that the server answers `bytes` with.
  std::string Send(std::string_view bytes);
  // Runs inline commands, one a line. Gives replies such as OK, 3, (nil) or [a, b], one a line.
  std::string Run(std::string_view commands);
  bool ended() const { return session_.ended(); }

 private:
  redis::Service& service_;
  redis::Counters counters_;
  redis::Session session_;
};

// A node with a manual clock and a faulty disk, which does its upkeep only when told to.
class NodeTest : public testing::Test {
 protected:
  using Crash = FaultyDisk::Crash;

  NodeTest();
  ~NodeTest() override;

  // The node opens on first use, so a test can change `options` before that.
  kv::Node& node();
  absl::Status Open();
  void Close();
  // Closes the node, leaving its directory as a crash at this moment would.
  void CrashNow(Crash crash);
  void Restart();
  void Restart(Crash crash);

  TestClient Connect();
  std::string Run(std::string_view commands);

  // Writes `count` keys, "prefix0000000" and up, with random values; or each `step`th of them.
  void Load(std::string_view prefix, int count, size_t value_bytes, kv::Expiry expiry = {},
            int first = 0, int step = 1);
  void DeleteKeys(std::string_view prefix, int count, int first = 0, int step = 1);
  // Lets time pass, with upkeep as often as a real node does it.
  void Idle(Millis duration);

  void Flush();
  void CompactAll();
  storage::AuditReport Audit();
  const std::string& path() const { return path_; }

  ManualClock clock{kStart};
  FaultyDisk disk;
  Options options{.memory_bytes = 64 * kMiB, .clock = &clock};
  redis::ServerOptions server_options;
  std::mt19937_64 random{1};

 private:
  TempDir temp_;
  std::string path_ = temp_.path() + "/data";
  std::unique_ptr<kv::Node> node_;
  std::optional<redis::Service> service_;
  std::optional<TestClient> client_;
};

}  // namespace ebbkv
