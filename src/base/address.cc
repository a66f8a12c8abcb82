#include "base/address.h"

#include <netdb.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace ebbkv {

namespace {

// The `ip` of the result may still be a name.
absl::StatusOr<Address> Split(std::string_view text) {
  for (const std::string_view scheme : {"http://", "https://", "redis://"}) {
    absl::ConsumePrefix(&text, scheme);
  }
  absl::ConsumeSuffix(&text, "/");
  const size_t colon = text.rfind(':');
  const bool has_host = colon != std::string_view::npos && colon > 0;
  const std::string host(has_host
                             ? absl::StripSuffix(absl::StripPrefix(text.substr(0, colon), "["), "]")
                             : "127.0.0.1");
  uint32_t port = 0;
  if (!absl::SimpleAtoi(text.substr(colon + 1), &port) || port > UINT16_MAX) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", text, "' is not an address; write it as HOST:PORT"));
  }
  return Address{host, static_cast<uint16_t>(port)};
}

}  // namespace

absl::StatusOr<std::string> ParseHostPort(std::string_view text) {
  ABSL_ASSIGN_OR_RETURN(const Address address, Split(text));
  return address.ToString();
}

absl::StatusOr<Address> Address::Resolve(std::string_view text) {
  ABSL_ASSIGN_OR_RETURN((const auto [host, port]), Split(text));
  addrinfo* found = nullptr;
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  std::array<char, NI_MAXHOST> ip{};
  int error = getaddrinfo(host.c_str(), nullptr, &hints, &found);
  if (error == 0) {
    error = getnameinfo(found->ai_addr, found->ai_addrlen, ip.data(), ip.size(), nullptr, 0,
                        NI_NUMERICHOST);
    freeaddrinfo(found);
  }
  if (error != 0) {
    return absl::InvalidArgumentError(absl::StrCat("cannot resolve '", host,
                                                   "': ", gai_strerror(error),
                                                   "; check the name, or give an IP address"));
  }
  return Address{ip.data(), port};
}

std::string Address::ToString() const {
  return ip.contains(':') ? absl::StrCat("[", ip, "]:", port) : absl::StrCat(ip, ":", port);
}

absl::Status ListenError(const Address& address, int error_number) {
  const std::string cause = absl::StrCat("cannot listen on ", address.ToString(), ": ",
                                         std::generic_category().message(error_number));
  if (error_number == EADDRINUSE) {
    return absl::AlreadyExistsError(
        absl::StrCat(cause, "; stop what uses it, choose another address, or add --any-port"));
  }
  return absl::FailedPreconditionError(absl::StrCat(cause, "; choose another address"));
}

absl::Status CheckListenable(const Address& address) {
  addrinfo* found = nullptr;
  const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
  if (getaddrinfo(address.ip.c_str(), std::to_string(address.port).c_str(), &hints, &found) != 0) {
    return ListenError(address, EADDRNOTAVAIL);
  }
  const int probe = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int on = 1;
  const bool bound = probe >= 0 &&
                     setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                     bind(probe, found->ai_addr, found->ai_addrlen) == 0;
  const int error = errno;
  close(probe);
  freeaddrinfo(found);
  return bound ? absl::OkStatus() : ListenError(address, error);
}

}  // namespace ebbkv
