#include "rows/rules.h"

#include <utility>
#include <vector>

#include "import/reading.h"

namespace ebbkv::import {
namespace {

using Sort = rows::Rules::Sort;

constexpr std::string_view kDumpOfOneRow =
    "USE d; CREATE TABLE t (id INT PRIMARY KEY, price DECIMAL(65,2), ratio DOUBLE, `a b` TEXT, "
    "nothing INT);"
    "INSERT INTO t VALUES (7, 1.25, 0.5, 'é', NULL);";

// Or the refusal.
std::string RowBy(const std::vector<std::pair<Sort, std::string>>& rules) {
  Options options{.format = FileFormat::kSql};
  options.rules.NameSource("eu");
  for (const auto& [sort, text] : rules) {
    if (const absl::Status status = options.rules.Add(sort, text); !status.ok()) {
      return std::string(status.message());
    }
  }
  const absl::StatusOr<Parsed> rows = ParseText(kDumpOfOneRow, options);
  return rows.ok() ? rows->begin()->first + " " + rows->begin()->second
                   : std::string(rows.status().message());
}

std::string Computed(const std::string& expression) {
  const std::string row = RowBy({{Sort::kCompute, "d.t=x:" + expression}});
  const size_t label = row.find(R"("x":)");
  return label == std::string::npos ? row : row.substr(label + 4, row.size() - label - 5);
}

TEST(RulesTest, ExpressionsHaveTheValuesAndKindsThatMysqlGives) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"1 + id * 2 - -3", "18"},
      {"(1 + ID) % 3", "2"},
      {"10 - 2 - 3", "5"},
      {"18446744073709551615 * 2", "36893488147419103230"},
      {"price * id", R"("8.75")"},
      {"0.1 - price", R"("-1.15")"},
      {"2 / 3", R"("0.6667")"},
      {"-price / 0.3", R"("-4.166667")"},
      {"ratio * id", "3.5"},
      {"id / 0", "null"},
      {"nothing + 1", "null"},
      {"concat(`a b`, NULL)", "null"},
      {"CONCAT('it''s ', `a b`, price, \" \", source(), database(), table())",
       R"("it's é1.25 eudt")"},
      {"crc32('MySQL')", "3259397556"},
      {"md5(id)", R"("8f14e45fceea167a5a36dedd4bea2543")"},
      {"sha1('abc')", R"("a9993e364706816aba3e25717850c26c9cd0d89d")"},
  };
  for (const auto& [expression, value] : cases) {
    EXPECT_EQ(Computed(expression), value) << expression;
  }
}

TEST(RulesTest, ABadExpressionIsRefused) {
  const std::string huge(30, '9');
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"id id", "needs an operator at 'id'"},
      {"md5(1, 2)", "needs a )"},
      {"'open", "needs a closing '"},
      {"now()", "there is no function now"},
      {"typo", "there is no column typo"},
      {"`a b` + 1", "'a b' is no number"},
      {huge + " * " + huge, "is out of range"},
      {std::string(100'000, '(') + "1", "at most 256 terms"},
  };
  for (const auto& [expression, cause] : cases) {
    EXPECT_THAT(Computed(expression), testing::HasSubstr(cause));
  }
}

TEST(RulesTest, ColumnsAreDroppedRenamedAndReplaced) {
  EXPECT_EQ(RowBy({{Sort::kCompute, "d.t=id:id * price"},
                   {Sort::kRenameColumn, "d.t=A B:text"},
                   {Sort::kDropColumns, "d.*=price,ratio"},
                   {Sort::kDropColumns, "*.t=nothing"},
                   {Sort::kShardColumn, "d.t=from"}}),
            R"(d:t:eu.d.t:7 {"id":"8.75","text":"é","from":"eu.d.t"})");
  EXPECT_THAT(RowBy({{Sort::kRenameColumn, "d.t=price:ID"}}),
              testing::HasSubstr("has a column ID already"));
}

TEST(RulesTest, AComputedColumnCanGiveTheKeyAndTheDeadline) {
  EXPECT_THAT(RowBy({{Sort::kCompute, "d.t=ends:4000000000 + id"},
                     {Sort::kKeyColumns, "d.t=ends"},
                     {Sort::kExpire, "d.t=ends"}}),
              testing::AllOf(testing::StartsWith("d:t:4000000007 "),
                             testing::EndsWith("until 2096-10-02T07:06:47.000Z")));
}

}  // namespace
}  // namespace ebbkv::import
