#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "bulk/progress.h"

namespace ebbkv::import {

class Stream {
 public:
  virtual ~Stream() = default;

  // Fills `out` unless the stream ends first, and gives the bytes read.
  virtual absl::StatusOr<size_t> Read(std::span<char> out) = 0;
};

// Reads a file or, for "-", standard input. It unpacks gzip and zstd, and turns the text into UTF-8
// if an `encoding` is named. Unpacking takes at most `memory`. `progress` advances by the bytes of
// the file itself.
absl::StatusOr<std::unique_ptr<Stream>> OpenStream(const std::string& path,
                                                   std::string_view encoding, int64_t memory,
                                                   bulk::Progress& progress);

}  // namespace ebbkv::import
