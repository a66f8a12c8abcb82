#include "admin/pages.h"

#include <algorithm>
#include <array>
#include <string>

// Defines `name` as the text of a file, which the assembler finds on its include path.
#define EBBKV_EMBED(name, file)                                                        \
  asm(".pushsection .rodata\n" #name ":\n.incbin \"" file "\"\n.byte 0\n.popsection"); \
  extern "C" const char(name)[]

// NOLINTBEGIN(readability-identifier-naming, modernize-avoid-c-arrays): the assembler's symbols.
EBBKV_EMBED(ebbkv_index_html, "index.html");
EBBKV_EMBED(ebbkv_app_js, "app.js");
EBBKV_EMBED(ebbkv_app_css, "app.css");
EBBKV_EMBED(ebbkv_icon_svg, "icon.svg");
EBBKV_EMBED(ebbkv_licenses_txt, "licenses.txt");
EBBKV_EMBED(ebbkv_openapi_yaml, "openapi.yaml");
// NOLINTEND(readability-identifier-naming, modernize-avoid-c-arrays)

namespace ebbkv::admin {

std::optional<HttpResponse> FindPage(std::string_view path) {
  struct Page {
    std::string_view path;
    std::string_view type;
    const char* text;
  };
  static constexpr auto kPages = std::to_array<Page>({
      {"/", "text/html", ebbkv_index_html},
      {"/app.js", "text/javascript", ebbkv_app_js},
      {"/app.css", "text/css", ebbkv_app_css},
      {"/icon.svg", "image/svg+xml", ebbkv_icon_svg},
      {"/licenses.txt", "text/plain", ebbkv_licenses_txt},
      {"/api/v1/openapi.yaml", "text/plain", ebbkv_openapi_yaml},
  });
  const auto* page = std::ranges::find(kPages, path, &Page::path);
  if (page == kPages.end()) return std::nullopt;
  return HttpResponse{200, absl::StrCat(page->type, "; charset=utf-8"), page->text};
}

}  // namespace ebbkv::admin
