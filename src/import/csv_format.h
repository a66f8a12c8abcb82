#pragma once

#include <memory>

#include "import/piece.h"

namespace ebbkv::import {

// CSV and TSV. Unless the options name them, the header shows the separator and the quote.
std::unique_ptr<Format> MakeCsvFormat(Reading& reading);

}  // namespace ebbkv::import
