#include "feed/event_files.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "bulk/file.h"

namespace ebbkv::feed {
namespace {

std::string_view ExtensionOf(Format format) { return format == Format::kJson ? ".jsonl" : ".pb"; }

}  // namespace

std::string EventFile::NameOf(std::string_view feed, uint64_t sequence, Format format) {
  return absl::StrCat(feed, "-", absl::Dec(sequence, absl::kZeroPad8), ExtensionOf(format));
}

std::optional<EventFile> EventFile::At(const std::string& path) {
  const std::filesystem::path name = std::filesystem::path(path).filename();
  const std::string stem = name.stem();
  const size_t dash = stem.rfind('-');
  EventFile file{path, stem.substr(0, dash)};
  if (name.extension() == ExtensionOf(Format::kProtobuf)) file.format = Format::kProtobuf;
  const bool is_ours = absl::SimpleAtoi(stem.substr(dash + 1), &file.sequence) &&
                       name == NameOf(file.feed, file.sequence, file.format);
  return is_ours ? std::optional(file) : std::nullopt;
}

absl::Status EventFile::Read(EventVisitor visit) const {
  ABSL_ASSIGN_OR_RETURN(const std::string stream, bulk::File::ReadAll(path));
  absl::Status visited;
  const absl::Status status =
      ReadEvents(stream, format, [&](const Event& event) { return visited = visit(event); });
  if (status.ok() || !visited.ok()) return visited;
  return absl::DataLossError(absl::StrCat(path, " is damaged: ", status.message(),
                                          "; copy it again, or give an earlier --until"));
}

absl::StatusOr<std::vector<EventFile>> ListEventFiles(const std::string& directory) {
  std::vector<EventFile> files;
  std::error_code error;
  for (std::filesystem::directory_iterator it(directory, error); !error && it != end(it);
       it.increment(error)) {
    if (auto file = EventFile::At(it->path())) files.push_back(*std::move(file));
  }
  if (error) {
    return absl::NotFoundError(absl::StrCat("cannot list ", directory, ": ", error.message(),
                                            "; check the path and its permissions"));
  }
  std::ranges::sort(files, {}, &EventFile::sequence);
  return files;
}

}  // namespace ebbkv::feed
