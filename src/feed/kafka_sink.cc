// Sends each event as a message, to the partition of its key. One that has no key goes to all.

#include <librdkafka/rdkafka.h>

#include <array>
#include <map>
#include <memory>
#include <tuple>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/time.h"
#include "client/patience.h"
#include "feed/sink.h"

namespace ebbkv::feed {
namespace {

// Each is a message for every partition.
constexpr Millis kWatermarkPeriod{500};
constexpr int kPollMillis = 100;

template <typename Handle, auto kDestroy>
using Owned = std::unique_ptr<Handle, decltype([](Handle* handle) { kDestroy(handle); })>;

// These keep each key in order, and cannot be set.
std::map<std::string, std::string> FixedSettings() {
  // A message that timed out would leave a gap before later ones. So the whole producer is given
  // up instead.
  return {{"enable.idempotence", "true"},
          {"enable.gapless.guarantee", "true"},
          {"message.timeout.ms", "0"}};
}

std::map<std::string, std::string> DefaultSettings(const Url& url, const SinkContext& context) {
  std::map<std::string, std::string> settings = {
      {"bootstrap.servers", url.hosts},
      {"client.id", "ebbkv-" + context.feed},
      {"compression.type", "lz4"},
      {"message.max.bytes", absl::StrCat(64 * kMiB)},  // The broker has the say.
      {"queue.buffering.max.kbytes", absl::StrCat(64 * kKiB)}};
  if (!url.user.empty()) {
    settings.insert({{"security.protocol", "sasl_ssl"},
                     {"sasl.mechanisms", "PLAIN"},
                     {"sasl.username", url.user},
                     {"sasl.password", url.password}});
  }
  return settings;
}

class KafkaSink final : public Sink {
 public:
  KafkaSink(const Url& url, const SinkContext& context)
      : brokers_(url.hosts),
        name_(absl::StripPrefix(url.path, "/")),
        format_(context.format.value_or(Format::kJson)),
        timeout_(context.node.timeout) {}

  ~KafkaSink() override {
    if (producer_ == nullptr) return;
    rd_kafka_purge(producer_.get(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    rd_kafka_poll(producer_.get(), 0);
  }

  absl::Status Connect(const std::map<std::string, std::string>& settings) {
    std::array<char, 512> error{};
    const auto refusal = [&] {
      return absl::InvalidArgumentError(
          absl::StrCat("Kafka's client refuses the settings: ", error.data(), "; mend the URL"));
    };
    Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> conf(rd_kafka_conf_new());
    for (const auto& [name, value] : settings) {
      if (rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), error.data(), error.size()) !=
          RD_KAFKA_CONF_OK) {
        return refusal();
      }
    }
    rd_kafka_conf_set_opaque(conf.get(), this);
    rd_kafka_conf_set_log_cb(conf.get(), nullptr);
    rd_kafka_conf_set_error_cb(conf.get(), OnError);
    rd_kafka_conf_set_dr_msg_cb(conf.get(), OnDelivery);
    producer_.reset(rd_kafka_new(RD_KAFKA_PRODUCER, conf.get(), error.data(), error.size()));
    if (producer_ == nullptr) return refusal();
    std::ignore = conf.release();  // The producer has it.
    topic_.reset(rd_kafka_topic_new(producer_.get(), name_.c_str(), nullptr));
    return topic_ != nullptr ? CountPartitions() : Failure(rd_kafka_last_error());
  }

  absl::Status Write(const Event& event) override {
    if (const Time time = Stamp(event.stamp()).time(); event.type() == Event::WATERMARK) {
      if (time - last_watermark_ < kWatermarkPeriod) return absl::OkStatus();
      last_watermark_ = time;
    }
    message_.clear();
    AppendEvent(message_, event, format_);
    if (HasKey(event)) {
      const std::string& key = event.key();
      return Send(rd_kafka_msg_partitioner_murmur2(topic_.get(), key.data(), key.size(),
                                                   partitions_, nullptr, nullptr),
                  key);
    }
    // A compacted topic takes no message without a key, and keeps the last of each.
    const std::string key = absl::StrCat("ebbkv:", event.id().empty() ? "watermark" : event.id());
    for (int partition = 0; partition < partitions_; ++partition) {
      ABSL_RETURN_IF_ERROR(Send(partition, key));
    }
    return absl::OkStatus();
  }

  absl::Status Flush() override {
    return Await([&] { return rd_kafka_flush(producer_.get(), kPollMillis); });
  }

 private:
  // These two are called while we poll.
  static void OnError(rd_kafka_t* /*producer*/, int code, const char* reason, void* sink) {
    if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
      static_cast<KafkaSink*>(sink)->reason_ = reason;
    }
  }

