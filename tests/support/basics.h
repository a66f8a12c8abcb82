#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <random>
#include <string>
#include <utility>

#include "absl/log/check.h"
#include "absl/status/statusor.h"
#include "base/time.h"

#define ASSERT_OK(expression) ASSERT_EQ((expression), absl::OkStatus())
#define EXPECT_OK(expression) EXPECT_EQ((expression), absl::OkStatus())

namespace ebbkv {

using namespace std::chrono_literals;  // NOLINT: every test speaks of time.

// Where every manual clock starts.
inline constexpr Time kStart = FromUnixMillis(1'800'000'000'000);

template <typename T>
T ValueOrDie(absl::StatusOr<T> result) {
  CHECK_OK(result.status());
  return *std::move(result);
}

// Does not compress.
std::string RandomBytes(std::mt19937_64& random, size_t size);

// A new directory, removed with all that it holds.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

void WriteFile(const std::string& path, std::string_view bytes);
std::string ReadFile(const std::string& path);
// If one does, the result names it.
testing::AssertionResult AnyFileContains(const std::string& directory, std::string_view marker);

}  // namespace ebbkv
