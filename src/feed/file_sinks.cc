// The sinks that write a stream of events: to standard output, and to rotating files.

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/units.h"
#include "bulk/file.h"
#include "feed/event_files.h"
#include "feed/sink.h"

namespace ebbkv::feed {
namespace {

constexpr size_t kBufferBytes = 256 * kKiB;
// A restore holds one file in memory.
constexpr int64_t kMaxFileBytes = kGiB;

// Buffers whole events.
class EventStream {
 public:
  EventStream(bulk::File file, Format format) : file_(std::move(file)), format_(format) {}

  absl::Status Write(const Event& event) {
    bytes_ -= std::ssize(buffer_);
    AppendFramedEvent(buffer_, event, format_);
    bytes_ += std::ssize(buffer_);
    ++events_;
    return buffer_.size() >= kBufferBytes ? Drain() : absl::OkStatus();
  }

  absl::Status Drain() {
    absl::Status status = file_.Write(buffer_);
    buffer_.clear();
    return status;
  }

  int64_t bytes() const { return bytes_; }
  int64_t events() const { return events_; }
  bulk::File& file() { return file_; }

 private:
  bulk::File file_;
  const Format format_;
  std::string buffer_;
  int64_t bytes_ = 0;
  int64_t events_ = 0;
};

class StdoutSink final : public Sink {
 public:
  StdoutSink(bulk::File file, Format format) : stream_(std::move(file), format) {}

  absl::Status Write(const Event& event) override { return stream_.Write(event); }
  absl::Status Flush() override { return stream_.Drain(); }

 private:
  EventStream stream_;
};

struct Rotation {
  int64_t bytes = 128 * kMiB;
  Millis age = std::chrono::hours(1);
};

// Room may be made, or a mount come back.
absl::Status AsPassing(const absl::Status& status) {
  return status.ok() ? status : absl::UnavailableError(status.message());
}

// Each run begins a file, so only the end of the last can be cut short.
class FileSink final : public Sink {
 public:
  FileSink(std::string directory, const SinkContext& context, Rotation rotation, bulk::File lock)
      : directory_(std::move(directory)),
        feed_(context.feed),
        format_(context.format.value_or(Format::kJson)),
        rotation_(rotation),
        lock_(std::move(lock)) {
    header_.set_type(Event::HEADER);
    header_.mutable_header()->set_version(kFileVersion);
    header_.mutable_header()->set_feed(feed_);
    header_.mutable_header()->set_cluster(context.source.id());
  }

  absl::Status Begin(const v1::Feed& feed) override {
    header_.set_stamp(feed.checkpoint());
    header_.mutable_header()->set_partial(!feed.keyspace().empty() || !feed.prefix().empty());
    began_ = Stamp(feed.checkpoint()).time();
    return AsPassing(Rotate());
  }

  absl::Status Write(const Event& event) override { return AsPassing(Add(event)); }
  absl::Status Flush() override { return AsPassing(Sync()); }

  absl::Status MendLastFile() {
    ABSL_ASSIGN_OR_RETURN(std::vector<EventFile> files, ListEventFiles(directory_));
    std::erase_if(files, [&](const EventFile& file) { return file.feed != feed_; });
    if (files.empty()) return absl::OkStatus();
    const EventFile& last = files.back();
    sequence_ = last.sequence;
    ABSL_ASSIGN_OR_RETURN(const std::string stream, bulk::File::ReadAll(last.path));
    const Extent whole = MeasureWholeEvents(stream, last.format);
    header_.mutable_header()->set_previous_events(whole.events);
    std::error_code ignored;  // Our own reader passes over such an end anyway.
    if (whole.bytes < stream.size()) std::filesystem::resize_file(last.path, whole.bytes, ignored);
    ABSL_ASSIGN_OR_RETURN(bulk::File file, bulk::File::Open(last.path, O_RDONLY));
    return file.Sync();
  }

 private:
  absl::Status Add(const Event& event) {
    const Millis age = Stamp(event.stamp()).time() - began_;
    if (stream_->bytes() >= rotation_.bytes || age >= rotation_.age) {
      ABSL_RETURN_IF_ERROR(Sync());
      header_.mutable_header()->set_previous_events(stream_->events());
      ABSL_RETURN_IF_ERROR(Rotate());
      began_ += age;
    }
    header_.set_stamp(event.stamp());
    return stream_->Write(event);
  }

  absl::Status Sync() {
    ABSL_RETURN_IF_ERROR(stream_->Drain());
    return stream_->file().Sync();
  }

  // No file has its name without its header.
  absl::Status Rotate() {
    const std::string draft = absl::StrCat(directory_, "/.", feed_, ".new");
    ABSL_ASSIGN_OR_RETURN(bulk::File file, bulk::File::Open(draft, O_WRONLY | O_CREAT | O_TRUNC));
    stream_.emplace(std::move(file), format_);
    header_.mutable_header()->set_sequence(++sequence_);
    ABSL_RETURN_IF_ERROR(stream_->Write(header_));
    ABSL_RETURN_IF_ERROR(stream_->Drain());
    return stream_->file().Publish(
        absl::StrCat(directory_, "/", EventFile::NameOf(feed_, sequence_, format_)));
  }

  const std::string directory_;
  const std::string feed_;
  const Format format_;
  const Rotation rotation_;
  const bulk::File lock_;
  uint64_t sequence_ = 0;
  Event header_;  // For the next file.
  Time began_;
  std::optional<EventStream> stream_;
};

absl::StatusOr<Rotation> TakeRotation(Url& url) {
  Rotation rotation;
  if (const auto size = url.Take("rotate-size")) {
    ABSL_ASSIGN_OR_RETURN(rotation.bytes, ParseBytes(*size));
  }
  if (const auto age = url.Take("rotate-after")) {
    ABSL_ASSIGN_OR_RETURN(rotation.age, ParseDuration(*age));
  }
  ABSL_RETURN_IF_ERROR(url.CheckAllTaken("rotate-size and rotate-after"));
  if (rotation.bytes >= kKiB && rotation.bytes <= kMaxFileBytes &&
      rotation.age >= std::chrono::seconds(1)) {
    return rotation;
  }
  return absl::InvalidArgumentError(
      "the rotation is out of range; give a rotate-size of 1KiB to 1GiB, and a rotate-after of 1s "
      "or more");
}

}  // namespace

OpenedSink OpenStdoutSink(Url& url, const SinkContext& context) {
  ABSL_RETURN_IF_ERROR(url.CheckAllTaken("none"));
  ABSL_ASSIGN_OR_RETURN(bulk::File file, bulk::File::Duplicate(STDOUT_FILENO, "standard output"));
  return std::make_unique<StdoutSink>(std::move(file), context.format.value_or(Format::kJson));
}

OpenedSink OpenFileSink(Url& url, const SinkContext& context) {
  ABSL_ASSIGN_OR_RETURN(const Rotation rotation, TakeRotation(url));
  std::error_code ignored;  // Opening the lock says more.
  std::filesystem::create_directories(url.path, ignored);
  auto lock =
      bulk::File::Open(absl::StrCat(url.path, "/.", context.feed, ".lock"), O_RDWR | O_CREAT);
  if (!lock.ok()) return AsPassing(lock.status());
  if (!lock->TryLock()) {
    return absl::UnavailableError(absl::StrCat("another process is writing feed ", context.feed,
                                               " to ", url.path, "; stop that one"));
  }
  auto sink = std::make_unique<FileSink>(url.path, context, rotation, *std::move(lock));
  ABSL_RETURN_IF_ERROR(AsPassing(sink->MendLastFile()));
  return sink;
}

}  // namespace ebbkv::feed
