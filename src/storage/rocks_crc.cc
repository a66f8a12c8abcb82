// A portable build of RocksDB, such as conda-forge's, sums its WAL from tables, in software. Where
// it is a static library, the linker's --wrap sends those calls here, to the processor's
// instruction.

#include <crc32c/crc32c.h>

#include <cstddef>
#include <cstdint>

namespace ebbkv::storage {

// In place of rocksdb::crc32c::Extend().
// NOLINTNEXTLINE(misc-use-internal-linkage): the linker looks for it.
uint32_t ExtendRocksCrc(uint32_t crc, const uint8_t* data,
                        size_t size) __asm__("__wrap__ZN7rocksdb6crc32c6ExtendEjPKcm");

uint32_t ExtendRocksCrc(uint32_t crc, const uint8_t* data, size_t size) {
  return crc32c::Extend(crc, data, size);
}

}  // namespace ebbkv::storage
