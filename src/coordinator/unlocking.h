#pragma once

#include <vector>

#include "coordinator/workshop.h"
#include "kv/lock_table.h"

// The last step of a request across regions. Each of these may be done again, by any node, and what
// one fails to do, the regions report later as leftovers.
namespace ebbkv::coordinator {

// Unlocks the keys of `loans`, with their changes, at `not_before` or later, and above `after`.
void Unlock(Workshop& workshop, const kv::Key& decision, std::vector<kv::Loan> loans,
            Time not_before, Stamp after, kv::Finished done);

// Unlocks all the keys of a decision, and then deletes it. `after` is no lower than its stamp.
void CarryOut(Workshop& workshop, kv::Key key, kv::Decision decision, Stamp after,
              kv::Finished done);

// Finds out what became of an expired claim. If it was never decided, the decision has no loans.
void Inquire(Workshop& workshop, const kv::Claim& claim,
             absl::AnyInvocable<void(const absl::StatusOr<kv::Decision>&)> then);

// Acts on what Inquire() has found for the leftover's claim.
void ClearAway(Workshop& workshop, const kv::Leftover& leftover, const kv::Decision& decision,
               kv::Finished done);

}  // namespace ebbkv::coordinator
