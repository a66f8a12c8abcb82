// Abseil, gRPC and RocksDB come prebuilt, so TSan sees none of their atomics. This tells it of
// Abseil's locks and gRPC's callbacks, by standing in front of them, and leaves out the races that
// it would imagine inside the libraries. It is linked only under TSan.

#include <dlfcn.h>
#include <grpc/grpc.h>
#include <sanitizer/tsan_interface.h>

#include <memory>

#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"

namespace {

// The library's own version of the function that calls this.
template <typename Signature>
[[gnu::noinline]] Signature* Original() {
  Dl_info caller{};
  dladdr(__builtin_return_address(0), &caller);
  return reinterpret_cast<Signature*>(dlsym(RTLD_NEXT, caller.dli_sname));
}

void Acquire(const void* object) {
  __tsan_acquire(const_cast<void*>(object));
}  // NOLINT(*-const-cast)
void Release(void* object) { __tsan_release(object); }

// Runs a callback after all that came before the start of its operation.
struct Completion : grpc_completion_queue_functor {
  grpc_completion_queue_functor* callback;

  static void Run(grpc_completion_queue_functor* functor, int ok) {
    Acquire(functor);
    const std::unique_ptr<Completion> self(static_cast<Completion*>(functor));
    self->callback->functor_run(self->callback, ok);
  }
};

}  // namespace

// With the callback API, which is all that we use, a tag is a functor.
grpc_call_error grpc_call_start_batch(grpc_call* call, const grpc_op* ops, size_t nops, void* tag,
                                      void* reserved) {
  static auto* original = Original<decltype(grpc_call_start_batch)>();
  auto* callback = static_cast<grpc_completion_queue_functor*>(tag);
  auto* completion = new Completion{{Completion::Run, callback->inlineable}, callback};
  Release(completion);
  return original(call, ops, nops, completion, reserved);
}

namespace absl {
ABSL_NAMESPACE_BEGIN

using synchronization_internal::KernelTimeout;

#ifdef ABSL_HAVE_THREAD_SANITIZER
// The header calls it then, and the library lacks it.
void Mutex::Dtor() {}
#endif

void Mutex::lock() {
  static auto* original = Original<void(Mutex*)>();
  original(this);
  Acquire(this);
}

void Mutex::lock_shared() {
  static auto* original = Original<void(Mutex*)>();
  original(this);
  Acquire(this);
}

bool Mutex::try_lock() {
  static auto* original = Original<bool(Mutex*)>();
  const bool locked = original(this);
  if (locked) Acquire(this);
  return locked;
}

void Mutex::unlock() {
  static auto* original = Original<void(Mutex*)>();
  Release(this);
  original(this);
}

void Mutex::unlock_shared() {
  static auto* original = Original<void(Mutex*)>();
  Release(this);
  original(this);
}

bool Mutex::LockWhenCommon(const Condition& cond, KernelTimeout t, bool write) {
  static auto* original = Original<bool(Mutex*, const Condition&, KernelTimeout, bool)>();
  const bool holds = original(this, cond, t, write);
  Acquire(this);
  return holds;
}

bool CondVar::WaitCommon(Mutex* mutex, KernelTimeout t) {
  static auto* original = Original<bool(CondVar*, Mutex*, KernelTimeout)>();
  Release(mutex);
  const bool timed_out = original(this, mutex, t);
  Acquire(mutex);
  return timed_out;
}

void Notification::Notify() {
  static auto* original = Original<void(Notification*)>();
  Release(this);
  original(this);
}

void Notification::WaitForNotification() const {
  static auto* original = Original<void(const Notification*)>();
  original(this);
  Acquire(this);
}

ABSL_NAMESPACE_END
}  // namespace absl

// NOLINTNEXTLINE(*-reserved-identifier,*-identifier-naming,cert-dcl*): TSan looks for this name.
extern "C" const char* __tsan_default_suppressions() {
  return "called_from_lib:libgrpc.so\n"
         "called_from_lib:libgpr.so\n"
         "called_from_lib:libgrpc++.so\n"
         "called_from_lib:libabsl_synchronization.so\n"
         // It tests the conditions of those who wait, on the thread of whoever unlocks.
         "race:libabsl_synchronization.so\n"
         "race:libabsl_status.so\n"
         // gRPC ends a call after its last callback, by a count that TSan cannot see.
         "race:~ServerReactor\n"
         // It fills a copy, which others get only through the atomics of RocksDB's cache.
         "race:RecordCache::Lookup::Keep\n"
         "race:rocksdb::\n";
}
