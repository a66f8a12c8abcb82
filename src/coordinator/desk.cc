#include "coordinator/desk.h"

#include <utility>

namespace ebbkv::coordinator {
namespace {

constexpr int kMaxWaiting = 64;

}  // namespace

void Desk::SetClerk(Clerk clerk) {
  const absl::MutexLock lock(mutex_);
  clerk_ = std::move(clerk);
}

void Desk::SetWaits(const txn::Waits* waits) {
  const absl::MutexLock lock(waits_mutex_);
  waits_ = waits;
}

pb::Reply Desk::ListWaits() const {
  pb::Reply reply;
  const absl::MutexLock lock(waits_mutex_);
  if (waits_ == nullptr) return reply;
  for (txn::Wait& wait : waits_->List()) {
    pb::Wait& listed = *reply.add_waits();
    listed.set_waiter(wait.waiter.bits());
    listed.set_holder(wait.holder.bits());
    listed.set_key(std::move(wait.key));
  }
  return reply;
}

void Desk::Answer(const pb::Inquiry& inquiry, Respond respond) {
  if (inquiry.has_waits()) {
    respond(ListWaits());
    return;
  }
  if (++waiting_ > kMaxWaiting) {
    --waiting_;
    respond(ReplyOf(absl::ResourceExhaustedError("it has too many inquiries; try again")));
    return;
  }
  threads_.Run([this, inquiry, respond = std::move(respond)]() mutable {
    pb::Reply reply = Ask(inquiry);
    --waiting_;
    respond(std::move(reply));
  });
}

pb::Reply Desk::Ask(const pb::Inquiry& inquiry) const {
  const absl::ReaderMutexLock lock(mutex_);
  if (!clerk_) return ReplyOf(absl::UnavailableError("it is starting or stopping; try again"));
  absl::StatusOr<std::string> document = clerk_(inquiry);
  pb::Reply reply = ReplyOf(document.status());
  if (document.ok()) reply.set_document(*std::move(document));
  return reply;
}

}  // namespace ebbkv::coordinator
