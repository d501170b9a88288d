#include "remote/aws/sso.hpp"

#include <unistd.h>

#include <array>
#include <ctime>

#include "arrow/value_text.hpp"
#include "base/async/join.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "remote/aws/hosts.hpp"
#include "remote/http/digest.hpp"
#include "remote/http/json_fields.hpp"
#include "remote/tokens/bearer.hpp"
#include "remote/tokens/services.hpp"
#include "storage/source.hpp"

namespace marquet {
namespace {

[[noreturn]] void fail_signed_out(const SsoRole& role, std::string_view reason) {
  fail(ErrorKind::permission_denied, "{} (run: aws sso login --profile {})", reason,
       printable(role.profile));
}

bool outlasts(const std::string& expiry, std::chrono::minutes margin) {
  const auto time = parse_expiry(expiry);
  return time && *time > std::chrono::system_clock::now() + margin;
}

std::string expiry_text(std::chrono::system_clock::time_point time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  ::gmtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", &parts);
  return text.data();
}

/// A renewal may retire the refresh token, so the CLI must find the new one.
void keep_in_file(const std::string& path, KeyValues members, const KeyValues& changes) {
  std::erase_if(members, [&](const auto& old) { return !find_value(changes, old.first).empty(); });
  for (const auto& change : changes) {
    if (!change.second.empty()) members.push_back(change);
  }
  const std::unique_ptr<Sink> file = local_store()->create(path, {});
  file->write(Buffer::from_string('{' + json_members(members) + '}'));
  file->commit();
}

std::string renew_sign_in(const SsoRole& role, const JsonFields& kept, const HttpOptions& http) {
  const std::string grant = json_members({{"grantType", "refresh_token"},
                                          {"clientId", kept["clientId"]},
                                          {"clientSecret", kept["clientSecret"]},
                                          {"refreshToken", kept["refreshToken"]}});
  const HttpResponse answer = send_to_service({"POST",
                                               normal_endpoint(role.token_service) + "/token",
                                               {{"content-type", "application/json"}},
                                               Buffer::from_string('{' + grant + '}')},
                                              http);
  const BearerToken token = token_in(answer, kept["refreshToken"] + kept["clientSecret"]);
  const JsonFields fields(answer.body.text());
  const auto now = static_cast<std::uint64_t>(std::time(nullptr));
  const auto expires = expiry_at(now + parse_unsigned(fields["expiresIn"]).value_or(0));
  // A file that cannot be written, as in a container, costs only a renewal next time.
  failure_of([&] {
    keep_in_file(role.token_file, kept.strings(),
                 {{"accessToken", token.text},
                  {"expiresAt", expiry_text(expires)},
                  {"refreshToken", fields["refreshToken"]}});
  });
  return token.text;
}

std::string sign_in_token(const SsoRole& role, const HttpOptions& http) {
  if (::access(role.token_file.c_str(), F_OK) != 0) fail_signed_out(role, "nobody has signed in");
  const JsonFields kept(read_small_file(role.token_file));
  if (kept["accessToken"].empty()) fail_signed_out(role, "the cached token is damaged");
  const bool is_valid = outlasts(kept["expiresAt"], {});
  if (!outlasts(kept["expiresAt"], std::chrono::minutes(5)) && !kept["refreshToken"].empty() &&
      outlasts(kept["registrationExpiresAt"], {})) {
    Result<std::string> renewed = attempt([&] { return renew_sign_in(role, kept, http); });
    if (renewed.ok()) return renewed.value();
    if (!is_valid && renewed.error().retryable()) throw Error(renewed.error());
  }
  if (!is_valid) fail_signed_out(role, "the sign-in has expired");
  return kept["accessToken"];
}

Credentials role_credentials(const SsoRole& role, const HttpOptions& http) {
  const std::string query = query_of({{"account_id", role.account}, {"role_name", role.name}});
  const HttpResponse answer =
      send_to_service({.url = normal_endpoint(role.portal) + "/federation/credentials?" + query,
                       .headers = {{"x-amz-sso_bearer_token", sign_in_token(role, http)}}},
                      http);
  if (answer.status == 401) fail_signed_out(role, "the sign-in was refused");
  const JsonFields fields(answer.body.text());
  if (!answer.ok()) fail_refused(error_with(answer, error_code(answer), fields["message"]));
  const JsonFields given = fields.part("roleCredentials");
  Credentials credentials{given["accessKeyId"], given["secretAccessKey"], given["sessionToken"]};
  if (credentials.access_key_id.empty() || credentials.secret_access_key.empty()) {
    fail(ErrorKind::permission_denied, "its answer has no accessKeyId and secretAccessKey");
  }
  if (const auto milliseconds = parse_unsigned(given["expiration"])) {
    credentials.expires = expiry_at(*milliseconds / 1000);
  }
  return credentials;
}

}  // namespace

SsoRole SsoRole::of(const Profile& profile, const Profiles& profiles) {
  const auto refuse = [&](const std::string& problem) {
    fail(ErrorKind::invalid_argument, "AWS profile {} uses SSO, but {}", quote(profile.name),
         problem);
  };
  const auto needed = [&](const Profile& section, std::string_view setting) {
    if (section[setting].empty()) refuse(fmt::format("has no {}", setting));
    return section[setting];
  };
  const std::string session_name = profile["sso_session"];
  const Profile* session = session_name.empty() ? &profile : profiles.sso_session(session_name);
  if (session == nullptr) refuse("there is no sso-session " + quote(session_name));
  const std::string cache_key = first_set({session_name, needed(*session, "sso_start_url")});
  SsoRole role{.profile = profile.name,
               .account = needed(profile, "sso_account_id"),
               .name = needed(profile, "sso_role_name"),
               .region = needed(*session, "sso_region"),
               .token_file = fmt::format("{}/.aws/sso/cache/{}.json", environment({"HOME"}),
                                         to_hex(sha1(cache_key)))};
  if (!is_region_name(role.region)) refuse(quote(role.region) + " is not the name of a region");
  return role;
}

Credentials ask_sso_portal(const SsoRole& role, const HttpOptions& http) {
  const std::string place = "SSO for AWS profile " + quote(role.profile);
  return attempt_on(place, [&] { return role_credentials(role, http); }).value();
}

}  // namespace marquet
