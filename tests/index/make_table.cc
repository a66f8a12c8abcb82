// Writes a table, for the tests that are not in C++. Its arguments are a directory, "global" or
// "partitioned", and partitions. Each of those gets the keys k0 to k99 in the file
// "file-of-PARTITION".

#include <span>
#include <string>

#include "index/hudi_table.h"

int main(int argc, char** argv) {
  const std::span arguments(argv, argc);
  ebbkv::hudi::FakeTable table(arguments[1], /*version=*/9,
                               std::string(arguments[2]) == "partitioned");
  ebbkv::hudi::FakeTable::Changes changes;
  for (const std::string partition : arguments.subspan(3)) {
    for (int i = 0; i < 100; ++i) {
      changes.push_back({"k" + std::to_string(i), {partition, "file-of-" + partition}});
    }
  }
  table.Commit(changes);
}
