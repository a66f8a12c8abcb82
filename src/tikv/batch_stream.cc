#include "tikv/batch_stream.h"

#include <tikvpb.pb.h>

#include <deque>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "base/cork.h"
#include "tikv/errors.h"
#include "tikv/job.h"
#include "tikv/outbox.h"

namespace ebbkv::tikv {
namespace {

using Request = tikvpb::BatchCommandsRequest::Request;
using Response = tikvpb::BatchCommandsResponse::Response;

// At either bound the stream starts no more work and reads no more, until the client or the disk
// catches up.
constexpr int kMaxRunningJobs = 64;
// Steps of transactions have a job each. Those that wait for a lock must leave room for its commit.
constexpr int kMaxRunningSteps = 2 * txn::Waits::kMaxWaiters;
constexpr int64_t kMaxUnsentBytes = 16 * kMiB;
// Go's client sends up to 128 by default.
constexpr int kMaxCommandsInMessage = 16 * 1024;

// Calls `use` with the method and its own request and response, if it is one that we serve.
void WithCommand(Request& in, Response& out, const auto& use) {
  switch (in.cmd_case()) {
    case Request::kRawGet:
      return use(Method::kGet, *in.mutable_rawget(), *out.mutable_rawget());
    case Request::kRawBatchGet:
      return use(Method::kBatchGet, *in.mutable_rawbatchget(), *out.mutable_rawbatchget());
    case Request::kRawPut:
      return use(Method::kPut, *in.mutable_rawput(), *out.mutable_rawput());
    case Request::kRawBatchPut:
      return use(Method::kBatchPut, *in.mutable_rawbatchput(), *out.mutable_rawbatchput());
    case Request::kRawDelete:
      return use(Method::kDelete, *in.mutable_rawdelete(), *out.mutable_rawdelete());
    case Request::kRawBatchDelete:
      return use(Method::kBatchDelete, *in.mutable_rawbatchdelete(), *out.mutable_rawbatchdelete());
    case Request::kRawDeleteRange:
      return use(Method::kDeleteRange, *in.mutable_rawdeleterange(), *out.mutable_rawdeleterange());
    case Request::kRawScan:
      return use(Method::kScan, *in.mutable_rawscan(), *out.mutable_rawscan());
    case Request::kRawBatchScan:
      return use(Method::kBatchScan, *in.mutable_rawbatchscan(), *out.mutable_rawbatchscan());
    case Request::kRawCoprocessor:
      return use(Method::kCoprocessor, *in.mutable_rawcoprocessor(), *out.mutable_rawcoprocessor());
    case Request::kGet:
      return use(Method::kTxnGet, *in.mutable_get(), *out.mutable_get());
    case Request::kScan:
      return use(Method::kTxnScan, *in.mutable_scan(), *out.mutable_scan());
    case Request::kPrewrite:
      return use(Method::kTxnPrewrite, *in.mutable_prewrite(), *out.mutable_prewrite());
    case Request::kCommit:
      return use(Method::kTxnCommit, *in.mutable_commit(), *out.mutable_commit());
    case Request::kCleanup:
      return use(Method::kTxnCleanup, *in.mutable_cleanup(), *out.mutable_cleanup());
    case Request::kBatchGet:
      return use(Method::kTxnBatchGet, *in.mutable_batchget(), *out.mutable_batchget());
    case Request::kBatchRollback:
      return use(Method::kTxnBatchRollback, *in.mutable_batchrollback(),
                 *out.mutable_batchrollback());
    case Request::kScanLock:
      return use(Method::kTxnScanLock, *in.mutable_scanlock(), *out.mutable_scanlock());
    case Request::kResolveLock:
      return use(Method::kTxnResolveLock, *in.mutable_resolvelock(), *out.mutable_resolvelock());
    case Request::kDeleteRange:
      return use(Method::kTxnDeleteRange, *in.mutable_deleterange(), *out.mutable_deleterange());
    case Request::kPessimisticLock:
      return use(Method::kTxnPessimisticLock, *in.mutable_pessimisticlock(),
                 *out.mutable_pessimisticlock());
    case Request::kPessimisticRollback:
      return use(Method::kTxnPessimisticRollback, *in.mutable_pessimisticrollback(),
                 *out.mutable_pessimisticrollback());
    case Request::kCheckTxnStatus:
      return use(Method::kTxnCheckTxnStatus, *in.mutable_checktxnstatus(),
                 *out.mutable_checktxnstatus());
    case Request::kTxnHeartBeat:
      return use(Method::kTxnHeartBeat, *in.mutable_txnheartbeat(), *out.mutable_txnheartbeat());
    case Request::kCheckSecondaryLocks:
      return use(Method::kTxnCheckSecondaryLocks, *in.mutable_checksecondarylocks(),
                 *out.mutable_checksecondarylocks());
    case Request::kFlush:
      return use(Method::kTxnFlush, *in.mutable_flush(), *out.mutable_flush());
    case Request::CMD_NOT_SET:
      return;
  }
}

// One request of a batch, and the response that is being made for it.
struct Command {
  uint64_t id = 0;
  Request request;
  Response response;

