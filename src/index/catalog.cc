#include "index/catalog.h"

#include <rocksdb/env.h>

#include <filesystem>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/coding.h"
#include "base/time.h"
#include "index/names.h"
#include "storage/digest.h"
#include "storage/rocks_status.h"

namespace ebbkv::index {
namespace {

using storage::DataDir;

absl::StatusOr<std::string> ReadWhole(const std::string& path) {
  std::string bytes;
  ABSL_RETURN_IF_ERROR(
      storage::FromRocks(rocksdb::ReadFileToString(rocksdb::Env::Default(), path, &bytes)));
  return bytes;
}

// Those of the options that decide what it holds.
std::string IdentityOf(const RecordIndexOptions& options) {
  return absl::StrCat("codec=", kCodecNames[std::to_underlying(options.codec)],
                      "\ntask=", options.task, "/", options.tasks, "\ntable=", options.table);
}

void SaveFamily(Family& family, std::string& out) {
  AppendBigEndian(out, ToUnixMillis(family.last_use()));
  for (size_t shard = 0; shard < family.shards(); ++shard) {
    const ShardState& state = family.state(shard);
    AppendSized(out, state.base);
    AppendBigEndian(out, state.base_bytes);
    AppendBigEndian(out, state.log_bytes);
    AppendBigEndian(out, static_cast<uint32_t>(state.blocks.size()));
    for (const std::string& block : state.blocks) AppendSized(out, block);
  }
  family.dictionary().Save(out);
}

void RestoreFamily(ByteReader& reader, Family& family) {
  family.NoteUse(FromUnixMillis(reader.Read<int64_t>()));
  for (size_t shard = 0; shard < family.shards(); ++shard) {
    ShardState& state = family.state(shard);
    state = {std::string(reader.ReadSized()), {}, reader.Read<int64_t>(), reader.Read<int64_t>()};
    state.blocks.resize(reader.Read<uint32_t>());
    for (std::string& block : state.blocks) block = reader.ReadSized();
  }
  family.dictionary().Restore(reader);
}

}  // namespace

absl::StatusOr<RecordIndexOptions> Catalog::ReadOptions(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadWhole(path + "/SOURCE");
  if (!text.ok()) {
    return absl::NotFoundError(absl::StrCat(
        path, " has no replica of a record index; load one with `ebbkv index load TABLE`"));
  }
  ABSL_RETURN_IF_ERROR(DataDir::CheckFormat(path, kDirectory));
  RecordIndexOptions options;
  // The last is the table's path, which may have any byte.
  for (const std::string_view line : absl::StrSplit(*text, absl::MaxSplits('\n', 4))) {
    const std::pair<std::string_view, std::string_view> parts =
        absl::StrSplit(line, absl::MaxSplits('=', 1));
    if (!options.Set(parts.first, parts.second).ok()) {
      return absl::DataLossError(
          absl::StrCat(path, "/SOURCE is damaged; delete it, and load the table again"));
    }
  }
  return options;
}

absl::StatusOr<Catalog> Catalog::Acquire(const std::string& path) {
  ABSL_ASSIGN_OR_RETURN(auto dir, DataDir::Acquire(path, kDirectory));
  return Catalog(std::move(dir));
}

absl::Status Catalog::WriteOptions(const RecordIndexOptions& options) const {
  const std::string text =
      absl::StrCat("ttl=", options.partition_ttl.count(),
                   "ms\nttl-from=", kTtlFromNames[std::to_underlying(options.ttl_from)], "\n",
                   IdentityOf(options));
  return ReadWhole(dir_->path() + "/SOURCE").value_or("") == text ? absl::OkStatus()
                                                                  : dir_->WriteFile("SOURCE", text);
}

std::optional<Contents> Catalog::Reopen(const RecordIndexOptions& options) {
  const std::string bytes = ReadWhole(dir_->path() + "/CLEAN").value_or("");
  const absl::StatusOr<RecordIndexOptions> stored = ReadOptions(dir_->path());
  ByteReader reader(bytes);
  const auto checksum = reader.Read<uint64_t>();
  if (!reader.ok() || checksum != storage::Checksum(reader.rest()) || !stored.ok() ||
      IdentityOf(*stored) != IdentityOf(options)) {
    return std::nullopt;
  }
  Contents contents{.is_partitioned = reader.Read<uint8_t>() != 0};
  std::vector<std::string> names(reader.Read<uint32_t>());
  std::map<std::string, Rocks::Handle> handles;
  for (std::string& name : names) handles[name = reader.ReadSized()] = nullptr;
  absl::StatusOr<std::unique_ptr<Rocks>> rocks =
      Rocks::Open(DataDir::DbPath(dir_->path()), options, handles);
  if (!rocks.ok()) {
    options.log(LogLevel::kWarning,
                absl::StrCat("the replica is built again, as ", rocks.status().message()));
    return std::nullopt;
  }
  contents.rocks = *std::move(rocks);
  for (const std::string& name : names) {
    std::shared_ptr<Family>& family = contents.families[std::string(reader.ReadSized())];
    family = std::make_shared<Family>(*contents.rocks, std::move(handles[name]),
                                      reader.Read<uint32_t>());
    RestoreFamily(reader, *family);
  }
  return contents;
}

absl::StatusOr<Contents> Catalog::Reset(const RecordIndexOptions& options) {
  ABSL_RETURN_IF_ERROR(MarkInUse());
  const std::string path = DataDir::DbPath(dir_->path());
  std::error_code error;
  if (std::filesystem::remove_all(path, error); error) {
    return absl::UnavailableError(
        absl::StrCat("cannot delete ", path, ": ", error.message(), "; check its permissions"));
  }
  std::map<std::string, Rocks::Handle> none;
  ABSL_ASSIGN_OR_RETURN(std::unique_ptr<Rocks> rocks, Rocks::Open(path, options, none));
  return Contents{std::move(rocks)};
}

absl::Status Catalog::MarkInUse() {
  if (!is_in_use_) ABSL_RETURN_IF_ERROR(dir_->RemoveFile("CLEAN"));
  is_in_use_ = true;
  return absl::OkStatus();
}

absl::Status Catalog::MarkClean(const Contents& contents) {
  std::string state(1, contents.is_partitioned ? 1 : 0);
  AppendBigEndian(state, static_cast<uint32_t>(contents.families.size()));
  for (const auto& [partition, family] : contents.families) {
    // The mark of an earlier close must go too.
    if (!family->health().ok()) ABSL_RETURN_IF_ERROR(MarkInUse());
    ABSL_RETURN_IF_ERROR(family->health());
    ABSL_RETURN_IF_ERROR(family->Flush());
    AppendSized(state, family->name());
  }
  for (const auto& [partition, family] : contents.families) {
    AppendSized(state, partition);
    AppendBigEndian(state, static_cast<uint32_t>(family->shards()));
    SaveFamily(*family, state);
  }
  std::string bytes;
  AppendBigEndian(bytes, storage::Checksum(state));
  is_in_use_ = false;
  return dir_->WriteFile("CLEAN", bytes + state);
}

}  // namespace ebbkv::index
