#include "ebbkv/clock.h"

#include <ctime>

namespace ebbkv {
namespace {

class SystemClock final : public Clock {
 public:
  std::chrono::nanoseconds Wall() const override { return Read(CLOCK_REALTIME); }
  std::chrono::nanoseconds Elapsed() const override { return Read(CLOCK_BOOTTIME); }

 private:
  static std::chrono::nanoseconds Read(clockid_t id) {
    timespec time{};
    clock_gettime(id, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }
};

}  // namespace

const Clock& Clock::System() {
  static const SystemClock clock;
  return clock;
}

}  // namespace ebbkv
