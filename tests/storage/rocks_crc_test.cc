#include <gtest/gtest.h>
#include <rocksdb/file_checksum.h>

#include "absl/crc/crc32c.h"
#include "base/coding.h"
#include "support/basics.h"

namespace ebbkv::storage {
namespace {

// Otherwise no other build of RocksDB could read our WAL.
TEST(RocksCrcTest, RocksDbStillComputesCrc32c) {
  std::mt19937_64 random(1);
  const auto theirs = rocksdb::GetFileChecksumGenCrc32cFactory()->CreateFileChecksumGenerator({});
  absl::crc32c_t expected{0};
  for (const size_t size : {0, 1, 7, 64, 1001, 40'000}) {
    const std::string part = RandomBytes(random, size);
    theirs->Update(part.data(), part.size());
    expected = absl::ExtendCrc32c(expected, part);
  }
  theirs->Finalize();
  EXPECT_EQ(absl::crc32c_t{ByteReader(theirs->GetChecksum()).Read<uint32_t>()}, expected);
}

}  // namespace
}  // namespace ebbkv::storage
