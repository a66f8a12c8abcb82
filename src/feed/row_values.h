#pragma once

#include <simdjson.h>

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mysql/connection.h"
#include "rows/table.h"

namespace ebbkv::feed {

// Some columns of one row, as the parameters of a statement. Not thread-safe.
class RowValues {
 public:
  const std::vector<std::string>& names() const { return names_; }  // Quoted.
  std::span<const mysql::Parameter> parameters() const { return parameters_; }

  // These two take what import makes of a column. False if it cannot be of that type.
  bool AddKeyPart(const rows::Column& column, std::string_view part);
  // It throws if the JSON is not well formed.
  bool AddJson(const rows::Column& column, simdjson::ondemand::value value);

  // False if the last column was added before, with another value.
  bool DropLastIfRepeated();

 private:
  bool AddText(const rows::Column& column, std::string_view text);
  bool AddBase64(std::string_view text);

  std::vector<std::string> names_;
  std::vector<mysql::Parameter> parameters_;
  std::deque<std::string> kept_;
};

}  // namespace ebbkv::feed
