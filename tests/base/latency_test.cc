#include "base/latency.h"

#include "support/basics.h"

namespace ebbkv {
namespace {

TEST(LatencyTest, QuantilesAreOfWhatCameBetweenTwoReadings) {
  LatencyMeter meter;
  EXPECT_EQ(meter.Read().Quantile(0.5), std::nullopt);
  for (int i = 0; i < 1000; ++i) meter.Count(1h);
  const Latencies before = meter.Read();
  EXPECT_EQ(before.Quantile(0.5), Latencies::kBounds.back());

  for (int i = 0; i < 98; ++i) meter.Count(700us);
  for (int i = 0; i < 2; ++i) meter.Count(80ms);
  Latencies since = meter.Read();
  since -= before;
  EXPECT_NEAR(since.Quantile(0.49).value(), 0.00075, 1e-9);
  EXPECT_NEAR(since.Quantile(0.99).value(), 0.075, 1e-9);
  EXPECT_NEAR(since.seconds, 0.2286, 1e-6);
}

}  // namespace
}  // namespace ebbkv