  static void OnDelivery(rd_kafka_t* /*producer*/, const rd_kafka_message_t* message,
                         void* opaque) {
    auto& sink = *static_cast<KafkaSink*>(opaque);
    ++sink.deliveries_;
    if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
      sink.reason_.clear();
    } else if (sink.refused_ == RD_KAFKA_RESP_ERR_NO_ERROR ||
               message->err == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE) {
      sink.refused_ = message->err;
    }
  }

  absl::Status Failure(rd_kafka_resp_err_t code) const {
    const std::string cause =
        absl::StrCat("Kafka at ", brokers_, ", topic ", name_, ": ", rd_kafka_err2str(code),
                     reason_.empty() ? "" : absl::StrCat(" (", reason_, ")"));
    switch (code) {
      case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
        return absl::InvalidArgumentError(
            cause + "; raise the topic's max.message.bytes, and run this again");
      case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
        return absl::UnavailableError(cause + "; create the topic");
      case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
        return absl::InvalidArgumentError(cause + "; name it with letters, digits, ., - and _");
      default:
        return absl::UnavailableError(cause +
                                      "; check that the brokers run and let this user write");
    }
  }

  absl::Status CountPartitions() {
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    // A topic that the broker creates on being asked takes a moment.
    client::Patience patience(timeout_);
    do {
      const rd_kafka_metadata_t* answer = nullptr;
      code = rd_kafka_metadata(producer_.get(), 0, topic_.get(), &answer,
                               static_cast<int>(std::min(patience.left(), Millis(2000)).count()));
      const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);
      rd_kafka_poll(producer_.get(), 0);
      if (metadata == nullptr || metadata->topic_cnt != 1) continue;
      code = metadata->topics->err;
      partitions_ = metadata->topics->partition_cnt;
    } while (partitions_ == 0 && code != RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION && patience.Pause());
    return partitions_ > 0 ? absl::OkStatus() : Failure(code);
  }

  absl::Status Send(int partition, const std::string& key) {
    return Await([&] {
      if (rd_kafka_produce(topic_.get(), partition, RD_KAFKA_MSG_F_COPY, message_.data(),
                           message_.size(), key.data(), key.size(), nullptr) == 0) {
        return RD_KAFKA_RESP_ERR_NO_ERROR;
      }
      const rd_kafka_resp_err_t code = rd_kafka_last_error();
      rd_kafka_poll(producer_.get(), kPollMillis);
      return code;
    });
  }

  // Repeats `attempt` while it only lacks time or room, and messages keep being delivered.
  absl::Status Await(absl::FunctionRef<rd_kafka_resp_err_t()> attempt) {
    std::optional<client::Patience> patience;
    while (true) {
      const int64_t deliveries = deliveries_;
      const rd_kafka_resp_err_t code = attempt();
      if (refused_ != RD_KAFKA_RESP_ERR_NO_ERROR) return Failure(refused_);
      if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return absl::OkStatus();
      if (!patience || deliveries_ > deliveries) patience.emplace(timeout_);
      const bool waits =
          code == RD_KAFKA_RESP_ERR__TIMED_OUT || code == RD_KAFKA_RESP_ERR__QUEUE_FULL;
      if (!waits || patience->left() <= Millis(0)) return Failure(code);
    }
  }

  const std::string brokers_;
  const std::string name_;
  const Format format_;
  const Millis timeout_;
  std::string reason_;
  rd_kafka_resp_err_t refused_ = RD_KAFKA_RESP_ERR_NO_ERROR;
  int64_t deliveries_ = 0;
  Owned<rd_kafka_t, rd_kafka_destroy> producer_;
  Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic_;
  int partitions_ = 0;
  Time last_watermark_;
  std::string message_;
};

}  // namespace

OpenedSink OpenKafkaSink(Url& url, const SinkContext& context) {
  if (url.hosts.empty() || url.path.size() < 2) {
    return absl::InvalidArgumentError(
        "the URL lacks a broker or a topic; give kafka://HOST:PORT,HOST:PORT/TOPIC");
  }
  std::map<std::string, std::string> settings = FixedSettings();
  settings.merge(url.settings);
  if (!url.settings.empty()) {
    return absl::InvalidArgumentError(absl::StrCat("the order of each key rests on ",
                                                   url.settings.begin()->first, "; leave it out"));
  }
  settings.merge(DefaultSettings(url, context));
  auto sink = std::make_unique<KafkaSink>(url, context);
  ABSL_RETURN_IF_ERROR(sink->Connect(settings));
  return sink;
}

}  // namespace ebbkv::feed
