#pragma once

#include <ebbkv_cluster.pb.h>

#include <utility>

#include "storage/entry.h"

// Entries as the Raft log holds them.
namespace ebbkv::cluster {

inline pb::Entry Pack(storage::Entry entry) {
  pb::Entry packed;
  packed.set_stamp(entry.stamp.bits());
  for (storage::Effect& effect : entry.effects) {
    pb::Entry::Effect& out = *packed.add_effects();
    out.set_kind(std::to_underlying(effect.kind));
    out.set_key(std::move(effect.key));
    out.set_value(std::move(effect.value));
    if (effect.deadline) out.set_deadline(ToUnixMillis(*effect.deadline));
  }
  return packed;
}

// Moves the effects out of `packed`.
inline storage::Entry Unpack(pb::Entry& packed) {
  storage::Entry entry{Stamp(packed.stamp())};
  for (pb::Entry::Effect& effect : *packed.mutable_effects()) {
    entry.effects.push_back(
        {static_cast<storage::Effect::Kind>(effect.kind()), std::move(*effect.mutable_key()),
         std::move(*effect.mutable_value()),
         effect.has_deadline() ? FromUnixMillis(effect.deadline()) : Deadline()});
  }
  return entry;
}

}  // namespace ebbkv::cluster
