// Prints the entries of a plain HFile, or the blocks of a log file, for the tests on real samples.

#include <cstdio>
#include <filesystem>
#include <span>
#include <string>

#include "absl/status/status_macros.h"
#include "absl/strings/str_format.h"
#include "hudi/hfile.h"
#include "hudi/log_file.h"

namespace ebbkv::hudi {
namespace {

absl::Status PrintHFile(const Extent& file) {
  ABSL_ASSIGN_OR_RETURN(HFileReader reader, HFileReader::Open(file));
  while (true) {
    ABSL_ASSIGN_OR_RETURN(const bool has_more, reader.Next());
    if (!has_more) return absl::OkStatus();
    absl::PrintF("%s %s\n", reader.key(), reader.value());
  }
}

absl::Status PrintLog(const Extent& file) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<LogBlock> blocks, ListBlocks(file));
  for (const LogBlock& block : blocks) {
    if (block.kind == LogBlock::Kind::kRollback) {
      absl::PrintF("%s rolls back %s\n", block.instant, block.target);
    }
    if (block.kind != LogBlock::Kind::kDeletes) continue;
    ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> keys, ReadDeletedKeys(block.content));
    for (const std::string& key : keys) absl::PrintF("%s deletes %s\n", block.instant, key);
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace ebbkv::hudi

int main(int argc, char** argv) {
  const std::string path = std::span(argv, argc)[1];
  const ebbkv::hudi::Extent file{&ebbkv::FileSystem::Local(), path, 0,
                                 static_cast<int64_t>(std::filesystem::file_size(path))};
  const absl::Status status =
      path.ends_with(".log") ? ebbkv::hudi::PrintLog(file) : ebbkv::hudi::PrintHFile(file);
  absl::FPrintF(stderr, "%s", status.message());
  return status.ok() ? 0 : 1;
}
