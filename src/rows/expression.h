#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "rows/arithmetic.h"
#include "rows/table.h"

namespace ebbkv::rows {

// What gives a computed column its value. docs/import.md has the language.
struct Expression {
  enum class Form : uint8_t {
    kNull,
    kConstant,  // `text`
    kColumn,    // `text` is its name.
    kSign,      // `text` is one of + - * / %.
    kCall,      // `text` is the function, in lower case.
  };

  static absl::StatusOr<Expression> Parse(std::string_view text);

  // Finds its columns in `table`, and works out its kind. `source` is the name of that one's
  // source.
  absl::Status Bind(const Table& table, std::string_view source);
  // After Bind(). Values are as they are spelled in a row, and empty for NULL.
  Spelling Evaluate(absl::FunctionRef<Spelling(size_t column)> value_of) const;

  Form form = Form::kNull;
  std::string text;
  std::vector<Expression> operands;
  Kind kind = Kind::kText;
  size_t column = 0;
};

}  // namespace ebbkv::rows
