#pragma once

#include <map>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace ebbkv::admin {

struct HttpRequest {
  std::string method;
  std::string path;
  std::map<std::string, std::string> query;
  std::string body;

  // Headers. Each is empty if it is not there.
  std::string authorization;
  std::string host;
  std::string origin;
  std::string fetch_site;  // Sec-Fetch-Site.
  std::string fetch_mode;  // Sec-Fetch-Mode.
  std::string fetch_dest;  // Sec-Fetch-Dest.
  std::string user_agent;
  std::string accept_language;
};

struct HttpResponse {
  static HttpResponse Line(int status, std::string_view line) {
    return {.status = status, .body = absl::StrCat(line, "\n")};
  }

  int status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body;
};

}  // namespace ebbkv::admin
