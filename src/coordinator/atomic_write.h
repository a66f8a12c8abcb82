#pragma once

#include <chrono>
#include <cstddef>

#include "absl/functional/any_invocable.h"
#include "coordinator/workshop.h"

namespace ebbkv::coordinator {

// How long a claim lasts, and so how long a node that dies leaves keys locked. A request with many
// keys or regions gets a little more.
inline constexpr std::chrono::seconds kLease{2};
inline constexpr size_t kMaxLockedKeys = 100'000;

// Answers a request atomically, whichever regions its keys are in. It locks them in order, all but
// those of the last region, which then evaluates the whole request and stores the decision. So no
// two requests wait for each other. The keys are let go after the answer.
//
// The request has to touch only keys that can be locked. Both have to stay until `done` is called.
void AnswerUnderLocks(Workshop& workshop, kv::Request& request, absl::AnyInvocable<void()> done);

}  // namespace ebbkv::coordinator
