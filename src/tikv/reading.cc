#include "tikv/reading.h"

#include "absl/strings/str_cat.h"
#include "base/units.h"
#include "ebbkv/options.h"
#include "tikv/errors.h"

namespace ebbkv::tikv {

void Reading::Attach(const rpc::Stream& stream, Budget::Lease& lease) {
  stream_ = &stream;
  lease_ = &lease;
}

KeyRange* Reading::NextRange() {
  if (stream_->canceled()) failure_.Update(absl::CancelledError("the client has gone"));
  if (!failure_.ok()) return nullptr;
  while (current_ < ranges_.size() && (ranges_[current_].empty() || !WantsMoreOfRange())) {
    ++current_;
  }
  return current_ < ranges_.size() && WantsAnotherStep() ? &ranges_[current_] : nullptr;
}

bool Reading::Reserve(int64_t bytes) {
  reserved_ += bytes;
  if (reserved_ > kMaxTransferBytes) {
    failure_ = absl::ResourceExhaustedError(absl::StrCat("the reply would be over the limit of ",
                                                         FormatBytes(kMaxTransferBytes),
                                                         "; ask for fewer rows at a time"));
  } else if (!lease_->Grow(bytes)) {
    failure_ = ServerIsBusy();
  }
  return failure_.ok();
}

absl::Status Reading::Finish() {
  if (failure_.ok()) Complete();
  return failure_;
}

}  // namespace ebbkv::tikv