  void Fail(const absl::Status& failure) {
    WithCommand(request, response, [&](Method, auto&, auto& typed) {
      if (!Report(failure, typed)) ReportAsFinal(failure, *typed.mutable_region_error());
    });
  }
};

// A job, and its commands in the same order.
struct Task {
  Task(Store& store, const rpc::Stream& stream) : job(store, stream) {}

  int weight() const { return job.is_step() ? 1 : kMaxRunningSteps / kMaxRunningJobs; }

  Job job;
  std::vector<Command> commands;
  size_t delivered = 0;
};

// NOLINTNEXTLINE(misc-multiple-inheritance): the second only gives pointers to it.
class BatchStream final : public rpc::Handler, public std::enable_shared_from_this<BatchStream> {
 public:
  BatchStream(Store& store, rpc::Stream& stream)
      : store_(store), stream_(stream), unsent_(store.budget) {}

  void Start() override { Pump(); }

  void OnRead(const absl::Status& status) override {
    const absl::Status outcome = status.ok() ? TakeMessage() : status;
    mutex_.lock();
    reading_ = false;
    if (!outcome.ok() && !ending_) {
      ending_ = absl::IsOutOfRange(outcome) ? absl::OkStatus() : outcome;
    }
    PumpAndUnlock();
  }

  void OnWritten(bool sent) override {
    mutex_.lock();
    writing_ = false;
    unsent_.Sent();
    client_gone_ |= !sent;
    PumpAndUnlock();
  }

 private:
  absl::Status CheckMessage() {
    if (incoming_.requests_size() != incoming_.request_ids_size()) {
      return absl::InvalidArgumentError(
          "each request of a batch needs one id; send as many of both");
    }
    absl::Status status = CheckCount(incoming_.requests_size(), kMaxCommandsInMessage, "commands");
    for (Request& request : *incoming_.mutable_requests()) {
      WithCommand(request, scratch_, [&](Method, const auto& typed, auto&) {
        status.Update(CheckCluster(store_, typed.context()));
      });
    }
    return status;
  }

  // Sorts the commands of `incoming_` into tasks, and answers those that go no further.
  absl::Status TakeMessage() {
    ABSL_RETURN_IF_ERROR(CheckMessage());
    std::vector<std::unique_ptr<Task>> tasks;
    std::vector<Command> refused;
    Task* reads = nullptr;
    Task* writes = nullptr;
    for (int i = 0; i < incoming_.requests_size(); ++i) {
      Command command{incoming_.request_ids(i), std::move(*incoming_.mutable_requests(i))};
      Planned operation;
      WithCommand(command.request, command.response, [&](Method method, auto& in, auto& out) {
        operation = Admit(store_, method, in, out);
      });
      absl::Status status = operation.status();
      if (status.ok()) {
        Task* alone = nullptr;
        Task*& shared = operation->writes ? writes : reads;
        Task*& task = operation->needs_own_job() ? alone : shared;
        if (task == nullptr) {
          task = tasks.emplace_back(std::make_unique<Task>(store_, stream_)).get();
        }
        status = task->job.Add(*std::move(operation));
        if (status.ok()) {
          task->commands.push_back(std::move(command));
          continue;
        }
      }
      command.Fail(status);
      refused.push_back(std::move(command));
    }

    const absl::MutexLock lock(mutex_);
    for (Command& command : refused) unsent_.Add(command.id, std::move(command.response));
    for (auto& task : tasks) {
      if (!task->commands.empty()) waiting_.push_back(std::move(task));
    }
    return absl::OkStatus();
  }

