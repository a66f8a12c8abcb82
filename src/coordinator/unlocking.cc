#include "coordinator/unlocking.h"

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

namespace ebbkv::coordinator {
namespace {

// Each key has a request of its own, so that no split, merge or size can make one unfit.
struct Unlocking {
  Workshop& workshop;
  std::vector<kv::Request> requests;
  size_t next = 0;
  kv::Finished done;
};

void SubmitRest(std::unique_ptr<Unlocking> job) {
  constexpr size_t kAtOnce = 1024;
  const std::span rest = std::span(job->requests).subspan(job->next);
  if (rest.empty()) {
    job->done(absl::OkStatus());
    return;
  }
  Workshop& workshop = job->workshop;
  workshop.Submit(rest.first(std::min(rest.size(), kAtOnce)),
                  [job = std::move(job)](size_t answered) mutable {
                    absl::Status status;
                    for (; answered > 0; --answered) {
                      status.Update(job->requests[job->next++].status);
                    }
                    if (status.ok()) {
                      SubmitRest(std::move(job));
                    } else {
                      job->done(status);
                    }
                  });
}

absl::StatusOr<kv::Decision> DecisionIn(const kv::Request& inquiry, const kv::Claim& claim) {
  if (!inquiry.status.ok()) return inquiry.status;
  const kv::Result& stored = inquiry.results.back();
  if (stored.found) return kv::Decision::Decode(stored.value);
  if (inquiry.now < claim.expires) return absl::UnavailableError("it may yet be decided");
  // There never was one, or else it has been carried out and no key is still locked for it.
  return kv::Decision{claim.expires, inquiry.now};
}

}  // namespace

void Unlock(Workshop& workshop, const kv::Key& decision, std::vector<kv::Loan> loans,
            Time not_before, Stamp after, kv::Finished done) {
  std::vector<kv::Request> requests(loans.size());
  for (size_t i = 0; i < loans.size(); ++i) {
    kv::Loan& loan = loans[i];
    requests[i].after = after;
    requests[i].commands.emplace_back(kv::Unlock{std::move(loan.key), decision, not_before,
                                                 loan.changed, loan.exists, std::move(loan.value),
                                                 loan.deadline});
  }
  SubmitRest(std::make_unique<Unlocking>(workshop, std::move(requests), 0, std::move(done)));
}

void CarryOut(Workshop& workshop, kv::Key key, kv::Decision decision, Stamp after,
              kv::Finished done) {
  Unlock(workshop, key, std::move(decision.loans), decision.at, after,
         [&workshop, key, done = std::move(done)](const absl::Status& status) mutable {
           if (!status.ok()) {
             done(status);
             return;
           }
           workshop.Send(
               {.commands = {kv::Erase{std::move(key)}}},
               [done = std::move(done)](kv::Request& erase) mutable { done(erase.status); });
         });
}

void Inquire(Workshop& workshop, const kv::Claim& claim,
             absl::AnyInvocable<void(const absl::StatusOr<kv::Decision>&)> then) {
  // With the floor past its expiry, a decision that is not there cannot be made any more.
  workshop.Send({.commands = {kv::RaiseFloor{claim.decision}, kv::Get{claim.decision}}},
                [claim, then = std::move(then)](kv::Request& answer) mutable {
                  then(DecisionIn(answer, claim));
                });
}

void ClearAway(Workshop& workshop, const kv::Leftover& leftover, const kv::Decision& decision,
               kv::Finished done) {
  const Stamp after = Stamp::LastAt(decision.at);
  if (leftover.locked.empty()) {
    CarryOut(workshop, leftover.claim.decision, decision, after, std::move(done));
    return;
  }
  // Only its own keys, so that it does not depend on the other regions.
  std::vector<kv::Loan> own;
  for (const kv::Key& locked : leftover.locked) {
    const kv::Loan* decided = kv::FindLoan(decision.loans, locked.stored);
    own.push_back(decided != nullptr ? *decided : kv::Loan{locked});
  }
  Unlock(workshop, leftover.claim.decision, std::move(own), decision.at, after, std::move(done));
}

}  // namespace ebbkv::coordinator
