#include "support/node_test.h"

#include <rocksdb/db.h>

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/synchronization/notification.h"
#include "base/numbers.h"

namespace ebbkv {
namespace {

// Takes one reply off `bytes`.
std::string Render(std::string_view& bytes) {
  const char type = bytes[0];
  std::string line(bytes.substr(1, bytes.find("\r\n") - 1));
  bytes.remove_prefix(line.size() + 3);
  if (type == '+' || type == '-' || type == ':') return line;
  const int64_t size = ParseInteger(line).value_or(-1);
  if (size < 0) return "(nil)";
  if (type == '$' || type == '=') {
    std::string text(bytes.substr(0, size));
    bytes.remove_prefix(size + 2);
    return text;
  }
  std::vector<std::string> elements(type == '%' ? 2 * size : size);
  for (std::string& element : elements) element = Render(bytes);
  return absl::StrCat("[", absl::StrJoin(elements, ", "), "]");
}

kv::Key NumberedKey(std::string_view prefix, int number) {
  return {kv::Keyspace::RawV1(), absl::StrFormat("%s%07d", prefix, number)};
}

}  // namespace

std::string TestClient::Send(std::string_view bytes) {
  std::string replies;
  while (true) {
    session_.Feed(bytes);
    const auto batch = session_.NextBatch();
    if (batch.empty()) return replies;
    absl::Notification done;
    size_t answered = 0;
    service_.node.region().Submit(batch, [&](size_t count) {
      answered = count;
      done.Notify();
    });
    done.WaitForNotification();
    session_.Answer(answered, replies);
  }
}

std::string TestClient::Run(std::string_view commands) {
  const std::string replies = Send(absl::StrCat(commands, "\r\n"));
  std::vector<std::string> lines;
  for (std::string_view rest = replies; !rest.empty();) lines.push_back(Render(rest));
  return absl::StrJoin(lines, "\n");
}

NodeTest::NodeTest() = default;
NodeTest::~NodeTest() = default;

absl::Status NodeTest::Open() {
  auto opened = kv::Node::Open(path_, options, disk.env());
  if (!opened.ok()) return opened.status();
  node_ = *std::move(opened);
  client_.emplace(service_.emplace(*node_, server_options));
  return absl::OkStatus();
}

kv::Node& NodeTest::node() {
  if (!node_) CHECK_OK(Open());
  return *node_;
}

void NodeTest::Close() {
  client_.reset();
  service_.reset();
  node_.reset();
}

void NodeTest::Restart() {
  Close();
  node();
}

void NodeTest::Restart(Crash crash) {
  CrashNow(crash);
  node();
}

void NodeTest::CrashNow(Crash crash) {
  const std::string survivor = absl::StrCat(temp_.path(), "/after-crash-", random());
  disk.CopyAfterCrash(crash, path_, survivor);
  disk.HoldWalSyncs(false);
  Close();
  std::filesystem::remove_all(std::exchange(path_, survivor));
}

TestClient NodeTest::Connect() {
  node();
  return TestClient(*service_);
}

std::string NodeTest::Run(std::string_view commands) {
  node();
  return client_->Run(commands);
}

void NodeTest::Load(std::string_view prefix, int count, size_t value_bytes, kv::Expiry expiry,
                    int first, int step) {
  while (first < count) {
    kv::Request request;
    for (size_t bytes = 0; first < count && bytes < kMiB;
         first += step, bytes += value_bytes + 64) {
      request.commands.emplace_back(
          kv::Put{NumberedKey(prefix, first), RandomBytes(random, value_bytes), expiry});
    }
    node().region().Call(request);
    CHECK_OK(request.status);
  }
}

void NodeTest::DeleteKeys(std::string_view prefix, int count, int first, int step) {
  kv::Request request;
  for (; first < count; first += step) {
    request.commands.emplace_back(kv::Delete{NumberedKey(prefix, first)});
  }
  node().region().Call(request);
  CHECK_OK(request.status);
}

void NodeTest::Idle(Millis duration) {
  const Millis tick = options.reclaim.after / 20;
  for (; duration > 0ms; duration -= tick) {
    clock.Advance(std::min(tick, duration));
    // RocksDB's own compactions take no time on the manual clock.
    CHECK(node().store().engine().db().WaitForCompact({}).ok() || !node().store().failure().ok());
    node().Reclaim();
  }
}

void NodeTest::Flush() { CHECK_OK(node().store().Flush()); }

void NodeTest::CompactAll() {
  Flush();
  rocksdb::CompactRangeOptions compact;
  compact.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForce;
  CHECK(node().store().engine().db().CompactRange(compact, nullptr, nullptr).ok());
}

storage::AuditReport NodeTest::Audit() {
  return ValueOrDie(storage::Audit(path_, node().GetStats().now));
}

}  // namespace ebbkv
