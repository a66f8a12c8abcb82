#include "hudi/extent.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"

namespace ebbkv::hudi {

absl::StatusOr<std::string> Extent::Read(int64_t at, int64_t count) const {
  if (at < 0 || count < 0 || count > bytes - at) return Damaged("a part of it lies past its end");
  ABSL_ASSIGN_OR_RETURN(std::string part, files->Read(path, offset + at, count));
  if (std::ssize(part) < count) return Damaged("it has become shorter");
  return part;
}

absl::Status Extent::Damaged(std::string_view how) const {
  return absl::DataLossError(absl::StrCat(
      path, " is damaged: ", how, "; restore it, or have Hudi build its record index again"));
}

absl::Status Extent::Unknown(std::string_view what) const {
  return absl::UnimplementedError(absl::StrCat(
      path, " has ", what, ", which this version cannot read; see docs/hudi.md for what it can"));
}

}  // namespace ebbkv::hudi
