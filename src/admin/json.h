#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace ebbkv::admin {

using Json = nlohmann::ordered_json;

// A message can quote a path or a key, which need not be UTF-8.
inline std::string Dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace ebbkv::admin
