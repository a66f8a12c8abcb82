#pragma once

#include <string>
#include <string_view>

// The program as it is installed.
namespace ebbkv::cli {

// For --version: the release, the commit, and the stored formats that it reads.
std::string DescribeBuild();

// A package brings its own libraries, which would look for their plugins and settings where they
// were built. This points them at the package and the host. Call it before any thread starts.
void SettleBundledLibraries();

// Tells systemd, if that has started the process, of a state such as "READY=1".
void NotifyServiceManager(std::string_view state);

}  // namespace ebbkv::cli
