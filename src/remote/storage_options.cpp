#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "base/setters.hpp"
#include "base/text.hpp"
#include "marquet/option_values.hpp"
#include "remote/http/http.hpp"
#include "remote/objects/upload.hpp"

namespace marquet {
namespace {

using Text = std::string_view;
using Setter = OptionSetter<StorageOptions>;

template <auto Member>
void set_text(StorageOptions& options, Text text) {
  options.*Member = text;
}

template <auto Group, auto Member>
void set_in(StorageOptions& options, Text text) {
  options.*Group.*Member = text;
}

template <auto Member, auto Parse>
void set_parsed(StorageOptions& options, Text text) {
  options.*Member = Parse(text);
}

template <auto Member, auto Parse, std::uint64_t Least, std::uint64_t Most>
void set_within(StorageOptions& options, Text text) {
  const auto number = static_cast<std::uint64_t>(Parse(text));
  if (number < Least || number > Most) {
    fail(ErrorKind::invalid_argument, "{} is not from {} to {}", quote(text), Least, Most);
  }
  options.*Member = static_cast<std::remove_reference_t<decltype(options.*Member)>>(number);
}

void set_header(StorageOptions& options, const std::string& name, Text value) {
  check_header(name, value);
  std::erase_if(options.headers,
                [&](const auto& earlier) { return equal_ignoring_case(earlier.first, name); });
  options.headers.emplace_back(name, value);
}

using Azure = StorageOptions::Azure;
using Gcs = StorageOptions::Gcs;
using Hf = StorageOptions::Hf;

void set_sas_token(StorageOptions& options, Text text) { options.azure.sas_tokens[""] = text; }

constexpr Setter secret_option(Text name, void (*set)(StorageOptions&, Text)) {
  return {.name = name, .set = set, .is_secret = true};
}

constexpr auto setters = std::to_array<Setter>({
    {"endpoint", set_text<&StorageOptions::endpoint>},
    {"region", set_text<&StorageOptions::region>},
    {"profile", set_text<&StorageOptions::profile>},
    secret_option("access_key_id", set_text<&StorageOptions::access_key_id>),
    secret_option("secret_access_key", set_text<&StorageOptions::secret_access_key>),
    secret_option("session_token", set_text<&StorageOptions::session_token>),
    {"ca_bundle", set_text<&StorageOptions::ca_bundle>},
    {"anonymous", set_parsed<&StorageOptions::anonymous, parse_switch>},
    {"path_style", set_parsed<&StorageOptions::path_style, parse_switch>},
    {"hedge", set_parsed<&StorageOptions::hedge, parse_switch>},
    {"connect_timeout", set_parsed<&StorageOptions::connect_timeout, parse_seconds>},
    {"stall_timeout", set_parsed<&StorageOptions::stall_timeout, parse_seconds>},
    {"max_tries", set_within<&StorageOptions::max_tries, parse_count, 1, 1000>},
    {"connections", set_within<&StorageOptions::connections, parse_count, 1, 4096>},
    {"part_bytes",
     set_within<&StorageOptions::part_bytes, parse_size, smallest_part, largest_part>},
    {.name = "header.NAME", .set_item = set_header, .is_secret = true},
    {"azure_account", set_in<&StorageOptions::azure, &Azure::account>},
    {"azure_endpoint", set_in<&StorageOptions::azure, &Azure::endpoint>},
    secret_option("azure_account_key", set_in<&StorageOptions::azure, &Azure::account_key>),
    secret_option("azure_sas_token", set_sas_token),
    secret_option("azure_token", set_in<&StorageOptions::azure, &Azure::token>),
    {"azure_tenant_id", set_in<&StorageOptions::azure, &Azure::tenant_id>},
    {"azure_client_id", set_in<&StorageOptions::azure, &Azure::client_id>},
    secret_option("azure_client_secret", set_in<&StorageOptions::azure, &Azure::client_secret>),
    {"gcs_endpoint", set_in<&StorageOptions::gcs, &Gcs::endpoint>},
    {"gcs_credentials_file", set_in<&StorageOptions::gcs, &Gcs::credentials_file>},
    secret_option("gcs_token", set_in<&StorageOptions::gcs, &Gcs::token>),
    {"hf_endpoint", set_in<&StorageOptions::hf, &Hf::endpoint>},
    secret_option("hf_token", set_in<&StorageOptions::hf, &Hf::token>),
});
constexpr OptionTable<StorageOptions> storage_table{setters, "storage option"};

}  // namespace

void StorageOptions::set(std::string_view name, std::string_view value) {
  storage_table.set(*this, name, value);
}

bool StorageOptions::is_secret(std::string_view name) {
  const Setter* setter = storage_table.find(name);
  return setter == nullptr || setter->is_secret;
}

}  // namespace marquet
