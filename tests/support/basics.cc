#include "support/basics.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace ebbkv {

namespace fs = std::filesystem;

std::string RandomBytes(std::mt19937_64& random, size_t size) {
  std::string bytes(size, '\0');
  for (size_t i = 0; i < size; i += sizeof(uint64_t)) {
    const uint64_t word = random();
    std::memcpy(&bytes[i], &word, std::min(sizeof word, size - i));
  }
  return bytes;
}

TempDir::TempDir() : path_(fs::temp_directory_path() / "ebbkv-test-XXXXXX") {
  CHECK(mkdtemp(path_.data()) != nullptr);
}

TempDir::~TempDir() { fs::remove_all(path_); }

void WriteFile(const std::string& path, std::string_view bytes) { std::ofstream(path) << bytes; }

std::string ReadFile(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path).rdbuf();
  return bytes.str();
}

testing::AssertionResult AnyFileContains(const std::string& directory, std::string_view marker) {
  for (const auto& entry : fs::recursive_directory_iterator(directory)) {
    if (entry.is_regular_file() && ReadFile(entry.path()).contains(marker)) {
      return testing::AssertionSuccess() << entry.path() << " does";
    }
  }
  return testing::AssertionFailure() << "none does";
}

}  // namespace ebbkv
