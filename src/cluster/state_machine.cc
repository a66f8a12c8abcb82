#include "cluster/state_machine.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "cluster/changes.h"
#include "cluster/deadline_spans.h"
#include "cluster/entry.h"

namespace ebbkv::cluster {
namespace {

// Keeps a long backlog from holding up the ticks of all other regions.
constexpr int64_t kMaxWorkBytes = 8 * kMiB;
constexpr int64_t kEntryWorkBytes = 8 * kKiB;

raft::Role RoleOf(const pb::Peer* peer) {
  if (peer == nullptr) return raft::Role::kNone;
  return peer->learner() ? raft::Role::kLearner : raft::Role::kVoter;
}

void NoteHold(const storage::Effect& effect, pb::Progress& progress) {
  if (!effect.key.starts_with(storage::kTermsClass)) return;
  const auto terms = storage::FeedTerms::Decode(effect.value);
  if (effect.kind != storage::Effect::Kind::kPut || !terms || !terms->held_at) return;
  progress.set_held_ms(std::max(progress.held_ms(), ToUnixMillis(*terms->held_at)));
}

}  // namespace

std::optional<Time> HeldAt(const pb::Progress& progress) {
  if (progress.held_ms() == 0) return std::nullopt;
  return FromUnixMillis(progress.held_ms());
}

Time PassedIn(const pb::Progress& progress) {
  return std::min(Stamp(progress.floor()).time(), HeldAt(progress).value_or(Time::max()));
}

pb::Record FirstRecord(pb::Region region, pb::Progress progress) {
  progress.set_region(region.id());
  progress.set_index(1);
  progress.set_term(1);
  pb::Record record;
  *record.mutable_shape()->mutable_region() = std::move(region);
  *record.mutable_progress() = std::move(progress);
  return record;
}

StateMachine::StateMachine(Context& context, Home& home, raft::Log& log, pb::Record record)
    : context_(context),
      home_(home),
      log_(log),
      record_(std::move(record)),
      filter_floor_(std::make_shared<std::atomic<Time>>(PassedIn(record_.progress()))) {
  PublishRanges();
  context_.time.AdvanceTo(floor().time());
}

StateMachine::~StateMachine() { context_.store.range_floors().Remove(region().id()); }

void StateMachine::PublishRanges() {
  context_.store.range_floors().Assign(region().id(), ServedRanges(region()), filter_floor_);
}

absl::Status StateMachine::CatchUp(raft::Group& group) {
  if (ingesting()) return absl::OkStatus();
  if (ingestion_) {
    ABSL_RETURN_IF_ERROR(absl::Status(*ingestion_->outcome()));
    ingestion_.reset();
    ABSL_RETURN_IF_ERROR(Apply(applied() + 1, after_ingestion_, group));
    group.Applied(applied());
  }
  const raft::Index last = group.status().appliable;
  for (int64_t work = 0;
       work < kMaxWorkBytes && applied() < last && PeerOn(region(), context_.node) != nullptr;) {
    ABSL_ASSIGN_OR_RETURN(const std::string data, log_.DataAt(applied() + 1));
    work += std::ssize(data) + kEntryWorkBytes;
    pb::Entry entry;
    if (!Parse(data, entry)) {
      return absl::DataLossError(absl::StrCat(
          "region ", region().id(), " has an entry that this version cannot read; upgrade EbbKV"));
    }
    if (entry.has_table()) {
      StartIngestion(std::move(entry));
      break;
    }
    if (entry.change().has_absorb()) {
      const pb::Record* source = home_.RecordOf(shape().expecting().id());
      blocked_ = source == nullptr || !IsFrozen(source->shape());
      if (blocked_) break;
    }
    ABSL_RETURN_IF_ERROR(Apply(applied() + 1, entry, group));
    group.Applied(applied());
  }
  return absl::OkStatus();
}

// A crash may come between the table and the rest. The log is then applied again, and since the
// table follows all that it followed before, the result is the same.
void StateMachine::StartIngestion(pb::Entry entry) {
  ingestion_.emplace(context_, TakeTable(entry), Stamp(entry.stamp()).time(),
                     [this] { home_.Touch(region().id()); });
  after_ingestion_ = std::move(entry);
}

absl::Status StateMachine::Apply(raft::Index index, pb::Entry& entry, raft::Group& group) {
  Catalog::Batch batch;
  batch.entry = Unpack(entry);
  pb::Progress& progress = *record_.mutable_progress();
  progress.set_index(index);
  progress.set_term(log_.TermAt(index));
  // The entry with which a leader starts has no stamp.
  progress.set_floor(std::max(progress.floor(), entry.stamp()));
  for (const storage::Effect& effect : batch.entry.effects) {
    if (effect.deadline) NoteDeadlines(*effect.deadline, *effect.deadline, progress);
    NoteHold(effect, progress);
  }
  if (const auto& table = batch.entry.table; table && table->first_deadline) {
    NoteDeadlines(*table->first_deadline, *table->last_deadline, progress);
  }
  ForgetPassedDeadlines(progress);
  context_.time.AdvanceTo(floor().time());

  if (entry.has_change()) {
    ABSL_RETURN_IF_ERROR(Reshape(entry.change(), std::move(batch), group));
  } else {
    batch.Put(progress);
    ABSL_RETURN_IF_ERROR(context_.catalog.Apply(std::move(batch)));
  }
  *filter_floor_ = PassedIn(progress);
  return absl::OkStatus();
}

absl::Status StateMachine::Reshape(const pb::Change& change, Catalog::Batch batch,
                                   raft::Group& group) {
  const pb::Shape before = shape();
  std::optional<pb::Region> right = ApplyChange(change, *record_.mutable_shape());
  if (const auto node = NodeOf(change)) {
    const pb::Peer* peer = PeerOn(region(), *node);
    const PeerId id = (peer != nullptr ? peer : PeerOn(before.region(), *node))->id();
    group.SetRole(id, RoleOf(peer));
    if (peer == nullptr && *node == context_.node) {
      batch.Bury(region().id(), id, region());
      batch.DeleteData(region());
      return context_.catalog.Apply(std::move(batch));
    }
  }

  std::optional<pb::Record> child;
  if (right) {
    if (home_.Hosts(right->id())) {
      return absl::InternalError(absl::StrCat("region ", region().id(), " has split into region ",
                                              right->id(), ", which exists already"));
    }
    // A snapshot from before the split can be so late that the other half has come and gone.
    const PeerId self = PeerOn(*right, context_.node)->id();
    if (context_.catalog.Grave(right->id(), self) != nullptr) {
      batch.DeleteData(*right);
    } else {
      batch.Put(child.emplace(FirstRecord(*std::move(right), record_.progress())));
    }
  } else if (change.has_absorb()) {
    const pb::Progress& source = home_.RecordOf(before.expecting().id())->progress();
    pb::Progress& progress = *record_.mutable_progress();
    progress.set_floor(std::max(progress.floor(), source.floor()));
    progress.set_held_ms(std::max(progress.held_ms(), source.held_ms()));
    NoteDeadlines(source, progress);
    batch.Bury(source.region(), Catalog::kAllPeers, region());
  }
  batch.Put(record_);
  ABSL_RETURN_IF_ERROR(context_.catalog.Apply(std::move(batch)));

  if (change.has_absorb()) home_.Forget(before.expecting().id());
  PublishRanges();
  if (child) home_.Adopt(*std::move(child), /*campaign=*/group.status().leads);
  return absl::OkStatus();
}

}  // namespace ebbkv::cluster
