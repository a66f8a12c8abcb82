#include "storage/safe_point.h"

#include <rocksdb/env.h>

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/coding.h"

namespace ebbkv::storage {
namespace {

constexpr int kRisesPerSpan = 32;
constexpr size_t kMaxRises = 2 * kRisesPerSpan + 1;

// The floor's remedy, to delete the file, would let readers see snapshots with versions missing.
absl::Status WithRemedy(const absl::Status& status, const std::string& path) {
  if (!absl::IsDataLoss(status)) return status;
  return absl::DataLossError(absl::StrCat(
      path,
      " is damaged; delete it once no client can be reading an old snapshot of transactions"));
}

}  // namespace

Rises Rises::Decode(std::string_view bytes) {
  Rises decoded;
  for (ByteReader reader(bytes); reader.ok() && !reader.at_end();) {
    decoded.rises_.push_back(
        {Stamp(reader.Read<uint64_t>()), FromUnixMillis(reader.Read<int64_t>())});
  }
  return decoded;
}

std::string Rises::Encode() const {
  std::string bytes;
  for (const Rise& rise : rises_) {
    AppendBigEndian(bytes, rise.to.bits());
    AppendBigEndian(bytes, ToUnixMillis(rise.at));
  }
  return bytes;
}

void Rises::Add(Rise rise, Millis span) {
  if (!rises_.empty() && rise.at - rises_.back().at <= span / kRisesPerSpan) {
    rises_.back().to = rise.to;
    return;
  }
  rises_.push_back(rise);
  if (rises_.size() > kMaxRises) rises_.erase(rises_.begin());
}

Deadline Rises::Reached(Deadline time) const {
  const auto first = std::ranges::find_if(
      rises_, [&](const Rise& rise) { return HasPassed(time, rise.to.time()); });
  return first == rises_.end() ? Deadline() : first->at;
}

absl::StatusOr<std::unique_ptr<SafePointFile>> SafePointFile::Open(rocksdb::Env& env,
                                                                   const std::string& path) {
  auto file = FloorFile::Open(env, path);
  ABSL_RETURN_IF_ERROR(WithRemedy(file.status(), path));
  return std::unique_ptr<SafePointFile>(new SafePointFile(*std::move(file)));
}

absl::StatusOr<Rises> SafePointFile::Read(rocksdb::Env& env, const std::string& path) {
  if (env.FileExists(path).IsNotFound()) return Rises();
  const auto note = FloorFile::ReadNote(env, path);
  ABSL_RETURN_IF_ERROR(WithRemedy(note.status(), path));
  return Rises::Decode(*note);
}

Rises SafePointFile::rises() const {
  const absl::MutexLock lock(mutex_);
  return rises_;
}

absl::Status SafePointFile::Raise(Rises::Rise rise, Millis span) {
  const absl::MutexLock lock(mutex_);
  if (rise.to <= rises_.safe_point()) return absl::OkStatus();
  Rises raised = rises_;
  raised.Add(rise, span);
  ABSL_RETURN_IF_ERROR(file_->Write(rise.to, raised.Encode()));
  rises_ = std::move(raised);
  return absl::OkStatus();
}

}  // namespace ebbkv::storage
