#include "bulk/comparison.h"

#include <string>

#include "absl/status/status_macros.h"
#include "bulk/target.h"
#include "bulk/verifier.h"
#include "kv/key.h"
#include "storage/digest.h"
#include "storage/table_file.h"

namespace ebbkv::bulk {

absl::Status Comparison::Add(Row row) {
  row.record.value = {};
  if (batch_ && !batch_->HasRoomFor(row)) ABSL_RETURN_IF_ERROR(CompareUpTo(std::string(row.key)));
  if (!batch_) batch_.emplace(kMiB);
  batch_->Add(row);
  return absl::OkStatus();
}

absl::Status Comparison::Finish() { return CompareUpTo(rest_.end); }

absl::Status Comparison::CompareUpTo(const std::string& end) {
  const std::optional<Batch> batch = std::exchange(batch_, std::nullopt);
  for (Rows rows = batch ? batch->rows() : Rows(); rest_.begin < end;) {
    KeyRange piece;
    Rows part;
    v1::DigestReply digest;
    const auto ask = [&](const Route& route) {
      piece = kv::InClass(rest_.begin.front(), {"", route.end}).Intersect({rest_.begin, end});
      part = RowsBefore(rows, piece.end);
      v1::DigestRequest request;
      *request.mutable_range() = ToMessage(piece);
      request.set_limit(std::ssize(part) + 1);
      return cluster_.Call(route, "Bulk/Digest", request, digest);
    };
    ABSL_RETURN_IF_ERROR(cluster_.Retry(kv::Keyspace::PlaceOf(rest_.begin), ask));
    if (!Matches(part, digest)) ABSL_RETURN_IF_ERROR(CompareKeyByKey(part, piece));
    rows = rows.subspan(part.size());
    rest_.begin = piece.end;
  }
  return absl::OkStatus();
}

absl::Status Comparison::CompareKeyByKey(Rows rows, const KeyRange& range) {
  // Our idea of the cluster's time may be a little behind.
  constexpr std::chrono::seconds kClockMargin{2};
  const auto pass_lacking = [&](std::string_view key) -> absl::Status {
    for (; !rows.empty() && rows.front().key < key; rows = rows.subspan(1)) {
      if (HasPassed(rows.front().record.deadline, cluster_.Now() + kClockMargin)) continue;
      ABSL_RETURN_IF_ERROR(differs_(rows.front().key, rows.data(), nullptr));
    }
    return absl::OkStatus();
  };
  const auto compare = [&](std::string_view key, const storage::Record& record) -> absl::Status {
    ABSL_RETURN_IF_ERROR(pass_lacking(key));
    if (rows.empty() || rows.front().key != key) return differs_(key, nullptr, &record);
    const Row& row = std::exchange(rows, rows.subspan(1)).front();
    return storage::HashOf(key, record) == row.hash ? absl::OkStatus()
                                                    : differs_(key, &row, &record);
  };
  v1::ReadRequest request;
  *request.mutable_range() = ToMessage(range);
  ABSL_RETURN_IF_ERROR(ReadPages(cluster_, request, [&](const v1::Page& page) {
    return storage::ReadTable(page.table(), compare);
  }));
  return pass_lacking(range.end);
}

}  // namespace ebbkv::bulk
