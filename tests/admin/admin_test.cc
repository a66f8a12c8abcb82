#include "admin/guard.h"
#include "admin/history.h"
#include "admin/log_tail.h"
#include "support/basics.h"

namespace ebbkv::admin {
namespace {

// 0 if the request may go on.
int StatusOf(const HttpRequest& request, Audience audience = Audience::kApi, bool tls = false) {
  const auto refusal =
      Guard{.hosts = {"db1", "*.db.example"}, .tls = tls}.Refusal(request, audience);
  return refusal ? refusal->status : 0;
}

TEST(GuardTest, ANodeGoesOnlyByItsOwnNames) {
  for (const char* host :
       {"localhost:80", "10.0.0.1", "[::1]", "[::1]:80", "DB1.:80", "a.db.example"}) {
    EXPECT_EQ(StatusOf({.host = host}), 0) << host;
  }
  for (const char* host : {"other.example", "localhost.other.example", "10.0.0.1.other.example:80",
                           "db10", "a.db.example.org", "[db1]", ""}) {
    EXPECT_EQ(StatusOf({.host = host}), 403) << host;
    EXPECT_EQ(StatusOf({.host = host}, Audience::kPages), 403) << host;
  }
}

TEST(GuardTest, ScrapersMayUseAnyNameButBrowsersMayNot) {
  EXPECT_EQ(StatusOf({.host = "other"}, Audience::kMonitors), 0);
  EXPECT_EQ(StatusOf({.host = "other", .origin = "http://other"}, Audience::kMonitors), 403);
  EXPECT_EQ(StatusOf({.host = "other", .user_agent = "Mozilla/5.0"}, Audience::kMonitors), 403);
  EXPECT_EQ(StatusOf({.host = "other", .accept_language = "en"}, Audience::kMonitors), 403);
}

TEST(GuardTest, OtherSitesMayLinkToThePagesButNotCallTheApi) {
  EXPECT_EQ(StatusOf({.host = "db1:80", .origin = "http://db1:80"}), 0);
  EXPECT_EQ(StatusOf({.host = "db1:80", .origin = "https://db1:80"}), 0);
  EXPECT_EQ(StatusOf({.host = "db1:80", .origin = "http://db1:80"}, Audience::kApi, true), 403);
  for (const char* origin : {"http://db1:81", "http://db1:80.other.example", "null"}) {
    EXPECT_EQ(StatusOf({.host = "db1:80", .origin = origin}), 403) << origin;
  }
  for (const char* site : {"cross-site", "same-site"}) {
    EXPECT_EQ(StatusOf({.host = "db1", .fetch_site = site}), 403);
    EXPECT_EQ(StatusOf({.host = "db1", .fetch_site = site}, Audience::kPages), 0);
    HttpRequest visit{.method = "GET", .host = "db1", .fetch_site = site, .fetch_mode = "navigate"};
    visit.fetch_dest = "iframe";
    EXPECT_EQ(StatusOf(visit, Audience::kMonitors), 403);
    visit.fetch_dest = "document";
    EXPECT_EQ(StatusOf(visit, Audience::kMonitors), 0);
    visit.method = "POST";
    EXPECT_EQ(StatusOf(visit, Audience::kMonitors), 403);
  }
}

TEST(HistoryTest, KeepsADayInAFewHundredSamples) {
  History history;
  EXPECT_THAT(history.Last(1h).samples, testing::IsEmpty());
  Time now = History::StepOf(kStart, 1h);
  for (const Time end = now + 26h; now <= end; now += 1s) {
    if (history.Wants(now)) history.Add({.time = now});
  }
  for (const auto& [step, span] : History::kTiers) {
    const History::Series series = history.Last(span);
    EXPECT_EQ(series.step, step);
    EXPECT_EQ(std::ssize(series.samples), span / step + 1);
    EXPECT_EQ(series.samples.back()->time, now - 1s);
  }
  EXPECT_EQ(history.Last(48h).samples.front()->time, now - 1s - 24h);
}

TEST(LogTailTest, KeepsTheLastLinesAndCutsLongOnes) {
  LogTail tail;
  for (int i = 0; i < 1000; ++i) tail.Add(kStart, LogLevel::kInfo, std::to_string(i));
  tail.Add(kStart, LogLevel::kError, std::string(100'000, 'x'));
  EXPECT_EQ(tail.Last(2000).size(), LogTail::kMaxLines);
  const auto last = tail.Last(2);
  EXPECT_EQ(last.at(0).message, "999");
  EXPECT_NEAR(last.at(1).message.size(), LogTail::kMaxLineBytes, 5);
}

}  // namespace
}  // namespace ebbkv::admin
