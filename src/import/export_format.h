#pragma once

#include <string>
#include <string_view>

#include "storage/record.h"

// Rows as export writes them, and as import reads them back exactly. `no_deadline` is the word for
// a permanent key, and may be empty.
namespace ebbkv::import {

inline constexpr std::string_view kCsvHeader = "key,value,expires_at,escaping\n";

// Bytes that are no text, and text that a spreadsheet would take for a formula, become %XX.
void AppendCsvRow(std::string& out, std::string_view key, const storage::Record& record,
                  std::string_view no_deadline);
// Bytes that are no text become base64.
void AppendJsonRow(std::string& out, std::string_view key, const storage::Record& record,
                   std::string_view no_deadline);

}  // namespace ebbkv::import
