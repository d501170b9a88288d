#include "remote/stores.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/process.hpp"
#include "remote/azure/settings.hpp"
#include "remote/azure/store.hpp"
#include "remote/gcs/store.hpp"
#include "remote/hf/store.hpp"
#include "remote/http/object_source.hpp"
#include "remote/http/url.hpp"
#include "remote/s3/bucket.hpp"

namespace marquet {
namespace {

/// A location in a bucket, as the layers above see it.
struct BucketAndKey {
  std::string bucket;  // Spelled one way, whichever scheme named it.
  std::string key;
};

struct Scheme {
  std::string_view name;
  StoreKind kind;
  std::shared_ptr<Store> (*make)(const StorageOptions&);
  BucketAndKey (*split)(std::string_view location) = nullptr;
};

constexpr auto make_local = [](const StorageOptions&) { return local_store(); };

BucketAndKey split_s3(std::string_view location) {
  const ObjectLocation object = ObjectLocation::parse(location);
  return {"s3://" + object.bucket, object.key};
}

BucketAndKey split_gcs(std::string_view location) {
  const ObjectLocation object = ObjectLocation::parse(location);
  return {"gs://" + object.bucket, object.key};
}

BucketAndKey split_azure(std::string_view location) {
  const auto [object, account, domain] = AzureLocation::parse(location);
  return {"az://" + object.bucket + (account.empty() ? "" : '@' + account), object.key};
}

BucketAndKey split_hf(std::string_view location) {
  const auto [object, revision] = HubLocation::parse(location);
  return {fmt::format("hf://datasets/{}@{}", object.bucket, percent_encode(revision)), object.key};
}

constexpr Scheme schemes[] = {
    {"", StoreKind::local, make_local},
    {"file", StoreKind::local, make_local},
    {"http", StoreKind::web, http_store},
    {"https", StoreKind::web, http_store},
    {"s3", StoreKind::bucket, s3_store, split_s3},
    {"s3a", StoreKind::bucket, s3_store, split_s3},
    {"az", StoreKind::bucket, azure_store, split_azure},
    {"abfs", StoreKind::bucket, azure_store, split_azure},
    {"abfss", StoreKind::bucket, azure_store, split_azure},
    {"wasb", StoreKind::bucket, azure_store, split_azure},
    {"wasbs", StoreKind::bucket, azure_store, split_azure},
    {"gs", StoreKind::bucket, gcs_store, split_gcs},
    {"gcs", StoreKind::bucket, gcs_store, split_gcs},
    {"hf", StoreKind::bucket, hf_store, split_hf},
};

const Scheme* find_scheme(std::string_view location) {
  const Scheme* found = std::ranges::find(schemes, scheme_of(location), &Scheme::name);
  return found == std::end(schemes) ? nullptr : found;
}

/// Nothing unless it is a well-formed location in a bucket.
std::optional<BucketAndKey> split_in_bucket(std::string_view location) {
  const Scheme* known = find_scheme(location);
  if (known == nullptr || known->split == nullptr) return std::nullopt;
  Result<BucketAndKey> parts = attempt([&] { return known->split(location); });
  return parts.ok() ? std::optional(std::move(parts).value()) : std::nullopt;
}

class RoutingStore final : public Store {
 public:
  using Respell = std::string (*)(const std::string&);

  RoutingStore(std::map<std::string, StorageOptions> by_prefix, Respell respell)
      : by_prefix_(std::move(by_prefix)), respell_(respell) {}

  std::shared_ptr<Source> open(const std::string& location,
                               std::optional<std::uint64_t> size) override {
    return route(location)->open(spelled(location), size);
  }

  std::unique_ptr<Sink> create(const std::string& location, CreateOptions options) override {
    return route(location)->create(spelled(location), options);
  }

  std::unique_ptr<Sink> replace(const std::string& location, const std::string& version) override {
    return route(location)->replace(spelled(location), version);
  }

  void list(const std::string& location, ListOptions options, const Call& call,
            Callback<FoundObjects> done) override {
    route(location)->list(spelled(location), std::move(options), call, std::move(done));
  }

  void list_versions(const std::string& location, ListOptions options, const Call& call,
                     Callback<FoundVersions> done) override {
    route(location)->list_versions(spelled(location), std::move(options), call, std::move(done));
  }

  void remove(const std::string& location) override { route(location)->remove(spelled(location)); }

 private:
  std::string spelled(const std::string& location) const {
    return respell_ != nullptr ? respell_(location) : location;
  }

  std::shared_ptr<Store> route(const std::string& location) {
    auto match = by_prefix_.rbegin();
    while (!location.starts_with(match->first)) ++match;
    const std::string plain = spelled(location);
    const std::pair key(match->first, scheme_of(plain));
    if (const auto lock = lock_against_fork(); stores_.contains(key)) return stores_[key];
    const std::shared_ptr<Store> made = store_for(plain, match->second);
    const auto lock = lock_against_fork();
    return stores_.try_emplace(key, made).first->second;
  }

  const std::map<std::string, StorageOptions> by_prefix_;
  const Respell respell_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<Store>> stores_;
};

}  // namespace

std::shared_ptr<Store> store_for(std::string_view location, const StorageOptions& options) {
  if (const Scheme* known = find_scheme(location)) return known->make(options);
  const std::string scheme = scheme_of(location);
  fail(ErrorKind::unsupported, "{} URLs are not supported ({})", quote(scheme + "://"),
       scheme == "r2" ? "use s3:// with that store's endpoint"
                      : "use a path, s3://, az://, gs://, hf:// or https://");
}

std::optional<StoreKind> store_kind(std::string_view location) {
  const Scheme* known = find_scheme(location);
  return known != nullptr ? std::optional(known->kind) : std::nullopt;
}

std::optional<std::string> key_in_bucket(std::string_view location) {
  const std::optional<BucketAndKey> parts = split_in_bucket(location);
  return parts ? std::optional(parts->key) : std::nullopt;
}

std::string usual_spelling(const std::string& location) {
  const std::optional<BucketAndKey> parts = split_in_bucket(location);
  if (!parts) return location;
  return parts->bucket + (parts->key.empty() && !location.ends_with('/') ? "" : "/") + parts->key;
}

std::string without_account(std::string spelled) {
  const std::size_t at = spelled.find('@');
  const std::size_t end = spelled.find('/', std::string_view("az://").size());
  if (spelled.starts_with("az://") && at < end) spelled.erase(at, end - at);
  return spelled;
}

std::string shown_name(const std::string& location) {
  return store_kind(location) == StoreKind::web ? Url::parse(location).name() : printable(location);
}

std::shared_ptr<Store> routing_store(std::map<std::string, StorageOptions> by_prefix,
                                     std::string (*respell)(const std::string&)) {
  return std::make_shared<RoutingStore>(std::move(by_prefix), respell);
}

}  // namespace marquet
