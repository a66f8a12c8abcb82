#pragma once

#include <string>
#include <string_view>

#include "rows/encoder.h"

namespace ebbkv::import {

// Takes a value of an INSERT from the start of `text`: NULL, a number, a string, or one in
// hexadecimal or bits, perhaps with its character set. `charset` is that of a plain string. The
// cell may borrow `scratch`. False if it is anything else.
bool ReadLiteral(std::string_view& text, const rows::Column& column, const rows::Charset* charset,
                 rows::Cell& cell, std::string& scratch);

}  // namespace ebbkv::import
