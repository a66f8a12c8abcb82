// Replaces new and delete with mimalloc's. Network threads allocate what the log's thread frees,
// which glibc's allocator is slow at.
#include <mimalloc-new-delete.h>
