#pragma once

#include <ebbkv_cluster.pb.h>

#include "base/time.h"

// A replica keeps a few spans of time that cover every deadline above its floor. From these its
// leader knows, without reading any key, when the floor of an idle region is worth raising.
namespace ebbkv::cluster {

void NoteDeadlines(Time first, Time last, pb::Progress& progress);
// Adds all that `other` has noted.
void NoteDeadlines(const pb::Progress& other, pb::Progress& progress);
void ForgetPassedDeadlines(pb::Progress& progress);

// No key has a deadline above the floor and below this.
Deadline FirstDeadline(const pb::Progress& progress);

}  // namespace ebbkv::cluster
