#include "cli/allocator.h"

// Sanitizers bring their own malloc.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)

void ebbkv::cli::KeepNoFreedMemory() {}

#else

#include <malloc.h>
#include <sys/types.h>

#include <cstdlib>

extern "C" {

int mallctl(const char* name, void* old_value, size_t* old_size, void* value, size_t size);

// MALLOC_CONF overrides these.
const char* malloc_conf = "background_thread:true,max_background_threads:1,dirty_decay_ms:1000";

// conda-forge's build lacks this one, and its free() would crash on a block of glibc's.
void* aligned_alloc(size_t alignment, size_t size) noexcept { return memalign(alignment, size); }
}

void ebbkv::cli::KeepNoFreedMemory() {
  ssize_t at_once = 0;
  // For the arena that exists, and for those to come.
  mallctl("arena.0.dirty_decay_ms", nullptr, nullptr, &at_once, sizeof at_once);
  mallctl("arenas.dirty_decay_ms", nullptr, nullptr, &at_once, sizeof at_once);
}

#endif
