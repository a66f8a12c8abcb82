#include "base/scheduling.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>

namespace ebbkv {

void LetOthersInterruptThisThread() {
  // The kernel's sched_attr, whose header cannot be included beside glibc's.
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns, deadline_ns, period_ns;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  // Just over the kernel's own, of up to 3 ms. gRPC's threads never interrupt, and wait it out.
  attributes.slice_ns = std::chrono::nanoseconds(std::chrono::microseconds(3500)).count();
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace ebbkv
