#pragma once

#include <rocksdb/sst_file_writer.h>

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "ebbkv/options.h"
#include "storage/rocks_status.h"

namespace ebbkv::index {

// Writes rising keys into as many tables as they need.
class TableWriter {
 public:
  // It adds the path of each table, which begins with `stem`, to `paths`. Both of the others must
  // outlive it.
  TableWriter(const rocksdb::Options& options, std::string stem, std::vector<std::string>& paths)
      : options_(options), stem_(std::move(stem)), paths_(paths) {}

  absl::Status Add(std::string_view key, std::string_view value) {
    if (writer_ == nullptr) {
      // The pages stay cached, as lookups are about to want them.
      writer_ =
          std::make_unique<rocksdb::SstFileWriter>(rocksdb::EnvOptions(options_), options_, nullptr,
                                                   /*invalidate_page_cache=*/false);
      ABSL_RETURN_IF_ERROR(storage::FromRocks(
          writer_->Open(paths_.emplace_back(absl::StrCat(stem_, paths_.size())))));
    }
    if (const rocksdb::Status status = writer_->Put(key, value); !status.ok()) {
      return storage::FromRocks(status);
    }
    return writer_->FileSize() < kFullBytes ? absl::OkStatus() : Finish();
  }

  absl::Status Finish() {
    return writer_ == nullptr ? absl::OkStatus()
                              : storage::FromRocks(std::exchange(writer_, nullptr)->Finish());
  }

 private:
  static constexpr uint64_t kFullBytes = 64 * kMiB;

  const rocksdb::Options& options_;
  const std::string stem_;
  std::vector<std::string>& paths_;
  std::unique_ptr<rocksdb::SstFileWriter> writer_;
};

}  // namespace ebbkv::index
