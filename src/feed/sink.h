#pragma once

#include <ebbkv_feed.pb.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/url.h"
#include "bulk/cluster.h"
#include "client/options.h"
#include "feed/event_format.h"

namespace ebbkv::feed {

// Where a feed's events go. Its memory is bounded: Write() waits while the other side is slow.
// After an error it is destroyed. If that MayPass(), a new one is given all since the
// checkpoint again. Not thread-safe.
class Sink {
 public:
  virtual ~Sink() = default;

  // Comes first. From here on, no earlier process of the feed may undo what this one writes.
  virtual absl::Status Begin(const v1::Feed& /*feed*/) { return absl::OkStatus(); }
  virtual absl::Status Write(const Event& event) = 0;
  // OK means that all so far is kept for good. It is never called within a transaction.
  virtual absl::Status Flush() = 0;
};

bool MayPass(const absl::Status& status);

// Where `--to` points.
struct Destination {
  // "stdout", a directory, or a URL.
  static absl::StatusOr<Destination> Parse(std::string_view text);
  std::string ToPublicString() const;

  Url url;
};

// What sinks may need, which must outlive them.
struct SinkContext {
  std::string feed;
  std::optional<Format> format;
  bulk::Cluster& source;
  client::Options node;  // How the source is reached.
  std::function<void(std::string_view)> warn;
};

using OpenedSink = absl::StatusOr<std::unique_ptr<Sink>>;
OpenedSink OpenSink(const Destination& destination, const SinkContext& context);

// These are what that chooses among. Each takes the settings that it knows from the URL.
OpenedSink OpenStdoutSink(Url& url, const SinkContext& context);
OpenedSink OpenFileSink(Url& url, const SinkContext& context);
OpenedSink OpenKafkaSink(Url& url, const SinkContext& context);
OpenedSink OpenKeyTableSink(Url& url, const SinkContext& context);
OpenedSink OpenRowSink(Url& url, const SinkContext& context);
OpenedSink OpenStandbySink(Url& url, const SinkContext& context);

// True or false, in any of the usual spellings. With no value it is true.
absl::StatusOr<bool> TakeSwitch(Url& url, const std::string& name, bool otherwise);

}  // namespace ebbkv::feed
