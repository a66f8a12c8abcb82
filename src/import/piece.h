#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/time.h"
#include "bulk/progress.h"
#include "bulk/sorter.h"
#include "import/inputs.h"
#include "import/options.h"
#include "kv/key.h"

// One thread cuts each file into pieces of whole rows, and many parse those.
namespace ebbkv::import {

// What all parts of one reading of the input share.
struct Reading {
  const Options& options;
  bulk::Progress& progress;
  kv::Keyspace keyspace;
  Time began;                 // TTLs count from it. A resumed run has the first one's.
  Time now;                   // Rows that have expired by then are skipped.
  Deadline default_deadline;  // For a row that says nothing of one.
  std::atomic<bool> saw_deadline_field = false;
};

// Some of a file's text. At least kPadding bytes can be read past its end.
struct Piece {
  static constexpr size_t kPadding = 64;

  // What is left from `at` on, which is in the text or at its end.
  Piece From(const char* at) const;
  // Says where, and then `message`.
  absl::Status Fault(const char* at, std::string_view message) const;
  // It passes if the user has said that the file is binary.
  absl::Status CheckUtf8(const Options& options) const;

  const Input* input = nullptr;
  std::string_view text;
  bulk::Origin origin;   // Of its first byte.
  char line_end = '\n';  // Old Macs' files have only '\r'.
};

std::string DescribeOrigin(const Input& input, bulk::Origin origin);
// The start of a user's text, in quotes, and safe to print.
std::string Quoted(std::string_view text);

// Takes the rows of one piece, in order.
class RowSink {
 public:
  RowSink(const Reading& reading, const Piece& piece, bulk::Sorter::Writer& writer);

  // `at` is where in the piece the row begins.
  absl::Status Add(const char* at, std::string_view key, storage::Record record);
  int64_t rows() const { return rows_; }

 private:
  const Time now_;
  bulk::Sorter::Writer& writer_;
  Piece rest_;
  std::string key_;
  const size_t prefix_bytes_;
  int64_t rows_ = 0;
};

class RowParser {
 public:
  virtual ~RowParser() = default;

  // Thread-safe.
  virtual absl::Status Parse(const Piece& piece, RowSink& sink) const = 0;
};

// Follows one file from start to end.
class Format {
 public:
  struct Cut {
    size_t bytes = 0;                         // 0 if it needs to see more.
    std::shared_ptr<const RowParser> parser;  // Null if they have no rows.
  };

  virtual ~Format() = default;

  // Cuts something off the start of `rest`, which is not empty. If `is_last`, it cannot see more.
  virtual absl::StatusOr<Cut> Take(const Piece& rest, bool is_last) = 0;
  // `end` is empty, and at the end of the file.
  virtual absl::Status Finish(const Piece& /*end*/) { return absl::OkStatus(); }
};

}  // namespace ebbkv::import
