#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "bulk/notes.h"
#include "import/binlog_position.h"
#include "import/inputs.h"
#include "import/piece.h"
#include "rows/rules.h"

namespace ebbkv::import {

// What the dumps of one import say besides their rows. Not thread-safe.
class Catalog {
 public:
  explicit Catalog(rows::Rules rules) : rules_(std::move(rules)) {}

  // `path` is that of mydumper's `metadata`.
  absl::Status ReadDumpRecord(const std::string& path);
  // `dump` is the path of its file or directory.
  void AddPosition(const std::string& dump, BinlogPosition position);

  // mydumper puts a made-up word into file names for a database whose name would not do.
  void NameDatabase(const Input& input, std::string name);
  std::string DatabaseOf(const Input& input) const;

  bool Includes(const rows::TableName& name) { return rules_.Includes(name); }
  absl::Status Define(rows::Table table);
  void NoteAltered(const rows::TableName& name) { altered_.insert(name); }
  // For a table that is included.
  absl::StatusOr<std::shared_ptr<const rows::Mapping>> Find(const rows::TableName& name) const;

  bool lacks_keys() const { return !keyless_.empty(); }
  // Call it once all is read.
  absl::Status Check() const;

  size_t tables() const { return mappings_.size(); }
  const std::map<std::string, BinlogPosition>& positions() const { return positions_; }
  bulk::Notes ToNotes(const Reading& reading) const;

 private:
  absl::Status CheckKeys() const;

  rows::Rules rules_;
  std::map<std::string, std::string> databases_;  // By Input::database_stem.
  std::map<rows::TableName, std::shared_ptr<const rows::Mapping>> mappings_;
  std::set<rows::TableName> altered_;
  std::set<rows::TableName> keyless_;
  std::map<std::string, BinlogPosition> positions_;
};

}  // namespace ebbkv::import
