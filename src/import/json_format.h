#pragma once

#include <memory>

#include "import/piece.h"

namespace ebbkv::import {

// JSON Lines. A key or a value that is not a string is taken as the JSON that it is in the file.
std::unique_ptr<Format> MakeJsonFormat(Reading& reading);

}  // namespace ebbkv::import
