#include "feed/sink.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "bulk/file.h"

namespace ebbkv::feed {
namespace {

OpenedSink OpenMysqlSink(Url& url, const SinkContext& context) {
  ABSL_ASSIGN_OR_RETURN(const bool as_rows, TakeSwitch(url, "rows", false));
  return (as_rows ? OpenRowSink : OpenKeyTableSink)(url, context);
}

struct SinkKind {
  std::string_view scheme;
  OpenedSink (*open)(Url&, const SinkContext&);
  bool has_format;
};

constexpr auto kSinkKinds = std::to_array<SinkKind>({
    {"stdout", OpenStdoutSink, true},
    {"file", OpenFileSink, true},
    {"kafka", OpenKafkaSink, true},
    {"mysql", OpenMysqlSink, false},
    {"mariadb", OpenMysqlSink, false},
    {"ebbkv", OpenStandbySink, false},
});

}  // namespace

bool MayPass(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsAborted(status) || absl::IsUnknown(status) ||
         absl::IsResourceExhausted(status);
}

absl::StatusOr<Destination> Destination::Parse(std::string_view text) {
  if (absl::EqualsIgnoreCase(text, "stdout") || text == "-") return Destination{{"stdout"}};
  Url url{.scheme = "file", .path = std::string(text)};
  // A bare word is more often a slip than a directory.
  if (text.contains("://")) {
    ABSL_ASSIGN_OR_RETURN(url, Url::Parse(text));
  } else if (!text.contains('/')) {
    url.scheme.clear();
  } else if (text.contains('?')) {
    ABSL_ASSIGN_OR_RETURN(url, Url::Parse(absl::StrCat("file://", text)));
  }
  if (!std::ranges::contains(kSinkKinds, url.scheme, &SinkKind::scheme)) {
    return absl::InvalidArgumentError(
        "that is no sink; give stdout, a directory such as ./changes, kafka://HOST:PORT/TOPIC, "
        "mysql://USER@HOST:PORT/DATABASE or ebbkv://HOST:PORT");
  }
  if (url.scheme == "file") url.path = bulk::FullPath(std::exchange(url.hosts, "") + url.path);
  return Destination{std::move(url)};
}

std::string Destination::ToPublicString() const {
  return url.scheme == "stdout" ? url.scheme : url.ToPublicString();
}

OpenedSink OpenSink(const Destination& destination, const SinkContext& context) {
  Url url = destination.url;
  const SinkKind& kind = *std::ranges::find(kSinkKinds, url.scheme, &SinkKind::scheme);
  if (context.format && !kind.has_format) {
    return absl::InvalidArgumentError(
        absl::StrCat(url.scheme, ":// takes keys and values, not events; leave out --format"));
  }
  return kind.open(url, context);
}

absl::StatusOr<bool> TakeSwitch(Url& url, const std::string& name, bool otherwise) {
  const std::optional<std::string> text = url.Take(name);
  bool value = text ? true : otherwise;
  if (!text || text->empty() || absl::SimpleAtob(*text, &value)) return value;
  return absl::InvalidArgumentError(absl::StrCat(name, " is '", *text, "'; give true or false"));
}

}  // namespace ebbkv::feed
