#include "remote/aws/settings.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"
#include "remote/aws/credential_services.hpp"
#include "remote/aws/profiles.hpp"
#include "remote/aws/sso.hpp"
#include "remote/http/url.hpp"
#include "remote/tokens/services.hpp"

namespace marquet {
namespace {

using Runs = CredentialSource::Runs;
using MaybeSource = std::optional<CredentialSource>;

constexpr int longest_role_chain = 8;

CredentialSource fixed(const Credentials& credentials) {
  return {[credentials] { return credentials; },
          source_key({credentials.access_key_id, credentials.secret_access_key}), Runs::at_once};
}

MaybeSource from_keys(const Credentials& keys, std::string_view place) {
  if (keys.access_key_id.empty() && keys.secret_access_key.empty()) return std::nullopt;
  if (keys.access_key_id.empty() || keys.secret_access_key.empty()) {
    fail(ErrorKind::invalid_argument, "{}: an access key needs both its id and its secret", place);
  }
  return fixed(keys);
}

MaybeSource from_callback(const std::function<Credentials()>& callback) {
  if (!callback) return std::nullopt;
  const auto checked = [callback] {
    Credentials credentials = callback();
    if (credentials.access_key_id.empty() || credentials.secret_access_key.empty()) {
      fail(ErrorKind::invalid_argument, "the credentials callback gave no access key and secret");
    }
    return credentials;
  };
  return CredentialSource{.fetch = checked, .runs = Runs::on_caller};
}

MaybeSource from_environment() {
  return from_keys({environment({"AWS_ACCESS_KEY_ID"}), environment({"AWS_SECRET_ACCESS_KEY"}),
                    environment({"AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"})},
                   "the environment");
}

MaybeSource from_profile_keys(const Profile& profile) {
  return from_keys({profile["aws_access_key_id"], profile["aws_secret_access_key"],
                    first_set({profile["aws_session_token"], profile["aws_security_token"]})},
                   "AWS profile " + quote(profile.name));
}

/// A token in the `config` file belongs to that file's keys, not to these.
MaybeSource from_credentials_file(const Profile& profile) {
  const Profile own{profile.name, profile.from_credentials_file};
  if (own["aws_access_key_id"].empty() || own["aws_secret_access_key"].empty()) return std::nullopt;
  return from_profile_keys(own);
}

[[noreturn]] void fail_login(const Profile& profile) {
  fail(ErrorKind::unsupported,
       "AWS profile {} uses aws login (use a profile with \"credential_process = aws configure "
       "export-credentials --profile NAME\")",
       quote(profile.name));
}

/// Where the environment and the chosen profile put AWS's services.
struct Endpoints {
  const Profiles& profiles;
  const Profile& profile;
  AwsHosts hosts;
  bool ignores_configured = false;

  /// Empty if neither says. `service` is as a `services` section names it.
  std::string configured(const char* variable, const std::string& service) const {
    if (ignores_configured) return {};
    return first_set(
        {environment({variable, "AWS_ENDPOINT_URL"}), profiles.endpoint(profile, service)});
  }
};

/// Picks the source that AWS's own tools would. All settings are read now, on the caller's thread.
class CredentialChain {
 public:
  CredentialChain(const Endpoints& endpoints, TokenService sts)
      : endpoints_(endpoints), profiles_(endpoints.profiles), sts_(std::move(sts)) {}

  CredentialSource choose(const StorageOptions& options, const Profile& profile) const {
    if (options.anonymous) return fixed({});
    const Credentials keys{options.access_key_id, options.secret_access_key, options.session_token};
    MaybeSource source = from_keys(keys, "the storage options");
    if (!source) source = from_callback(options.credentials);
    if (!source && options.profile.empty()) source = from_environment();
    if (!source && options.profile.empty() && profile["role_arn"].empty()) {
      source =
          from_web_identity({environment({"AWS_ROLE_ARN"}), environment({"AWS_ROLE_SESSION_NAME"})},
                            environment({"AWS_WEB_IDENTITY_TOKEN_FILE"}));
    }
    if (!source) source = from_profile(profile, 0);
    if (!source) source = from_container();
    if (!source) source = from_instance(profile);
    return source ? *source : fixed({});
  }

 private:
  MaybeSource from_profile(const Profile& profile, int depth) const {
    // A profile that another names as its source gives its own keys first, even to itself.
    const bool gives_keys = depth > 0 && !profile["aws_access_key_id"].empty();
    if (!profile["role_arn"].empty() && !gives_keys) return from_role(profile, depth);
    if (MaybeSource keys = from_credentials_file(profile)) return keys;
    if (const std::string command = profile["credential_process"]; !command.empty()) {
      return CredentialSource{[command] { return run_credential_process(command); },
                              source_key({"process", profile.name, command})};
    }
    if (!profile["login_session"].empty()) fail_login(profile);
    if (MaybeSource keys = from_profile_keys(profile)) return keys;
    if (!profile["sso_session"].empty() || !profile["sso_start_url"].empty())
      return from_sso(profile);
    return std::nullopt;
  }

  CredentialSource from_sso(const Profile& profile) const {
    SsoRole role = SsoRole::of(profile, profiles_);
    role.portal = first_set({endpoints_.configured("AWS_ENDPOINT_URL_SSO", "sso"),
                             endpoints_.hosts.url_of("portal.sso", role.region)});
    role.token_service = first_set({endpoints_.configured("AWS_ENDPOINT_URL_SSO_OIDC", "sso_oidc"),
                                    endpoints_.hosts.url_of("oidc", role.region)});
    return {[role, http = sts_.http] { return ask_sso_portal(role, http); },
            source_key({"sso", role.portal, role.token_file, role.account, role.name})};
  }

