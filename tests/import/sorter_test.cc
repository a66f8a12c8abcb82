#include "bulk/sorter.h"

#include <algorithm>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include "support/basics.h"

namespace ebbkv::bulk {
namespace {

// With 1 MiB, the runs are too many to merge at once.
TEST(SorterTest, ItSortsByKeyAndThenByOriginWithAnyMemory) {
  using Entry = std::tuple<std::string, uint64_t, std::string>;
  std::mt19937_64 random(5);
  std::vector<Entry> entries;
  for (uint64_t i = 0; i < 20'000; ++i) {
    std::string key(random() % 4 * 9 + 1, 'k');
    while (random() % 5 != 0) key += "\0a\xff"[random() % 3];
    entries.emplace_back(key, random(), RandomBytes(random, i % 5000 == 0 ? 600'000 : i % 200));
  }
  std::vector<Entry> sorted = entries;
  std::ranges::sort(sorted);

  for (const int64_t memory : {kMiB, 64 * kMiB}) {
    const TempDir dir;
    Sorter sorter(dir.path(), memory, 2);
    for (const auto& [key, position, value] : entries) {
      const Row row{key, {value}};
      const Origin origin{position};
      ASSERT_OK(sorter.Fill([&](Sorter::Writer& writer) { return writer.Add(row, origin); }));
    }
    ASSERT_OK(sorter.Finish());
    std::vector<Entry> visited;
    ASSERT_OK(sorter.Visit(/*with_values=*/true, [&](const SortedRow& row) {
      visited.emplace_back(row.key, row.origin.position, row.record.value);
      return absl::OkStatus();
    }));
    EXPECT_TRUE(visited == sorted) << memory;
  }
}

}  // namespace
}  // namespace ebbkv::bulk
