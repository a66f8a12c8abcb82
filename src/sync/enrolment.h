#pragma once

#include "absl/status/status.h"
#include "sync/context.h"

namespace ebbkv::sync {

// Gives each source that has no checkpoint its first, with records for its tables, and stores the
// rules. With `obeys_flags`, it carries out --restart and --recopy too.
absl::Status Enrol(const Context& context, bool obeys_flags);

// Stands for all that decides a table's keys and values.
uint64_t HashOf(const rows::Mapping& mapping, const rows::Rules& rules, const Context& context);
// Fills in what the record says of the mapping.
void NoteMapping(const rows::Mapping& mapping, const rows::Rules& rules, const Context& context,
                 v1::SyncTable& table);

}  // namespace ebbkv::sync