  MaybeSource from_role(const Profile& profile, int depth) const {
    const Role role{profile["role_arn"], profile["role_session_name"], profile["external_id"],
                    profile["duration_seconds"]};
    if (MaybeSource web = from_web_identity(role, profile["web_identity_token_file"])) return web;
    if (depth == longest_role_chain) {
      fail(ErrorKind::invalid_argument,
           "the source_profile of AWS profile {} leads round in a loop", quote(profile.name));
    }
    const std::string named = profile["credential_source"];
    MaybeSource own;
    if (const std::string source = profile["source_profile"]; !source.empty()) {
      own = from_profile(profiles_.at(source), depth + 1);
    }
    if (named == "Environment") own = from_environment();
    if (named == "EcsContainer") own = from_container();
    if (named == "Ec2InstanceMetadata") own = from_instance(profile);
    if (!own) {
      fail(ErrorKind::invalid_argument, "AWS profile {} has no credentials to assume its role with",
           quote(profile.name));
    }
    return CredentialSource{
        [sts = sts_, role, fetch = own->fetch] { return assume_role(sts, role, fetch()); },
        source_key(
            {"role", sts_.endpoint, role.arn, role.session_name, role.external_id, own->key})};
  }

  MaybeSource from_web_identity(const Role& role, const std::string& token_file) const {
    if (role.arn.empty() || token_file.empty()) return std::nullopt;
    return CredentialSource{
        [sts = sts_, role, token_file] {
          return assume_role_with_web_identity(sts, role, token_file);
        },
        source_key({"web", sts_.endpoint, role.arn, role.session_name, token_file})};
  }

  MaybeSource from_container() const {
    const std::string path = environment({"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"});
    const ContainerService service{path.empty()
                                       ? environment({"AWS_CONTAINER_CREDENTIALS_FULL_URI"})
                                       : "http://169.254.170.2" + path,
                                   environment({"AWS_CONTAINER_AUTHORIZATION_TOKEN"}),
                                   environment({"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"})};
    if (service.url.empty()) return std::nullopt;
    return CredentialSource{
        [service, http = sts_.http] { return ask_container_service(service, http); },
        source_key({"container", service.url, service.token, service.token_file})};
  }

  static MaybeSource from_instance(const Profile& profile) {
    if (equal_ignoring_case(environment({"AWS_EC2_METADATA_DISABLED"}), "true"))
      return std::nullopt;
    const std::string endpoint =
        first_set({environment({"AWS_EC2_METADATA_SERVICE_ENDPOINT"}),
                   profile["ec2_metadata_service_endpoint"], "http://169.254.169.254"});
    const auto fetch = [endpoint] {
      const Credentials none{.expires = std::chrono::system_clock::now() + std::chrono::hours(1)};
      return ask_instance_metadata(endpoint).value_or(none);
    };
    return CredentialSource{fetch, source_key({"instance", endpoint})};
  }

  const Endpoints& endpoints_;
  const Profiles& profiles_;
  const TokenService sts_;
};

bool is_switched_on(const char* variable, const Profile& profile, std::string_view setting) {
  return equal_ignoring_case(first_set({environment({variable}), profile[setting]}), "true");
}

}  // namespace

AwsSettings AwsSettings::resolve(const StorageOptions& options) {
  const Profiles profiles = Profiles::load();
  const Profile profile = profiles.at(
      first_set({options.profile, environment({"AWS_DEFAULT_PROFILE", "AWS_PROFILE"}), "default"}));
  const Endpoints endpoints{
      profiles,
      profile,
      {.fips = is_switched_on("AWS_USE_FIPS_ENDPOINT", profile, "use_fips_endpoint"),
       .dual_stack =
           is_switched_on("AWS_USE_DUALSTACK_ENDPOINT", profile, "use_dualstack_endpoint")},
      is_switched_on("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", profile,
                     "ignore_configured_endpoint_urls")};
  AwsSettings settings{
      .region = first_set({options.region, environment({"AWS_REGION", "AWS_DEFAULT_REGION"}),
                           profile["region"], "us-east-1"}),
      .s3_endpoint = normal_endpoint(
          first_set({options.endpoint, endpoints.configured("AWS_ENDPOINT_URL_S3", "s3")})),
      .hosts = endpoints.hosts,
      .path_style = options.path_style,
      .http = http_options(options)};
  if (!is_region_name(settings.region)) {
    fail(ErrorKind::invalid_argument, "{} is not the name of a region", quote(settings.region));
  }
  if (const std::string style = profile["s3.addressing_style"];
      !settings.path_style && (style == "path" || style == "virtual")) {
    settings.path_style = style == "path";
  }
  if (equal_ignoring_case(profile["s3.use_dualstack_endpoint"], "true")) {
    settings.hosts.dual_stack = true;
  }
  if (settings.http.ca_bundle.empty()) settings.http.ca_bundle = profile["ca_bundle"];

  const std::string sts_endpoint = first_set({endpoints.configured("AWS_ENDPOINT_URL_STS", "sts"),
                                              endpoints.hosts.url_of("sts", settings.region)});
  settings.credentials = CredentialChain(endpoints, {sts_endpoint, settings.region, settings.http})
                             .choose(options, profile);
  return settings;
}

}  // namespace marquet
