#pragma once

#include <ebbkv_cluster.pb.h>

#include <string>
#include <string_view>

#include "storage/entry.h"

// Entries as the Raft log holds them.
namespace ebbkv::cluster {

pb::Entry Pack(storage::Entry entry);
// Moves the effects and the table out of `packed`.
storage::Entry Unpack(pb::Entry& packed);
// Moves only the file, and leaves what describes it.
storage::LoadedTable TakeTable(pb::Entry& packed);

std::string Serialize(const pb::Entry& entry);
// False if `data` is no entry that this version knows.
bool Parse(std::string_view data, pb::Entry& entry);

}  // namespace ebbkv::cluster
