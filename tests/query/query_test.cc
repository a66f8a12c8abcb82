#include "query/condition.h"
#include "query/function.h"
#include "support/basics.h"

namespace ebbkv::query {
namespace {

bool Holds(std::string_view condition, std::string_view json) {
  JsonReader document;
  document.Load(json);
  return ValueOrDie(Condition::Parse(condition)).HoldsFor(document);
}

TEST(ConditionTest, ComparesFieldsOfTheSameType) {
  constexpr std::string_view kJson = R"({"age": 18, "ratio": 0.5, "name": "zoë", "on": true,
      "none": null, "tags": ["a", "b"], "a/b": 1, "a.b": 2, "digits": "18", "big": 9007199254740993})";
  for (const char* condition :
       {"age",           "none",   "age=18",  "age == 18.0",    " age >= 18 ",
        "age<18.5",      "age!=x", "age<>19", "ratio>0",        "name=zoë",
        R"(name="zoë")", "name>z", "on=true", "none=null",      "tags.1=b",
        "/tags/0=a",     "a/b=1",  "/a.b=2",  R"(digits="18")", "big>9007199254740992.0"}) {
    EXPECT_TRUE(Holds(condition, kJson)) << condition;
  }
  for (const char* condition : {"nosuch", "nosuch!=1", "age>18", R"(age="18")", "digits=18", "on=1",
                                "tags.2", "tags<1", "a.b=2", "age.x", "big=9007199254740992"}) {
    EXPECT_FALSE(Holds(condition, kJson)) << condition;
  }
}

TEST(ConditionTest, UnsignedIntegersAreExact) {
  EXPECT_TRUE(Holds("id=9223372036854775809", R"({"id": 9223372036854775809})"));
  EXPECT_FALSE(Holds("id=9223372036854775808", R"({"id": 9223372036854775809})"));
}

TEST(ConditionTest, PathsMayStartAsInJqOrJsonPath) {
  for (const char* condition : {".a.b=YQ==", "$.a.b=YQ=="}) {
    EXPECT_TRUE(Holds(condition, R"({"a": {"b": "YQ=="}})")) << condition;
  }
}

TEST(ConditionTest, AValueThatIsNotJsonPassesNone) {
  const std::string deep = R"({"a":)" + std::string(100'000, '[') + std::string(100'000, ']') + "}";
  for (const std::string& value :
       {std::string(), std::string(R"({"a":1)"), std::string("\xff"), deep}) {
    EXPECT_FALSE(Holds("a", value)) << value.substr(0, 20);
  }
}

TEST(ConditionTest, MalformedOnesAreRefused) {
  for (const char* text :
       {"", ">1", "a=", "a=>1", "a===1", "a!", "a=[1]", "a={}", "a='x'", "a=1 and b>2"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(Condition::Parse(text).status())) << text;
  }
}

TEST(FunctionTest, VersionsAreMatchedAsCargoDoes) {
  for (const char* met :
       {"", "*", "1", "1.0", "^1.0.0", "~1.0", "=1.0.0", "1.*", ">=0.9, <2", "<=1"}) {
    EXPECT_OK(CheckVersion(met)) << met;
  }
  for (const char* unmet :
       {"2", "0.1", "^1.1", "~1.0.1", ">1", "<1", "0.*", ">=1, <1", "one", "1.0.0.0"}) {
    EXPECT_FALSE(CheckVersion(unmet).ok()) << unmet;
  }
}

}  // namespace
}  // namespace ebbkv::query
