#include "cli/installation.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "backup/manifest.h"
#include "base/version.h"
#include "index/catalog.h"
#include "storage/data_dir.h"

namespace ebbkv::cli {

// In a source that the build writes.
extern const char* const kCommit;

std::string DescribeBuild() {
  return absl::StrCat("ebbkv ", kVersion, "\ncommit ", kCommit, "\nformats: data ",
                      storage::DataDir::kFormatVersion, " to ",
                      storage::DataDir::kOfStore.newest_format, ", backup ",
                      backup::Manifest::kVersion, ", index ",
                      index::Catalog::kDirectory.newest_format);
}

// NOLINTBEGIN(concurrency-mt-unsafe): the environment changes only before there are threads.
void SettleBundledLibraries() {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path program = fs::read_symlink("/proc/self/exe", error);
  const fs::path plugins = program.parent_path().parent_path() / "lib/ebbkv/plugins";
  if (!fs::exists(plugins, error)) return;
  for (const char* name : {"MARIADB_PLUGIN_DIR", "SASL_PATH", "OPENSSL_MODULES"}) {
    setenv(name, plugins.c_str(), /*replace=*/0);
  }
  setenv("OPENSSL_CONF", "/dev/null", 0);
  setenv("SSL_CERT_DIR", "/etc/ssl/certs", 0);
  setenv("SSL_CERT_FILE", "/etc/ssl/certs/ca-certificates.crt", 0);
}

void NotifyServiceManager(std::string_view state) {
  const std::string_view path = absl::NullSafeStringView(std::getenv("NOTIFY_SOCKET"));
  if (path.empty()) return;
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t size = path.copy(address.sun_path, sizeof address.sun_path);
  if (path.starts_with('@')) address.sun_path[0] = '\0';
  const int channel = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  sendto(channel, state.data(), state.size(), 0, reinterpret_cast<const sockaddr*>(&address),
         offsetof(sockaddr_un, sun_path) + size);
  close(channel);
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace ebbkv::cli
