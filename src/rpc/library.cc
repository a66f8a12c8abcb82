#include "rpc/library.h"

#include <fstream>
#include <iterator>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#include "absl/strings/str_cat.h"

namespace ebbkv::rpc {
namespace {

class Relay final : public absl::LogSink {
 public:
  explicit Relay(ebbkv::LogSink log) : log_(std::move(log)) {}

  void Send(const absl::LogEntry& entry) override {
    const bool serious = entry.log_severity() >= absl::LogSeverity::kError;
    log_(serious ? LogLevel::kWarning : LogLevel::kDebug,
         absl::StrCat("gRPC: ", entry.text_message()));
  }

 private:
  ebbkv::LogSink log_;
};

}  // namespace

void RedirectLibraryLog(LogSink log) {
  static absl::NoDestructor<Relay> relay(std::move(log));
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  absl::AddLogSink(relay.get());
}

std::string ReadPem(const std::string& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator(file), {}};
}

}  // namespace ebbkv::rpc
