#pragma once

#include <string>
#include <string_view>

namespace ebbkv::rows {

// With its quotes. `text` has to be UTF-8.
void AppendJsonString(std::string& out, std::string_view text);
// The same for the base64 of any bytes.
void AppendJsonBase64(std::string& out, std::string_view bytes);

bool IsUtf8(std::string_view bytes);

}  // namespace ebbkv::rows
