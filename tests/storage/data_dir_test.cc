#include "storage/data_dir.h"

#include <rocksdb/env.h>

#include <filesystem>

#include "storage/floor_file.h"
#include "support/basics.h"

namespace ebbkv::storage {
namespace {

using testing::HasSubstr;

class DataDirTest : public testing::Test {
 protected:
  std::string Refusal() { return std::string(DataDir::Acquire(dir.path()).status().message()); }
  auto Files() { return std::ranges::distance(std::filesystem::directory_iterator(dir.path())); }

  TempDir dir;
};

TEST_F(DataDirTest, HasOneOwnerAtATime) {
  auto first = ValueOrDie(DataDir::Acquire(dir.path()));
  EXPECT_THAT(Refusal(), HasSubstr("in use"));
  first.reset();
  EXPECT_EQ(Refusal(), "");
}

TEST_F(DataDirTest, ANewerFormatIsRefusedUntouched) {
  WriteFile(dir.path() + "/FORMAT", "ebbkv data format 3\n");
  EXPECT_THAT(Refusal(), HasSubstr("upgrade"));
  EXPECT_EQ(Files(), 1);
}

TEST_F(DataDirTest, SomebodyElsesFilesAreRefusedUntouched) {
  WriteFile(dir.path() + "/thesis.txt", "");
  EXPECT_THAT(Refusal(), HasSubstr("thesis.txt"));
  EXPECT_EQ(Files(), 1);
}

TEST_F(DataDirTest, AFreshMountPointCountsAsEmpty) {
  std::filesystem::create_directory(dir.path() + "/lost+found");
  EXPECT_EQ(Refusal(), "");
  EXPECT_EQ(ReadFile(dir.path() + "/FORMAT"), "ebbkv data format 1\n");
}

TEST_F(DataDirTest, ATornFloorFallsBackToTheOneBefore) {
  rocksdb::Env& env = *rocksdb::Env::Default();
  const std::string path = DataDir::FloorPath(dir.path());
  const auto floor = ValueOrDie(FloorFile::Open(env, path));
  ASSERT_OK(floor->Write(Stamp(7)));
  ASSERT_OK(floor->Write(Stamp(9)));
  EXPECT_EQ(ValueOrDie(FloorFile::Read(env, path)), Stamp(9));

  std::string bytes = ReadFile(path);
  bytes[3] ^= 1;
  WriteFile(path, bytes);
  EXPECT_EQ(ValueOrDie(FloorFile::Read(env, path)), Stamp(7));
  WriteFile(path, "");
  EXPECT_THAT(FloorFile::Read(env, path).status().message(), HasSubstr("damaged"));
}

}  // namespace
}  // namespace ebbkv::storage
