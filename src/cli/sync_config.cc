#include "cli/sync_config.h"

#include <toml++/toml.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <set>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "admin/sync_status.h"
#include "cli/input_files.h"
#include "rows/civil_time.h"
#include "storage/digest.h"

namespace ebbkv::cli {
namespace {

constexpr size_t kMaxSources = 256;

// Fills in what `own` leaves open. Its own rules come first, and so win.
void Inherit(const SourceSettings& common, SourceSettings& own) {
  if (own.password_file.empty() && own.password_env.empty()) {
    own.password_file = common.password_file;
    own.password_env = common.password_env;
  }
  if (own.dump.empty()) own.dump = common.dump;
  if (!own.follow_by) own.follow_by = common.follow_by;
  for (const rows::Rule& rule : common.rules.all()) own.rules.Add(rule);
}

class SyncFile {
 public:
  explicit SyncFile(std::string path) : path_(std::move(path)) {}

  absl::Status Read() {
    ABSL_ASSIGN_OR_RETURN(const std::string text, ReadText(path_, kMiB));
    try {
      return ReadTable(toml::parse(text), top.source, /*is_top=*/true);
    } catch (const toml::parse_error& error) {
      return Fault(
          error.source(),
          absl::StrCat(error.description(), R"(; write TOML, like from = "mysql://user@host")"));
    }
  }

  SyncFlags top;
  std::vector<SourceSettings> sources;

 private:
  absl::Status Fault(const toml::source_region& where, std::string_view message) const {
    return absl::InvalidArgumentError(
        absl::StrCat(path_, " line ", where.begin.line, ": ", message));
  }

  absl::Status ReadTable(const toml::table& table, SourceSettings& source, bool is_top) {
    std::set<std::string> seen;
    for (const auto& [key, node] : table) {
      std::string name = absl::AsciiStrToLower(key.str());
      std::ranges::replace(name, '_', '-');
      if (!seen.insert(name).second) {
        return Fault(key.source(), absl::StrCat("'", name, "' is set twice; remove one"));
      }
      const bool takes_list =
          name.starts_with("source") ||
          std::ranges::contains(rows::kRuleSyntax, name, &rows::Rule::Syntax::name);
      if (!node.is_array() || !takes_list) {
        ABSL_RETURN_IF_ERROR(ReadItem(name, node, source, is_top));
        continue;
      }
      for (const toml::node& item : *node.as_array()) {
        ABSL_RETURN_IF_ERROR(ReadItem(name, item, source, is_top));
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadItem(const std::string& name, const toml::node& item, SourceSettings& source,
                        bool is_top) {
    if (is_top && (name == "source" || name == "sources") && item.is_table()) {
      ABSL_RETURN_IF_ERROR(ReadTable(*item.as_table(), sources.emplace_back(), /*is_top=*/false));
      if (!sources.back().from.empty()) return absl::OkStatus();
      return Fault(item.source(),
                   R"(this source has no address; add a line like from = "mysql://user@host")");
    }
    if (!item.is_string()) {
      return Fault(item.source(), absl::StrCat("'", name,
                                               "' takes text in quotes; only a rule takes a list, "
                                               "and only [[source]] begins a table"));
    }
    const std::string& text = item.as_string()->get();
    const auto* rule = std::ranges::find(rows::kRuleSyntax, name, &rows::Rule::Syntax::name);
    const absl::Status status = rule != rows::kRuleSyntax.end() ? source.rules.Add(rule->sort, text)
                                                                : Set(name, text, source, is_top);
    return status.ok() ? absl::OkStatus() : Fault(item.source(), status.message());
  }

  absl::Status Set(const std::string& name, const std::string& text, SourceSettings& source,
                   bool is_top) {
    const std::string beside = std::filesystem::path(path_).parent_path() / text;
    if (name == "from") {
      source.from = text;
    } else if (name == "password-file") {
      source.password_file = beside;
    } else if (name == "password-env") {
      source.password_env = text;
    } else if (name == "from-dump") {
      source.dump = beside;
    } else if (name == "follow-by") {
      ABSL_ASSIGN_OR_RETURN(source.follow_by, ParseFollowBy(text));
    } else if (name == (is_top ? "source-name" : "name")) {
      ABSL_RETURN_IF_ERROR(admin::CheckSyncName(text));
      source.rules.NameSource(text);
    } else if (is_top && name == "name") {
      top.name = text;
    } else if (is_top && name == "keyspace") {
      top.keyspace = text;
    } else if (is_top && name == "time-zone") {
      ABSL_ASSIGN_OR_RETURN(top.time_zone, rows::ParseTimeZone(text));
    } else {
      return absl::InvalidArgumentError(
          absl::StrCat("there is no setting '", name,
                       "' here; the file takes name, keyspace and time-zone before its first "
                       "[[source]], and anywhere from, password-file, password-env, follow-by, "
                       "from-dump and the rules"));
    }
    return absl::OkStatus();
  }

  const std::string path_;
};

absl::StatusOr<std::string> PasswordOf(const SourceSettings& source, const Url& url) {
  if (!source.password_file.empty()) return ReadPasswordFile(source.password_file);
  const bool is_named = !source.password_env.empty();
  if (!is_named && !url.password.empty()) return url.password;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets a variable.
  const char* value = std::getenv(is_named ? source.password_env.c_str() : "MYSQL_PWD");
  if (value != nullptr || !is_named) return value != nullptr ? value : "";
  return absl::InvalidArgumentError(
      "the variable that password-env names is not set; export it, and give its name, not the "
      "password");
}

absl::StatusOr<sync::SourceOptions> ResolveSource(const SourceSettings& source) {
  absl::StatusOr<Url> url = Url::Parse(source.from);
  if (url.ok() && ((url->scheme != "mysql" && url->scheme != "mariadb") || url->user.empty())) {
    url = absl::InvalidArgumentError("it names no user of MySQL");
  }
  if (!url.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat("--from: ", url.status().message(), "; write it like mysql://user@host:3306"));
  }
  ABSL_ASSIGN_OR_RETURN(url->password, PasswordOf(source, *url));
  sync::SourceOptions options{*url, source.rules, source.follow_by.value_or(sync::FollowBy::kAny),
                              source.dump};
  if (url->path.size() <= 1) return options;
  if (std::ranges::contains(source.rules.all(), rows::Rule::Sort::kInclude, &rows::Rule::sort)) {
    return absl::InvalidArgumentError(
        "the URL names a database, and so does --include; leave one out");
  }
  ABSL_RETURN_IF_ERROR(options.rules.Add(rows::Rule::Sort::kInclude, url->path.substr(1) + ".*"));
  return options;
}

// So that the same command, or the same file, is the same sync.
std::string DefaultName(const SyncFlags& flags, const sync::SourceOptions& first) {
  constexpr size_t kMaxBytes = 48;
  std::string name =
      flags.config.empty()
          ? absl::StrCat(first.label(), first.url.path.size() > 1 ? first.url.path : "")
          : std::filesystem::path(flags.config).stem().string();
  std::ranges::replace_if(name, std::not_fn(absl::ascii_isalnum), '-');
  if (name.size() <= kMaxBytes) return name;
  const std::string hash = absl::StrCat("-", absl::Hex(storage::Checksum(name), absl::kZeroPad16));
  return name.substr(0, kMaxBytes - hash.size()) + hash;
}

absl::StatusOr<std::vector<SourceSettings>> GatherSources(const SyncFlags& flags, SyncFile& file) {
  SourceSettings common = flags.source;
  Inherit(file.top.source, common);
  if (common.from.empty()) common.from = file.top.source.from;
  if (common.rules.source().empty()) common.rules.NameSource(file.top.source.rules.source());
  if (file.sources.empty() == common.from.empty()) {
    return absl::InvalidArgumentError(
        common.from.empty()
            ? "a sync needs a source; give --from mysql://user@host:3306, or --config with a "
              "[[source]]"
            : "the file has its own [[source]]; leave out --from, and a from before it");
  }
  if (file.sources.empty()) return std::vector{common};
  if (file.sources.size() > kMaxSources) {
    return absl::InvalidArgumentError(
        absl::StrCat("a sync can have ", kMaxSources, " sources; divide the file"));
  }
  std::set<std::string> names;
  for (SourceSettings& source : file.sources) {
    Inherit(common, source);
    const std::string& name = source.rules.source();
    if (!names.insert(name).second || (name.empty() && file.sources.size() > 1)) {
      return absl::InvalidArgumentError(absl::StrCat(
          flags.config,
          R"(: the sources cannot be told apart; give each [[source]] a name of its own, like name = "eu")"));
    }
  }
  return file.sources;
}

}  // namespace

absl::StatusOr<sync::FollowBy> ParseFollowBy(std::string_view text) {
  if (absl::EqualsIgnoreCase(text, "gtid")) return sync::FollowBy::kGtid;
  if (absl::EqualsIgnoreCase(text, "file")) return sync::FollowBy::kFile;
  return absl::InvalidArgumentError(absl::StrCat("'", text, "' is neither gtid nor file"));
}

absl::StatusOr<sync::Options> SyncOptionsOf(const SyncFlags& flags) {
  SyncFile file(flags.config);
  if (!flags.config.empty()) ABSL_RETURN_IF_ERROR(file.Read());
  ABSL_ASSIGN_OR_RETURN(const std::vector<SourceSettings> sources, GatherSources(flags, file));
  sync::Options options = flags.rest;
  for (const SourceSettings& source : sources) {
    ABSL_ASSIGN_OR_RETURN(options.sources.emplace_back(), ResolveSource(source));
  }
  options.name = DefaultName(flags, options.sources.front());
  for (const SyncFlags* layer : {&std::as_const(file.top), &flags}) {
    if (!layer->name.empty()) options.name = layer->name;
    if (!layer->keyspace.empty()) options.keyspace = layer->keyspace;
    if (layer->time_zone) options.time_zone = *layer->time_zone;
  }
  ABSL_RETURN_IF_ERROR(admin::CheckSyncName(options.name));
  return options;
}

}  // namespace ebbkv::cli
