#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rows/table.h"

// A row's key is database:table:part:part, with a backslash before each : and \ within those.
namespace ebbkv::rows {

inline void AppendKeyPart(std::string& key, std::string_view part) {
  for (const char byte : part) {
    if (byte == ':' || byte == '\\') key += '\\';
    key += byte;
  }
}

// The first two.
inline std::string KeyPrefixOf(const TableName& name) {
  std::string prefix;
  AppendKeyPart(prefix, name.database);
  prefix += ':';
  AppendKeyPart(prefix, name.table);
  return prefix;
}

inline std::vector<std::string> SplitKey(std::string_view key) {
  std::vector<std::string> parts(1);
  for (size_t i = 0; i < key.size(); ++i) {
    if (key[i] == ':') {
      parts.emplace_back();
      continue;
    }
    if (key[i] == '\\' && i + 1 < key.size()) ++i;
    parts.back() += key[i];
  }
  return parts;
}

}  // namespace ebbkv::rows
