#include "coordinator/atomic_read.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

namespace ebbkv::coordinator {
namespace {

class AtomicRead : public std::enable_shared_from_this<AtomicRead> {
 public:
  AtomicRead(Workshop& workshop, kv::Request& whole, absl::AnyInvocable<void(bool)> done)
      : workshop_(workshop),
        whole_(whole),
        check_{.guards = whole.guards},
        done_(std::move(done)) {}

  void MarkKeys() {
    if (whole_.commands.empty()) {
      Send(std::move(check_), &AtomicRead::OnChecked);
      return;
    }
    kv::Request marks;
    for (const kv::Command& command : whole_.commands) {
      kv::Mark mark;
      mark.key.stored = kv::FirstKey(command);
      marks.commands.emplace_back(std::move(mark));
    }
    Send(std::move(marks), &AtomicRead::OnMarked);
  }

 private:
  void Send(kv::Request step, void (AtomicRead::*next)(kv::Request&)) {
    step.divisible = true;
    workshop_.Send(std::move(step), [self = shared_from_this(), next](kv::Request& answer) {
      if (answer.status.ok()) {
        std::invoke(next, *self, answer);
        return;
      }
      self->whole_.status = answer.status;
      self->whole_.results.clear();
      self->done_(!absl::IsAborted(answer.status));
    });
  }

  void OnMarked(kv::Request& marks) {
    for (kv::Result& result : marks.results) check_.guards.push_back(std::move(*result.guard));
    Send({.commands = whole_.commands}, &AtomicRead::OnRead);
  }

  void OnRead(kv::Request& read) {
    whole_.results = std::move(read.results);
    Send(std::move(check_), &AtomicRead::OnChecked);
  }

  void OnChecked(kv::Request& check) {
    whole_.now = check.now;
    const auto has_expired = [&](const kv::Result& result) {
      return HasPassed(result.deadline, check.now);
    };
    done_(std::ranges::none_of(whole_.results, has_expired));
  }

  Workshop& workshop_;
  kv::Request& whole_;
  kv::Request check_;
  absl::AnyInvocable<void(bool)> done_;
};

}  // namespace

void TryAtomicRead(Workshop& workshop, kv::Request& request, absl::AnyInvocable<void(bool)> done) {
  std::make_shared<AtomicRead>(workshop, request, std::move(done))->MarkKeys();
}

}  // namespace ebbkv::coordinator
