#include "admin/views.h"

#include <utility>

#include "absl/random/random.h"
#include "absl/status/status_macros.h"
#include "cluster/tenure.h"

namespace ebbkv::admin {
namespace {

// Passes through the log once no request across regions holds a key, and raises the floor.
kv::Request BarrierFor(const KeyRange& places) {
  kv::Request barrier;
  for (const char key_class : kv::Keyspace::RawClasses()) {
    barrier.commands.emplace_back(kv::Scan{.range = kv::InClass(key_class, places), .limit = 0});
  }
  barrier.commands.emplace_back(kv::RaiseFloor());
  return barrier;
}

}  // namespace

absl::StatusOr<uint64_t> Views::Open(const KeyRange& places, Stamp timestamp) {
  const auto tenure = coordinator_.TenureOf(kv::Keyspace::RawV1().StoredKey(places.begin));
  const auto pass_barrier = [&]() -> absl::StatusOr<Time> {
    kv::Request barrier = BarrierFor(places);
    barrier.after = timestamp;
    // The region of a lone node refuses all once the node is in a cluster.
    tenure != nullptr ? kv::CallOn(*tenure, barrier) : node_.region().Call(barrier);
    if (barrier.status.ok()) return barrier.now;
    if (!kv::IsMisrouted(barrier.status)) return barrier.status;
    return absl::AbortedError("the node does not lead that region; try again");
  };
  ABSL_RETURN_IF_ERROR(pass_barrier().status());
  auto view = std::make_shared<View>(node_.store());
  // The second shows that the replica was still here, and has a time that no floor had passed.
  ABSL_ASSIGN_OR_RETURN(view->now, pass_barrier());

  const absl::MutexLock lock(mutex_);
  if (views_.size() == kMaxViews) {
    return absl::AbortedError("too many backups are under way on this node; try again");
  }
  const auto id = absl::Uniform<uint64_t>(absl::BitGen());
  views_[id] = std::move(view);
  return id;
}

std::shared_ptr<Views::View> Views::Touch(uint64_t id) {
  const absl::MutexLock lock(mutex_);
  const auto found = views_.find(id);
  if (found == views_.end()) return nullptr;
  found->second->read_at = Steady::now();
  return found->second;
}

absl::Status Views::Walk(uint64_t id, KeyRange& range, storage::Store::WalkVisitor visit) {
  // Ends a walk over expired keys before its caller gives up.
  constexpr int kMaxPassed = 1'000'000;
  const std::shared_ptr<View> view = Touch(id);
  if (view == nullptr) return absl::NotFoundError("the view has ended; open another");
  int passed = 0;
  const absl::MutexLock lock(view->mutex);
  return view->records.Walk(range, [&](std::string_view key, const storage::Record& record) {
    return HasPassed(record.deadline, view->now) ? ++passed < kMaxPassed : visit(key, record);
  });
}

void Views::Close(uint64_t id) {
  const absl::MutexLock lock(mutex_);
  views_.erase(id);
}

void Views::CloseIdle() {
  const absl::MutexLock lock(mutex_);
  absl::erase_if(views_,
                 [](const auto& view) { return Steady::now() - view.second->read_at > kPatience; });
}

}  // namespace ebbkv::admin
