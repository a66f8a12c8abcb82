#include "cluster/member.h"

#include <future>
#include <random>
#include <utility>

#include "absl/status/status_macros.h"

namespace ebbkv::cluster {
namespace {

constexpr int64_t kMaxQueuedBytes = 256 * kMiB;
// What a packet takes in memory, beyond its bytes.
constexpr int64_t kPacketOverheadBytes = kKiB;

uint64_t FreshSeed() {
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

}  // namespace

// Leaders raise their floors unasked.
Member::Member(storage::Store& store, const Options& options)
    : reclaimer_(store, options.reclaim, [] { return absl::OkStatus(); }) {}

absl::StatusOr<std::unique_ptr<Member>> Member::Open(storage::Store& store, const Options& options,
                                                     Transport& transport) {
  std::unique_ptr<Member> member(new Member(store, options));
  const Surroundings surroundings{store,
                                  options,
                                  transport,
                                  *static_cast<Executor*>(member.get()),
                                  member->readers_,
                                  member->movers_,
                                  member->scan_threads_,
                                  FreshSeed()};
  // On the loop, as recovery starts tasks that report to it.
  std::packaged_task open([&]() -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(member->host_, Host::Open(surroundings));
    return absl::OkStatus();
  });
  auto opened = open.get_future();
  member->loop_.Run(std::move(open));
  ABSL_RETURN_IF_ERROR(opened.get());
  member->StartUpkeep();
  return member;
}

Member::~Member() {
  reclaimer_.Cancel();
  upkeep_.clear();
  if (host_ == nullptr) return;
  std::packaged_task stop([this] { host_->Stop(); });
  auto stopped = stop.get_future();
  loop_.Run(std::move(stop));
  stopped.wait();
}

void Member::StartUpkeep() {
  const auto every = [&](Millis period, const char* name, std::function<void()> task) {
    upkeep_.push_back(std::make_unique<PeriodicThread>(name, period, std::move(task)));
  };
  // One at a time, or a loop that had stalled would take all its leaders for lost.
  every(kTick, "ebbkv-tick", [this] {
    if (tick_queued_.exchange(true)) return;
    Run([this] {
      tick_queued_ = false;
      host_->Tick();
    });
  });
  every(reclaimer_.period(), "ebbkv-reclaim", [this] {
    while (reclaimer_.Step(host_->time().Now())) {
    }
  });
  every(std::chrono::seconds(1), "ebbkv-monitor", [this] { reclaimer_.TendDisk(); });
}

void Member::Receive(pb::Packet packet) {
  if (queued_bytes_ >= kMaxQueuedBytes) return;
  const int64_t bytes = static_cast<int64_t>(packet.ByteSizeLong()) + kPacketOverheadBytes;
  queued_bytes_ += bytes;
  Run([this, bytes, packet = std::move(packet)] {
    queued_bytes_ -= bytes;
    host_->Receive(packet);
  });
}

void Member::WithHost(absl::AnyInvocable<void(Host&)> task) {
  Run([this, task = std::move(task)]() mutable { task(*host_); });
}

void Member::Run(absl::AnyInvocable<void()> task) {
  loop_.Run([this, task = std::move(task)]() mutable {
    task();
    AdvanceSoon();
  });
}

// Behind all that is queued, which thus shares the round and its sync.
void Member::AdvanceSoon() {
  if (std::exchange(advance_queued_, true)) return;
  loop_.Run([this] {
    advance_queued_ = false;
    if (host_->Advance()) AdvanceSoon();
  });
}

}  // namespace ebbkv::cluster
