#pragma once

#include <cstddef>
#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/key_range.h"
#include "kv/command.h"
#include "storage/feed_terms.h"
#include "txn/links.h"

// Requests for many regions. All of these wait. Places are stored keys without their class, and an
// empty end is none.
namespace ebbkv::changes {

// Returns once each has been answered.
void CallAll(const txn::Links& links, std::span<kv::Request> requests);

// Whether a request that failed so may do better at once, with a new map of the regions.
bool IsStale(const absl::Status& status);

// Sends each region the request that `ask` makes for its places, to some at once, and passes the
// answers to `take` in the order of their keys. A request may be sent more than once.
absl::Status TourRegions(
    const txn::Links& links, size_t at_once,
    absl::FunctionRef<kv::Request(const KeyRange& places)> ask,
    absl::FunctionRef<absl::Status(const KeyRange& places, kv::Request&)> take);

// Gives every region the terms, and tells the highest stamp at which one has taken them. A merge
// keeps the terms of the left region, so only one region at a time is sure to reach all.
absl::StatusOr<Stamp> SpreadTerms(const txn::Links& links, size_t at_once,
                                  const storage::FeedTerms& terms);

// What a tour asks of a region to seal it at `at`.
kv::Request SealRequest(const KeyRange& places, Stamp at);

// Sends a kv::Reap for the start of `keys`, which are in one keyspace, and narrows them to the
// rest. False if the fate of the first of those is still open.
absl::StatusOr<bool> ReapSome(const txn::Links& links, KeyRange& keys, Stamp at);

}  // namespace ebbkv::changes
