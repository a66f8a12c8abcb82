#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "base/time.h"
#include "bulk/loader.h"
#include "rows/rules.h"

namespace ebbkv::import {

enum class FileFormat : uint8_t { kCsv, kJsonLines, kSql };
enum class Duplicates : uint8_t { kError, kFirst, kLast };
enum class DateOrder : uint8_t { kDayFirst, kMonthFirst };

// As a TTL, it stands for none.
inline constexpr Millis kForever = Millis::max();

// What is empty here is found out from the input. docs/import.md describes each, by its flag.
struct Options {
  std::vector<std::string> paths;
  std::string keyspace;
  std::optional<FileFormat> format;
  std::string encoding;
  std::optional<Millis> ttl;
  std::optional<absl::TimeZone> time_zone;
  Duplicates duplicates = Duplicates::kError;

  std::string key_column;
  std::string value_column;
  std::string ttl_column;
  std::string expires_column;
  std::optional<DateOrder> date_order;

  std::vector<std::string> columns;
  std::optional<char> separator;
  std::optional<std::string> quote;  // One character, or none.
  bool backslash_escapes = false;

  rows::Rules rules;
  std::string database;

  bool dry_run = false;
  bool restart = false;
  bulk::LoadOptions load;
  int threads = 0;
  std::string temp_dir = "/var/tmp";  // /tmp is often in memory.
  size_t piece_bytes = kMiB;          // What a thread parses at once.
};

}  // namespace ebbkv::import
