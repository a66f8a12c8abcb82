#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <random>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/scratch.h"
#include "cli/stop_signals.h"
#include "ebbkv/db.h"
#include "storage/audit.h"

namespace ebbkv::cli {
namespace {

using std::chrono::seconds;

constexpr size_t kValueBytes = 512;
constexpr int kBatchKeys = 2000;
constexpr Millis kFrame{500};
constexpr ReclaimOptions kReclaim{.after = seconds(2), .slack = 0.1};

struct Group {
  std::string_view name;
  int tenths;           // Of all keys.
  int lifetime_thirds;  // Of the longest TTL; 0 for none.
};
constexpr auto kGroups = std::to_array<Group>(
    {{"rate limits", 4, 1}, {"cache entries", 3, 2}, {"logins", 2, 3}, {"accounts", 1, 0}});

Ttl TtlOf(const Group& group, const DemoFlags& flags) {
  return group.lifetime_thirds == 0
             ? kForever
             : Ttl(Millis(seconds(flags.seconds)) * group.lifetime_thirds / 3);
}

// The groups are interleaved, so that no file dies whole.
const Group& GroupOf(int key) {
  int tenth = key % 10;
  return *std::ranges::find_if(kGroups,
                               [&](const Group& group) { return (tenth -= group.tenths) < 0; });
}

std::string RandomValue(std::mt19937_64& random) {
  std::array<uint64_t, kValueBytes / sizeof(uint64_t)> words{};
  std::ranges::generate(words, std::ref(random));
  return {reinterpret_cast<const char*>(words.data()), kValueBytes};
}

// Draws the directory's size as a bar for each frame.
class Chart {
 public:
  Chart(Db& db, int keys)
      : db_(db), full_scale_(static_cast<double>(keys) * kValueBytes * 1.25 + 4 * kMiB) {}

  Millis elapsed() const {
    return std::chrono::floor<Millis>(std::chrono::steady_clock::now() - start_);
  }
  Millis until_frame() const { return std::max(Millis(0), next_frame_ - elapsed()); }
  int64_t peak_bytes() const { return peak_bytes_; }

  void DrawIfDue(std::string_view note) {
    if (until_frame() > Millis(0)) return;
    next_frame_ = elapsed() / kFrame * kFrame + kFrame;
    const Usage usage = db_.GetStats().usage;
    peak_bytes_ = std::max(peak_bytes_, usage.disk_bytes);
    std::string bar;
    for (int cell = 0; cell < kWidth; ++cell) {
      const auto bytes = static_cast<int64_t>((cell + 0.5) / kWidth * full_scale_);
      const std::string_view filled = bytes > usage.live_bytes ? "░" : "█";
      bar += bytes > usage.disk_bytes ? " " : filled;
    }
    absl::PrintF("%5.1fs %s %10s  %s\n", std::chrono::duration<double>(elapsed()).count(), bar,
                 FormatBytes(usage.disk_bytes), note);
  }

 private:
  static constexpr int kWidth = 36;

  Db& db_;
  const double full_scale_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Millis next_frame_{0};
  int64_t peak_bytes_ = 0;
};

absl::Status Interrupted() {
  return absl::CancelledError("interrupted; the scratch store has been removed");
}

absl::Status Load(Db& db, const DemoFlags& flags, const StopSignals& stop, Chart& chart) {
  std::mt19937_64 random(std::random_device{}());
  for (int first = 0; first < flags.keys; first += kBatchKeys) {
    if (stop.WaitFor(Millis(0))) return Interrupted();
    chart.DrawIfDue("loading");
    WriteBatch batch;
    for (int key = first; key < std::min(flags.keys, first + kBatchKeys); ++key) {
      batch.Put(absl::StrFormat("key:%010d", key), RandomValue(random), TtlOf(GroupOf(key), flags));
    }
    ABSL_RETURN_IF_ERROR(db.Write(std::move(batch)));
  }
  return absl::OkStatus();
}

absl::Status Watch(const DemoFlags& flags, const StopSignals& stop, Chart& chart) {
  const Millis loaded = chart.elapsed();
  const auto* next_to_go = kGroups.begin();
  while (chart.elapsed() < loaded + seconds(flags.seconds) + kReclaim.after + kFrame) {
    if (stop.WaitFor(chart.until_frame() + Millis(1))) return Interrupted();
    const Ttl ttl = TtlOf(*next_to_go, flags);
    const bool gone = ttl && chart.elapsed() >= loaded + *ttl;
    chart.DrawIfDue(gone ? absl::StrCat((next_to_go++)->name, " expired") : "");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RunDemo(const DemoFlags& flags) {
  const StopSignals stop;
  std::error_code error;
  ABSL_ASSIGN_OR_RETURN(const std::string path, MakeScratchDirectory("demo"));
  const absl::Cleanup remove_scratch = [&] { std::filesystem::remove_all(path, error); };
  ABSL_ASSIGN_OR_RETURN(const auto db,
                        Db::Open(path, {.sync = SyncMode::kEverySecond, .reclaim = kReclaim}));

  absl::PrintF("Loading %d keys of %d random bytes into %s, interleaved:\n", flags.keys,
               kValueBytes, path);
  for (const Group& group : kGroups) {
    const Ttl ttl = TtlOf(group, flags);
    absl::PrintF("  %d0%% %-14s %s\n", group.tenths, group.name,
                 ttl ? "TTL " + FormatDuration(*ttl) : "no TTL");
  }
  absl::PrintF(
      "Nothing reads or deletes them. Reclaim is set to %s.\nEach bar is the directory's measured "
      "size: █ live, ░ the rest.\n\n",
      FormatDuration(kReclaim.after));

  Chart chart(*db, flags.keys);
  ABSL_RETURN_IF_ERROR(Load(*db, flags, stop, chart));
  ABSL_RETURN_IF_ERROR(Watch(flags, stop, chart));
  ABSL_ASSIGN_OR_RETURN(const storage::AuditReport audit, storage::Audit(path, db->GetStats().now));
  absl::PrintF(
      "\nThe directory fell from %s to %s.\nAn audit of its files finds %d live keys (%s) and %s "
      "of dead data.\n",
      FormatBytes(chart.peak_bytes()), FormatBytes(audit.usage.disk_bytes), audit.live_keys,
      FormatBytes(audit.usage.live_bytes), FormatBytes(audit.usage.dead_bytes));
  return absl::OkStatus();
}

}  // namespace ebbkv::cli