  void Run(std::unique_ptr<Task> task) {
    Job& job = task->job;
    job.Advance([self = shared_from_this(), task = std::move(task)]() mutable {
      self->OnAdvanced(std::move(task));
    });
  }

  void OnAdvanced(std::unique_ptr<Task> task) {
    mutex_.lock();
    for (; task->delivered < task->job.ended(); ++task->delivered) {
      Command& command = task->commands[task->delivered];
      const absl::Status& status = task->job.status(task->delivered);
      if (IsUndetermined(status)) {
        // Any response would tell Go's client that nothing was done.
        ending_ = absl::UnavailableError(status.message());
        continue;
      }
      if (!status.ok()) command.Fail(status);
      unsent_.Add(command.id, std::move(command.response));
    }
    if (unsent_.bytes() > 0) unsent_.Hold(task->job.lease());
    running_ -= task->weight();
    if (task->delivered < task->job.size()) waiting_.push_front(std::move(task));
    task.reset();
    mutex_.unlock();
    // The answers of one log entry share a message.
    Cork::Defer([self = shared_from_this()] { self->Pump(); });
  }

  void Pump() {
    mutex_.lock();
    PumpAndUnlock();
  }

  // Does all that can be done now. One thread pumps at a time, for the others too, and it calls
  // out only with the mutex released.
  void PumpAndUnlock() ABSL_UNLOCK_FUNCTION(mutex_) {
    if (std::exchange(pumping_, true)) {
      mutex_.unlock();
      return;
    }
    while (auto action = NextAction()) {
      mutex_.unlock();
      action();
      mutex_.lock();
    }
    const bool over = ending_ && !writing_ && running_ == 0;
    // Once it is over, no one pumps again.
    pumping_ = over;
    const absl::Status ending = ending_.value_or(absl::OkStatus());
    mutex_.unlock();
    if (over) stream_.Finish(ending);
  }

  // Null if there is nothing to do.
  absl::AnyInvocable<void()> NextAction() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (client_gone_) {
      waiting_.clear();
      unsent_.Clear();
    }
    const bool has_room = running_ < kMaxRunningSteps && unsent_.bytes() < kMaxUnsentBytes;
    if (has_room && !waiting_.empty()) {
      running_ += waiting_.front()->weight();
      std::unique_ptr<Task> task = std::move(waiting_.front());
      waiting_.pop_front();
      return [this, task = std::move(task)]() mutable { Run(std::move(task)); };
    }
    if (!writing_ && unsent_.bytes() > 0) {
      writing_ = true;
      unsent_.Take(sending_);
      return [this] {
        stream_.Write(sending_);
        sending_.Clear();
      };
    }
    if (has_room && !reading_ && !ending_) {
      reading_ = true;
      return [this] { stream_.Read(incoming_); };
    }
    return nullptr;
  }

  Store& store_;
  rpc::Stream& stream_;
  tikvpb::BatchCommandsRequest incoming_;  // Belongs to the read.
  Response scratch_;
  tikvpb::BatchCommandsResponse sending_;  // Belongs to the thread that pumps.

  absl::Mutex mutex_;
  std::deque<std::unique_ptr<Task>> waiting_ ABSL_GUARDED_BY(mutex_);
  int running_ ABSL_GUARDED_BY(mutex_) = 0;  // By weight.
  Outbox unsent_ ABSL_GUARDED_BY(mutex_);
  bool pumping_ ABSL_GUARDED_BY(mutex_) = false;
  bool reading_ ABSL_GUARDED_BY(mutex_) = false;
  bool writing_ ABSL_GUARDED_BY(mutex_) = false;
  bool client_gone_ ABSL_GUARDED_BY(mutex_) = false;
  // Set once no more will be read: what the call is to end with.
  std::optional<absl::Status> ending_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::shared_ptr<rpc::Handler> NewBatchStream(Store& store, rpc::Stream& stream) {
  return std::make_shared<BatchStream>(store, stream);
}

}  // namespace ebbkv::tikv
