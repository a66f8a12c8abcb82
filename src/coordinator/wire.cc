#include "coordinator/wire.h"

#include <utility>

#include "base/cork.h"
#include "ebbkv/options.h"

namespace ebbkv::coordinator {
namespace {

constexpr int64_t kFullFrameBytes = kMiB;
constexpr int64_t kItemOverheadBytes = 256;

}  // namespace

void Wire::Start() { stream_.Read(incoming_); }

bool Wire::Send(int64_t bytes, absl::FunctionRef<void(pb::Frame&)> add) {
  mutex_.lock();
  if (ending_ || waiting_bytes_ >= max_waiting_bytes_) {
    mutex_.unlock();
    return false;
  }
  if (waiting_.empty() || waiting_.back().bytes + bytes > kFullFrameBytes) waiting_.emplace_back();
  add(waiting_.back().frame);
  waiting_.back().bytes += bytes + kItemOverheadBytes;
  waiting_bytes_ += bytes + kItemOverheadBytes;
  const bool is_idle = !writing_;
  if (is_idle) ++uses_;
  mutex_.unlock();
  if (is_idle) Cork::Defer([this] { BeginWriting(); });
  return true;
}

void Wire::BeginWriting() {
  mutex_.lock();
  if (waiting_.empty() || std::exchange(writing_, true)) {
    EndUseAndUnlock();
  } else {
    WriteNextAndUnlock();
  }
}

void Wire::WriteNextAndUnlock() {
  const Waiting next = std::move(waiting_.front());
  waiting_.pop_front();
  waiting_bytes_ -= next.bytes;
  mutex_.unlock();
  stream_.Write(next.frame);
}

// If the other end has gone, the read says so.
void Wire::OnWritten(bool sent) {
  mutex_.lock();
  if (sent && !ending_ && !waiting_.empty()) {
    WriteNextAndUnlock();
    return;
  }
  if (!sent && !ending_) ending_ = absl::OkStatus();
  writing_ = false;
  EndUseAndUnlock();
}

void Wire::OnRead(const absl::Status& status) {
  absl::Status outcome = status;
  if (const Cork cork; status.ok()) outcome = OnFrame(incoming_);
  incoming_ = {};
  mutex_.lock();
  if (outcome.ok() && !ending_) {
    mutex_.unlock();
    stream_.Read(incoming_);
    return;
  }
  if (!ending_) ending_ = absl::IsOutOfRange(outcome) ? absl::OkStatus() : outcome;
  EndUseAndUnlock();
}

void Wire::Close() {
  mutex_.lock();
  if (uses_ == 0) {
    mutex_.unlock();
    return;
  }
  if (!ending_) ending_ = absl::CancelledError("the connection was closed");
  ++uses_;
  mutex_.unlock();
  stream_.Cancel();
  mutex_.lock();
  EndUseAndUnlock();
}

bool Wire::closed() const {
  const absl::MutexLock lock(mutex_);
  return ending_.has_value();
}

void Wire::EndUseAndUnlock() {
  --uses_;
  const std::optional<absl::Status> ending = uses_ == 0 ? ending_ : std::nullopt;
  mutex_.unlock();
  if (ending) stream_.Finish(*ending);
}

}  // namespace ebbkv::coordinator
