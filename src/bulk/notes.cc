#include "bulk/notes.h"

#include "ebbkv/options.h"

namespace ebbkv::bulk {

absl::Status PutNotes(Cluster& cluster, const Notes& notes) {
  for (auto next = notes.begin(); next != notes.end();) {
    v1::Notes some;
    for (size_t bytes = 0; next != notes.end() && bytes < kMiB; ++next) {
      v1::Note& note = *some.add_notes();
      note.set_name(next->first);
      note.set_json(next->second);
      bytes += note.ByteSizeLong();
    }
    ABSL_RETURN_IF_ERROR(cluster.Ask("Bulk/PutNotes", some).status());
  }
  return absl::OkStatus();
}

absl::StatusOr<Notes> ReadNotes(Cluster& cluster) {
  Notes notes;
  for (v1::Note last;; last.set_name(notes.rbegin()->first)) {
    ABSL_ASSIGN_OR_RETURN(const auto some, cluster.Ask<v1::Notes>("Bulk/ListNotes", last));
    if (some.notes().empty()) return notes;
    for (const v1::Note& note : some.notes()) notes[note.name()] = note.json();
  }
}

}  // namespace ebbkv::bulk
