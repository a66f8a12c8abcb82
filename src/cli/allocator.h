#pragma once

// The program's malloc is jemalloc. It gives freed memory back to the system within a second, also
// when a node falls idle after a burst.
namespace ebbkv::cli {

// Gives it back at once instead, which is slower. Call it before other threads start.
void KeepNoFreedMemory();

}  // namespace ebbkv::cli
