#pragma once

#include <string>
#include <string_view>

namespace ebbkv::binlog {

// Appends MySQL's binary JSON as the very text that SELECT gives. False for damage.
bool AppendJson(std::string_view binary, std::string& out);

}  // namespace ebbkv::binlog
