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

absl::StatusOr<std::unique_ptr<Member>> Member::Open(kv::Node& node, Transport& transport,
                                                     Atlas& atlas, bool was_alone,
                                                     std::function<void(kv::Leftover)> resolve) {
  std::unique_ptr<Member> member(new Member);
  const Surroundings surroundings{.store = node.store(),
                                  .options = node.options(),
                                  .time = node.time(),
                                  .transport = transport,
                                  .atlas = atlas,
                                  .loop = member->for_loop_,
                                  .readers = member->for_readers_,
                                  .movers = member->movers_,
                                  .scan_threads = member->scan_threads_,
                                  .resolve = std::move(resolve),
                                  .seed = FreshSeed(),
                                  .knows_time = was_alone};
  // On the loop, as recovery starts tasks that report to it.
  std::packaged_task open([&]() -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(member->host_, Host::Open(surroundings));
    return absl::OkStatus();
  });
  auto opened = open.get_future();
  member->loop_.Run(std::move(open));
  ABSL_RETURN_IF_ERROR(opened.get());
  member->ticker_.emplace("ebbkv-tick", kTick, [self = member.get()] { self->QueueTick(); });
  return member;
}

Member::~Member() {
  ticker_.reset();
  if (host_ != nullptr) AskHost([](Host& host) { host.Stop(); });
}

// One at a time, or a loop that had stalled would take all its leaders for lost.
void Member::QueueTick() {
  if (tick_queued_.exchange(true)) return;
  for_loop_.Run([this] {
    tick_queued_ = false;
    host_->Tick();
  });
}

void Member::Receive(pb::Packet packet) {
  if (queued_bytes_ >= kMaxQueuedBytes) return;
  const int64_t bytes = static_cast<int64_t>(packet.ByteSizeLong()) + kPacketOverheadBytes;
  queued_bytes_ += bytes;
  for_loop_.Run([this, bytes, packet = std::move(packet)] {
    queued_bytes_ -= bytes;
    host_->Receive(packet);
  });
}

void Member::WithHost(absl::AnyInvocable<void(Host&)> task) {
  for_loop_.Run([this, task = std::move(task)]() mutable { task(*host_); });
}

void Member::RunBeforeRound(Inbox::Task tasks) {
  loop_.Run([this, tasks = std::move(tasks)]() mutable {
    tasks();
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
