#include "cluster/sim_cluster.h"

#include <rocksdb/db.h>

#include <filesystem>
#include <latch>

#include "absl/strings/str_cat.h"

namespace ebbkv::cluster {

void ManualExecutor::Run(absl::AnyInvocable<void()> task) {
  const absl::MutexLock lock(mutex_);
  tasks_.push_back(std::move(task));
}

bool ManualExecutor::RunAll() {
  absl::ReleasableMutexLock lock(mutex_);
  auto tasks = std::exchange(tasks_, {});
  lock.Release();
  for (auto& task : tasks) task();
  return !tasks.empty();
}

void SimCluster::Node::Send(NodeId to, pb::Packet packet) {
  if (!wreck.empty()) return;
  const Network& net = cluster.network;
  const auto chance = [&](double odds) {
    return std::bernoulli_distribution(odds)(cluster.random);
  };
  const bool is_busy = packet.envelopes_size() > 0;
  cluster.envelopes_sent += packet.envelopes_size();
  if (net.filter) {
    auto& all = *packet.mutable_envelopes();
    const auto lost =
        std::ranges::remove_if(all, [&](const auto& one) { return !net.filter(to, one); });
    all.erase(lost.begin(), lost.end());
  }
  for (int copies = chance(net.repetition) ? 2 : 1; copies > 0; --copies) {
    if (net.cuts.contains({id, to}) || chance(net.loss)) continue;
    const Millis longest = chance(net.lateness) ? 2s : net.max_delay;
    cluster.in_flight_.emplace(cluster.now + Millis(cluster.random() % (longest.count() + 1)),
                               std::pair(to, packet));
  }
  if (coming_crash && is_busy) {
    wreck = absl::StrCat(cluster.temp.path(), "/", id, "-", cluster.random());
    disk.CopyAfterCrash(*coming_crash, path, wreck);
  }
}

SimCluster::~SimCluster() {
  for (const auto& [id, node] : nodes) Stop(*node);
}

void SimCluster::Found(int count) {
  std::vector<NodeId> members;
  for (int id = 1; id <= count; ++id) members.push_back(id);
  for (const NodeId id : members) {
    Node& added = *(nodes[id] = std::make_unique<Node>(*this, id));
    added.clock.Advance(now - kStart);
    added.options = options;
    added.options.clock = &added.clock;
    added.path = absl::StrCat(temp.path(), "/", id);
    pb::Membership membership;
    membership.set_cluster(kClusterId);
    membership.set_node(id);
    membership.mutable_members()->Assign(members.begin(), members.end());
    added.store = ValueOrDie(storage::Store::Open(added.path, added.options, added.disk.env()));
    CHECK_OK(id == 1 ? FoundCluster(*added.store, membership)
                     : JoinCluster(*added.store, membership));
    // A member guards its WAL one way until its first restart, and another way after it.
    if (id != 1) added.store.reset();
    Start(id);
  }
}

void SimCluster::Replicate() {
  for (const RegionId region : {kPlacementRegion, kFirstDataRegion}) {
    for (const NodeId id : {2, 3}) AddVoter(region, id);
  }
}

void SimCluster::Start(NodeId id) {
  Node& n = node(id);
  if (n.store == nullptr) {
    n.store = ValueOrDie(storage::Store::Open(n.path, n.options, n.disk.env()));
  }
  n.reclaimer = std::make_unique<storage::Reclaimer>(*n.store, n.options.reclaim,
                                                     [] { return absl::OkStatus(); });
  n.time.emplace(n.clock, n.store->floor(), TimeKeeper::Told());
  n.atlas.emplace();
  n.host = ValueOrDie(Host::Open({*n.store, n.options, *n.time, n, *n.atlas, n.loop, n.readers,
                                  n.movers, scan_threads, std::ref(resolve), random()}));
}

bool SimCluster::RunReaders(Node& node) {
  const bool ran = node.readers.RunAll();
  if (ran && awaits_scans) {
    // Both of the pool's threads, and this one.
    const auto all_idle = std::make_shared<std::latch>(3);
    for (int i = 0; i < 2; ++i) {
      scan_threads.lengthy.Run([all_idle] { all_idle->arrive_and_wait(); });
    }
    all_idle->arrive_and_wait();
  }
  return ran;
}

void SimCluster::Stop(Node& node) {
  if (node.host == nullptr) return;
  node.host->Stop();
  while (node.loop.RunAll() || RunReaders(node) || node.movers.RunAll()) {
  }
  node.host.reset();
  node.reclaimer.reset();
  node.store.reset();
}

void SimCluster::Kill(NodeId id, Crash crash) {
  Node& n = node(id);
  if (n.wreck.empty()) {
    n.wreck = absl::StrCat(temp.path(), "/", id, "-", random());
    n.disk.CopyAfterCrash(crash, n.path, n.wreck);
  }
  Stop(n);
  std::filesystem::remove_all(std::exchange(n.path, std::exchange(n.wreck, "")));
  n.coming_crash.reset();
  n.paused = n.movers_paused = false;
}

void SimCluster::Isolate(NodeId id) {
  for (const auto& [other, unused] : nodes) network.cuts.insert({{id, other}, {other, id}});
}

void SimCluster::Compact(NodeId id) {
  storage::Store& store = *node(id).store;
  CHECK_OK(store.Flush());
  rocksdb::CompactRangeOptions compact;
  compact.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForce;
  CHECK(store.engine().db().CompactRange(compact, nullptr, nullptr).ok());
}

void SimCluster::Step() {
  now += kStep;
  for (const auto& [id, node] : nodes) node->clock.Advance(kStep);
  while (!in_flight_.empty() && in_flight_.begin()->first <= now) {
    auto [to, packet] = std::move(in_flight_.extract(in_flight_.begin()).mapped());
    if (node(to).host == nullptr) continue;
    node(to).loop.Run([&host = host(to), packet = std::move(packet)] { host.Receive(packet); });
  }
  for (const auto& [id, node] : nodes) Step(*node);
}

void SimCluster::Step(Node& node) {
  if (node.host == nullptr || node.paused) return;
  // These lag behind the loop, as other threads would.
  if (random() % 2 == 0) RunReaders(node);
  if (random() % 4 == 0 && !node.movers_paused) node.movers.RunAll();
  node.loop.RunAll();
  if ((now - kStart + node.id * 3 * kStep) % kTick == 0ms) node.host->Tick();
  for (int rounds = 0; node.host->Advance(); ++rounds) CHECK_LT(rounds, 100) << "it spins";
  if (!node.wreck.empty()) Kill(node.id);
}

void SimCluster::RunFor(Millis duration) {
  for (const Time end = now + duration; now < end;) Step();
}

void SimCluster::RunUntil(const std::function<bool()>& condition) {
  for (const Time end = now + 1min; !condition(); Step()) CHECK(now < end) << "it never happened";
}

void SimCluster::Idle(Millis duration) {
  for (const Time end = now + duration; now < end;) {
    RunFor(std::min(end - now, options.reclaim.after / 20));
    for (const auto& [id, node] : nodes) {
      if (node->host == nullptr) continue;
      CHECK(node->store->engine().db().WaitForCompact({}).ok());
      while (node->reclaimer->Step(node->host->time().Now())) {
      }
    }
  }
}

std::vector<NodeId> SimCluster::Servers(const kv::Key& key) {
  std::vector<NodeId> servers;
  for (const auto& [id, node] : nodes) {
    if (node->host == nullptr) continue;
    const auto listing = node->host->directory().Locate(key.stored);
    if (listing && listing->tenure != nullptr) servers.push_back(id);
  }
  return servers;
}

NodeId SimCluster::AwaitLeader(const kv::Key& key) {
  std::vector<NodeId> servers;
  RunUntil([&] {
    servers = Servers(key);
    std::erase_if(servers,
                  [&](NodeId id) { return node(id).paused || network.cuts.contains({id, id}); });
    return servers.size() == 1;
  });
  return servers.front();
}

NodeId SimCluster::AwaitLeader(RegionId region) {
  if (region == kPlacementRegion) return AwaitLeader({kv::Keyspace::Metadata(), ""});
  for (const auto& [id, node] : nodes) {
    const pb::Record* record =
        node->host == nullptr ? nullptr : node->host->replicas().RecordOf(region);
    if (record != nullptr) return AwaitLeader(KeyOf(record->shape().region().start()));
  }
  CHECK(false) << "no node has region " << region;
  return 0;
}

pb::Region SimCluster::RegionOf(const kv::Key& key) {
  return *host(AwaitLeader(key)).directory().Locate(key.stored)->region;
}

void SimCluster::Submit(NodeId id, const kv::Key& key, kv::Command command,
                        std::function<void(kv::Request&)> done) {
  auto request = std::make_shared<kv::Request>();
  request->commands.push_back(std::move(command));
  host(id)
      .directory()
      .Locate(key.stored)
      ->tenure->Submit({request.get(), 1},
                       [&node = node(id), request, done = std::move(done)](size_t) {
                         if (!node.wreck.empty()) {
                           request->status = absl::UnknownError("the connection is lost");
                         }
                         done(*request);
                       });
}

kv::Request SimCluster::Call(const kv::Key& key, kv::Command command) {
  std::optional<kv::Request> answer;
  Submit(AwaitLeader(key), key, std::move(command),
         [&](kv::Request& request) { answer = std::move(request); });
  RunUntil([&] { return answer.has_value(); });
  return *std::move(answer);
}

absl::Status SimCluster::Give(RegionId region, const Order& order) {
  std::optional<absl::Status> outcome;
  host(AwaitLeader(region)).Give(region, order, [&](const absl::Status& status) {
    outcome = status;
  });
  RunUntil([&] { return outcome.has_value(); });
  return *outcome;
}

void SimCluster::Insist(RegionId region, const Order& order) {
  RunUntil([&] {
    const absl::Status status = Give(region, order);
    CHECK(status.ok() || absl::IsUnavailable(status)) << status;
    return status.ok();
  });
}

void SimCluster::AddVoter(RegionId region, NodeId id) {
  Insist(region, AddLearner(id));
  Insist(region, Promote(id));
}

void SimCluster::RemoveVoter(RegionId region, NodeId id) {
  Insist(region, Demote(id));
  Insist(region, Remove(id));
}

void SimCluster::Transfer(RegionId region, NodeId id) {
  Insist(region, TransferTo{id});
  RunUntil([&] { return AwaitLeader(region) == id; });
}

RegionId SimCluster::Split(const std::string& key) {
  Insist(RegionOf(KeyOf(key)).id(), SplitAt(key, next_region));
  return next_region++;
}

std::map<std::string, std::string> SimCluster::Contents(NodeId id, RegionId region) {
  const pb::Record& record = *host(id).replicas().RecordOf(region);
  std::map<std::string, std::string> contents;
  for (KeyRange range : StoredRanges(record.shape().region())) {
    while (!range.empty()) {
      CHECK_OK(
          node(id).store->Walk(range, [&](std::string_view key, const storage::Record& stored) {
            if (!HasPassed(stored.deadline, Stamp(record.progress().floor()).time())) {
              contents[std::string(key)] = absl::StrCat(stored.value, stored.Trailer());
            }
            return true;
          }));
    }
  }
  return contents;
}

pb::Change AddLearner(NodeId node) {
  pb::Change change;
  change.set_add_learner(node);
  return change;
}

pb::Change Promote(NodeId node) {
  pb::Change change;
  change.set_promote(node);
  return change;
}

pb::Change Demote(NodeId node) {
  pb::Change change;
  change.set_demote(node);
  return change;
}

pb::Change Remove(NodeId node) {
  pb::Change change;
  change.set_remove(node);
  return change;
}

pb::Change SplitAt(const std::string& key, RegionId new_region) {
  pb::Change change;
  change.mutable_split()->set_key(key);
  change.mutable_split()->set_new_region(new_region);
  return change;
}

}  // namespace ebbkv::cluster
