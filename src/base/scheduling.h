#pragma once

namespace ebbkv {

// Asks for longer time slices than others have. Its share of the cores stays the same, but from
// Linux 6.12 on, a thread that wakes up no longer waits for its slice to end.
void LetOthersInterruptThisThread();

}  // namespace ebbkv
