#include <gtest/gtest.h>
#include <rocksdb/file_checksum.h>

#include "base/coding.h"
#include "support/basics.h"

// This links only while --wrap is in force, and RocksDB has a function of that name.
extern "C" uint32_t ExtendInSoftware(uint32_t crc, const char* data,
                                     size_t size) __asm__("__real__ZN7rocksdb6crc32c6ExtendEjPKcm");

namespace ebbkv::storage {
namespace {

// Otherwise no other build of RocksDB could read our WAL.
TEST(RocksCrcTest, RocksDbStillComputesCrc32c) {
  std::mt19937_64 random(1);
  const auto theirs = rocksdb::GetFileChecksumGenCrc32cFactory()->CreateFileChecksumGenerator({});
  uint32_t expected = 0;
  for (const size_t size : {0, 1, 7, 64, 1001, 40'000}) {
    const std::string part = RandomBytes(random, size);
    theirs->Update(part.data(), part.size());
    expected = ExtendInSoftware(expected, part.data(), part.size());
  }
  theirs->Finalize();
  EXPECT_EQ(ByteReader(theirs->GetChecksum()).Read<uint32_t>(), expected);
}

}  // namespace
}  // namespace ebbkv::storage
