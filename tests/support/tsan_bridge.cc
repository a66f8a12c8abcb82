// Abseil, RocksDB and gRPC come prebuilt, so TSan sees none of their atomics. This tells it of
// Abseil's locks, by standing in front of them, and leaves out the races that it would imagine in
// the other two. It is linked only under TSan.

#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>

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

}  // namespace

namespace absl {
ABSL_NAMESPACE_BEGIN

using synchronization_internal::KernelTimeout;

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
         "race_top:rocksdb::\n";
}
