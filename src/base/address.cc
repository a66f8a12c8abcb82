#include "base/address.h"

#include <netdb.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace ebbkv {

absl::StatusOr<Address> Address::Resolve(std::string_view text) {
  for (const std::string_view scheme : {"http://", "redis://"}) absl::ConsumePrefix(&text, scheme);
  absl::ConsumeSuffix(&text, "/");
  const size_t colon = text.rfind(':');
  const bool has_host = colon != std::string_view::npos && colon > 0;
  const std::string host(has_host
                             ? absl::StripSuffix(absl::StripPrefix(text.substr(0, colon), "["), "]")
                             : "127.0.0.1");
  uint32_t port = 0;
  if (!absl::SimpleAtoi(text.substr(colon + 1), &port) || port > UINT16_MAX) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", text, "' is not an address; write it like 127.0.0.1:6379"));
  }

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
  return Address{ip.data(), static_cast<uint16_t>(port)};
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

}  // namespace ebbkv
