#include "cli/progress_bar.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/units.h"

namespace ebbkv::cli {

std::string DescribeProgress(const bulk::Progress::State& state) {
  constexpr int64_t kWidth = 16;
  std::string line = state.phase;
  if (state.total_bytes > 0) {
    const int64_t percent = std::min<int64_t>(100 * state.done_bytes / state.total_bytes, 100);
    absl::StrAppendFormat(&line, " [%-*s] %d%%", kWidth, std::string(percent * kWidth / 100, '#'),
                          percent);
  }
  if (state.done_bytes > 0) {
    absl::StrAppend(&line, "  ", FormatBytes(state.done_bytes), "  ",
                    FormatBytes(state.bytes_per_second), "/s");
  }
  if (const std::optional<Millis> left = state.TimeLeft()) {
    absl::StrAppend(&line, "  ", FormatDuration(std::chrono::ceil<std::chrono::seconds>(*left)),
                    " left");
  }
  if (state.keys > 0) absl::StrAppend(&line, "  ", state.keys, " keys");
  return line;
}

ProgressBar::ProgressBar() : is_terminal_(isatty(STDERR_FILENO) != 0) {
  painter_.emplace("progress", Millis(is_terminal_ ? 200 : 5000), [this] { Draw(); });
}

ProgressBar::~ProgressBar() {
  painter_.reset();
  ClearAndWarn();
}

void ProgressBar::Draw() {
  ClearAndWarn();
  const std::string line = DescribeProgress(progress_.state());
  if (is_terminal_) {
    // A line that wraps could not be drawn over.
    winsize window{};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    absl::FPrintF(stderr, "%s", window.ws_col > 0 ? line.substr(0, window.ws_col - 1) : line);
  } else if (!line.empty()) {
    absl::FPrintF(stderr, "%s\n", line);
  }
}

void ProgressBar::ClearAndWarn() {
  if (is_terminal_) absl::FPrintF(stderr, "\r\x1b[K");
  const std::vector<std::string> warnings = progress_.warnings();
  for (; warnings_shown_ < warnings.size(); ++warnings_shown_) {
    absl::FPrintF(stderr, "warning: %s\n", warnings[warnings_shown_]);
  }
}

}  // namespace ebbkv::cli
