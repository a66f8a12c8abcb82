#include <exception>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/time.h"
#include "ebbkv/record_index.h"
#include "ebbkv/record_index_c.h"

struct ebbkv_index {
  std::unique_ptr<ebbkv::RecordIndex> index;
};

namespace {

using ebbkv::RecordChange;
using ebbkv::RecordIndex;

thread_local std::string last_error;

// With the texts that its rows point to.
struct OwnedRows : ebbkv_index_rows {
  OwnedRows(std::vector<RecordChange> all, uint64_t drained) : changes(std::move(all)) {
    for (const auto& [key, location, is_delete] : changes) {
      views.push_back({key.c_str(), location.partition.c_str(),
                       is_delete ? nullptr : location.file_id.c_str(),
                       ebbkv::ToUnixMillis(location.instant)});
    }
    rows = views.data();
    count = views.size();
    ticket = drained;
  }

  const std::vector<RecordChange> changes;
  std::vector<ebbkv_index_row> views;
};

absl::Status Give(std::vector<RecordChange> changes, ebbkv_index_rows** out, uint64_t ticket = 0) {
  *out = new OwnedRows(std::move(changes), ticket);
  return absl::OkStatus();
}

// No exception may reach a caller that is not C++.
int Guarded(absl::FunctionRef<absl::Status()> call) {
  absl::Status status;
  try {
    status = call();
  } catch (const std::exception& error) {
    status = absl::InternalError(
        absl::StrCat("the index has failed (", error.what(), "); open it anew"));
  }
  if (!status.ok()) last_error = status.message();
  return status.raw_code();
}

RecordIndex::Partition PartitionOf(const char* name) {
  return name != nullptr ? RecordIndex::Partition(name) : std::nullopt;
}

}  // namespace

const char* ebbkv_index_error() { return last_error.c_str(); }

void ebbkv_index_free(ebbkv_index_rows* rows) { delete static_cast<OwnedRows*>(rows); }

int ebbkv_index_open(const char* directory, const char* const* options, ebbkv_index** index) {
  return Guarded([&]() -> absl::Status {
    ebbkv::RecordIndexOptions parsed;
    for (; options != nullptr && options[0] != nullptr; options += 2) {
      if (options[1] == nullptr) {
        return absl::InvalidArgumentError(absl::StrCat(options[0], " has no value; add one"));
      }
      ABSL_RETURN_IF_ERROR(parsed.Set(options[0], options[1]));
    }
    ABSL_ASSIGN_OR_RETURN(auto opened, RecordIndex::Open(directory, std::move(parsed)));
    *index = new ebbkv_index{std::move(opened)};
    return absl::OkStatus();
  });
}

int ebbkv_index_close(ebbkv_index* index) {
  if (index == nullptr) return 0;
  return Guarded([&] { return std::unique_ptr<ebbkv_index>(index)->index->Close(); });
}

int ebbkv_index_is_partitioned(const ebbkv_index* index) {
  return index->index->is_partitioned() ? 1 : 0;
}

int ebbkv_index_get(ebbkv_index* index, const char* partition, const char* const* keys,
                    uint64_t count, ebbkv_index_rows** found) {
  return Guarded([&]() -> absl::Status {
    const std::vector<std::string_view> asked(keys, keys + count);
    ABSL_ASSIGN_OR_RETURN(auto locations, index->index->MultiGet(asked, PartitionOf(partition)));
    std::vector<RecordChange> rows;
    for (size_t i = 0; i < count; ++i) {
      const bool is_absent = !locations[i];
      rows.push_back(
          {keys[i], std::move(locations[i]).value_or(ebbkv::RecordLocation()), is_absent});
    }
    return Give(std::move(rows), found);
  });
}

int ebbkv_index_task_of(ebbkv_index* index, const char* partition, const char* key, int* task) {
  return Guarded([&]() -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(*task, index->index->TaskOf(key, PartitionOf(partition)));
    return absl::OkStatus();
  });
}

int ebbkv_index_upsert(ebbkv_index* index, const char* partition, const char* key,
                       const char* file_id, int64_t instant_ms) {
  return Guarded([&] {
    if (partition == nullptr) {
      return absl::InvalidArgumentError(
          "the location has no partition; give its path, or an empty one");
    }
    return index->index->Upsert(
        key, {partition, file_id != nullptr ? file_id : "", ebbkv::FromUnixMillis(instant_ms)});
  });
}

int ebbkv_index_delete(ebbkv_index* index, const char* partition, const char* key) {
  return Guarded([&] { return index->index->Delete(key, PartitionOf(partition)); });
}

int ebbkv_index_drain(ebbkv_index* index, ebbkv_index_rows** changes) {
  return Guarded([&] {
    RecordIndex::Drained drained = index->index->Drain();
    return Give(std::move(drained.changes), changes, drained.ticket);
  });
}

int ebbkv_index_settle(ebbkv_index* index, uint64_t ticket) {
  return Guarded([&] { return index->index->Settle(ticket); });
}

int ebbkv_index_refresh(ebbkv_index* index) {
  return Guarded([&] { return index->index->Refresh(); });
}

int ebbkv_index_list_partitions(ebbkv_index* index, ebbkv_index_rows** partitions) {
  return Guarded([&] {
    std::vector<RecordChange> rows;
    for (std::string& name : index->index->ListLoadedPartitions()) {
      rows.push_back({"", {std::move(name)}, true});
    }
    return Give(std::move(rows), partitions);
  });
}

int ebbkv_index_drop_partition(ebbkv_index* index, const char* partition) {
  return Guarded([&] { return index->index->DropPartition(PartitionOf(partition).value_or("")); });
}
