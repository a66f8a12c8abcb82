#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "cli/tools.h"

// How the tools print keys and values, which may be any bytes.
namespace ebbkv::cli {

using Json = nlohmann::ordered_json;
using TableRow = std::vector<std::string>;

// Each writes to standard output, all but the first as a line. Canceled if its reader has gone.
absl::Status Print(std::string_view text);
absl::Status PrintLine(std::string_view line);
absl::Status PrintJson(const Json& json);
absl::Status PrintOk(const ToolFlags& flags);
// In columns, under the first row.
absl::Status PrintTable(const std::vector<TableRow>& rows);

// For one field of a line: the text itself, or C escapes if it could break the line or a terminal.
std::string Printable(std::string_view bytes, const DataFlags& flags);
// Sets `name` to the text, or `name`_base64 if it is not UTF-8.
void SetBytes(Json& object, const std::string& name, std::string_view bytes,
              const DataFlags& flags);

// A key and its value, or the key alone if the flags say so.
Json RowJson(std::string_view key, std::string_view value, const RangeFlags& flags);
std::string RowText(std::string_view key, std::string_view value, const RangeFlags& flags);

std::string TtlText(std::optional<Millis> ttl);
Json TtlJson(std::optional<Millis> ttl);

}  // namespace ebbkv::cli
