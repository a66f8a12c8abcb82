#include "backup/directory.h"

#include <fcntl.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "storage/digest.h"
#include "storage/table_file.h"

namespace ebbkv::backup {
namespace {

namespace fs = std::filesystem;

constexpr const char* kManifestName = "manifest.json";
constexpr const char* kDraftName = "unfinished";

absl::StatusOr<std::vector<fs::path>> MakeAndList(const fs::path& directory) {
  std::error_code error;
  fs::create_directories(directory, error);
  std::vector<fs::path> files;
  if (!error) {
    for (fs::directory_iterator it(directory, error), end; !error && it != end;
         it.increment(error)) {
      if (it->path().filename() != "lost+found") files.push_back(it->path());
    }
  }
  if (!error) return files;
  return absl::FailedPreconditionError(absl::StrCat("cannot use ", directory.string(), ": ",
                                                    error.message(),
                                                    "; check the path and its permissions"));
}

}  // namespace

absl::StatusOr<std::unique_ptr<DirectoryWriter>> DirectoryWriter::Create(const fs::path& path) {
  const auto occupied = [&] {
    return absl::FailedPreconditionError(
        absl::StrCat(path.string(), " is not empty; give each backup a new directory"));
  };
  ABSL_ASSIGN_OR_RETURN(std::vector<fs::path> files, MakeAndList(path));
  if (!files.empty() && !std::ranges::contains(files, path / kDraftName)) return occupied();
  ABSL_ASSIGN_OR_RETURN(bulk::File draft, bulk::File::Open(path / kDraftName, O_WRONLY | O_CREAT));
  if (!draft.TryLock()) {
    return absl::FailedPreconditionError(absl::StrCat("another backup is writing to ",
                                                      path.string(),
                                                      "; wait for it, or give another directory"));
  }
  // Anew, as another backup may have finished before we had the lock.
  ABSL_ASSIGN_OR_RETURN(files, MakeAndList(path));
  std::erase(files, path / kDraftName);
  const auto is_table = [](const fs::path& file) { return file.extension() == ".sst"; };
  if (!std::ranges::all_of(files, is_table)) return occupied();
  std::error_code ignored;  // A file that stays is refused when its name is needed.
  for (const fs::path& file : files) fs::remove(file, ignored);
  ABSL_RETURN_IF_ERROR(bulk::File::Open(path / kDraftName, O_WRONLY | O_TRUNC).status());
  return std::unique_ptr<DirectoryWriter>(new DirectoryWriter(path, std::move(draft)));
}

absl::StatusOr<Manifest::Table> DirectoryWriter::Add(v1::Page& page) {
  ABSL_ASSIGN_OR_RETURN(const storage::LoadedTable checked,
                        storage::InspectTable(std::move(*page.mutable_table())));
  Manifest::Table table{.name = absl::StrCat(absl::Dec(++tables_, absl::kZeroPad6), ".sst"),
                        .bytes = std::ssize(checked.file),
                        .checksum = storage::Checksum(checked.file),
                        .keys = page.keys(),
                        .record_bytes = page.record_bytes(),
                        .first_key = page.first_key()};
  ABSL_ASSIGN_OR_RETURN(bulk::File file,
                        bulk::File::Open(path_ / table.name, O_WRONLY | O_CREAT | O_EXCL));
  ABSL_RETURN_IF_ERROR(file.Write(checked.file));
  ABSL_RETURN_IF_ERROR(file.Sync());
  return table;
}

void DirectoryWriter::Remove(const Manifest::Table& table) const {
  std::error_code ignored;  // The manifest will not list it.
  fs::remove(path_ / table.name, ignored);
}

absl::Status DirectoryWriter::Finish(const Manifest& manifest) {
  ABSL_ASSIGN_OR_RETURN(bulk::File directory, bulk::File::Open(path_, O_RDONLY));
  ABSL_RETURN_IF_ERROR(directory.Sync());
  ABSL_RETURN_IF_ERROR(draft_.Write(manifest.ToJson()));
  return draft_.Publish(path_ / kManifestName);
}

absl::StatusOr<Manifest> ReadManifest(const fs::path& directory) {
  const std::string path = directory / kManifestName;
  const absl::StatusOr<std::string> text = bulk::File::ReadAll(path);
  if (absl::IsNotFound(text.status())) {
    return absl::NotFoundError(
        absl::StrCat("there is no ", path, "; give the directory of a backup that has finished"));
  }
  ABSL_RETURN_IF_ERROR(text.status());
  absl::StatusOr<Manifest> manifest = Manifest::FromJson(*text);
  if (manifest.ok()) return manifest;
  return absl::Status(manifest.status().code(),
                      absl::StrCat(path, " ", manifest.status().message()));
}

absl::StatusOr<std::string> ReadTableFile(const fs::path& directory, const Manifest::Table& table) {
  const std::string path = directory / table.name;
  absl::StatusOr<std::string> bytes = bulk::File::ReadAll(path);
  std::string_view fault;
  if (absl::IsNotFound(bytes.status())) {
    fault = "is missing";
  } else if (bytes.ok() && std::ssize(*bytes) != table.bytes) {
    fault = "has another size than the manifest says";
  } else if (bytes.ok() && storage::Checksum(*bytes) != table.checksum) {
    fault = "has another checksum than the manifest says";
  }
  if (fault.empty()) return bytes;
  return absl::DataLossError(absl::StrCat("the backup is damaged: ", path, " ", fault,
                                          "; copy it again, or use another backup"));
}

}  // namespace ebbkv::backup
