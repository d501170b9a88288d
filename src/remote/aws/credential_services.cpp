#include "remote/aws/credential_services.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "remote/aws/sigv4.hpp"
#include "remote/http/json_fields.hpp"
#include "remote/http/url.hpp"
#include "remote/tokens/services.hpp"
#include "storage/posix.hpp"
#include "storage/source.hpp"

namespace marquet {
namespace {

/// `field` gives the text that a service's answer has under a name.
Credentials read_credentials(const std::function<std::string(const char*)>& field) {
  Credentials credentials{field("AccessKeyId"), field("SecretAccessKey"), field("SessionToken")};
  if (credentials.session_token.empty()) credentials.session_token = field("Token");
  if (credentials.access_key_id.empty() || credentials.secret_access_key.empty()) {
    fail(ErrorKind::permission_denied, "its answer has no AccessKeyId and SecretAccessKey");
  }
  if (const std::string expiration = field("Expiration"); !expiration.empty()) {
    credentials.expires = parse_expiry(expiration);
    if (!credentials.expires) fail(ErrorKind::permission_denied, "its Expiration is not a time");
  }
  return credentials;
}

Credentials read_json_credentials(std::string_view json) {
  const JsonFields fields(json);
  if (!fields) fail(ErrorKind::permission_denied, "its answer is not JSON");
  return read_credentials([&](const char* name) { return fields[name]; });
}

HttpRequest role_request(const TokenService& sts, std::string_view action, const Role& role,
                         const std::string& identity_token) {
  return form_request(sts.endpoint, {{"Action", std::string(action)},
                                     {"Version", "2011-06-15"},
                                     {"RoleArn", role.arn},
                                     {"RoleSessionName", first_set({role.session_name, "marquet"})},
                                     {"ExternalId", role.external_id},
                                     {"DurationSeconds", role.duration_seconds},
                                     {"WebIdentityToken", identity_token}});
}

Credentials ask_token_service(const TokenService& sts, std::string_view action,
                              HttpRequest request) {
  const HttpResponse response = ask_service(std::move(request), sts.http);
  return read_credentials([&](const char* name) {
    const std::string path = fmt::format("{0}Response/{0}Result/Credentials/{1}", action, name);
    return xml_text(response, path.c_str());
  });
}

/// Starts the shell with its output in `output`, and with no signal blocked.
pid_t start_shell(const std::string& command, const Descriptor& output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  // The program's own input may be the data that is being converted.
  if (::isatty(STDIN_FILENO) == 0) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const std::array<const char*, 4> arguments = {"sh", "-c", command.c_str(), nullptr};
  pid_t child = 0;
  const int error = ::posix_spawn(&child, "/bin/sh", &actions, &attributes,
                                  const_cast<char* const*>(arguments.data()), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) fail_errno("cannot start it");
  return child;
}

Credentials run_command(const std::string& command) {
  auto [reader, writer] = make_pipe(0);
  const pid_t child = start_shell(command, writer);
  writer = Descriptor();
  Result<std::string> output =
      attempt([&from = reader] { return from.read_to_end(longest_answer); });
  reader = Descriptor();
  int status = 0;
  ::waitpid(child, &status, 0);
  if (output.ok() && status != 0) {
    fail(ErrorKind::permission_denied, "it ended with status {}",
         WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
  }
  return read_json_credentials(output.value());
}

std::optional<Credentials> read_instance_role(const std::string& endpoint) {
  HttpOptions http = probing_options();
  const std::string root = Url::parse(endpoint).origin() + "/latest/";
  const HttpRequest token_request{.method = "PUT",
                                  .url = root + "api/token",
                                  .headers = {{"x-aws-ec2-metadata-token-ttl-seconds", "300"}}};
  Result<HttpResponse> token = attempt([&] { return send_and_wait(token_request, http); });
  if (!token.ok() || (!token.value().ok() && !is_transient(token.value()))) return std::nullopt;
  http.max_tries = service_tries;
  if (!token.value().ok()) token = ask_service(token_request, http);

  HttpRequest request{
      .url = root + "meta-data/iam/security-credentials/",
      .headers = {{"x-aws-ec2-metadata-token", std::string(trim(token.value().body.text()))}}};
  const HttpResponse roles = send_and_wait(request, http);
  if (roles.status == 404) return std::nullopt;
  if (!roles.ok()) throw error_of(roles);
  request.url += percent_encode(trim(split_once(roles.body.text(), '\n').first), "+=,@");
  return read_json_credentials(ask_service(std::move(request), http).body.text());
}

}  // namespace

Credentials assume_role(const TokenService& sts, const Role& role, const Credentials& own) {
  const auto assume = [&] {
    HttpRequest request = role_request(sts, "AssumeRole", role, {});
    sign(request, own, {"sts", sts.region, std::chrono::system_clock::now()});
    return ask_token_service(sts, "AssumeRole", std::move(request));
  };
  return attempt_on("assuming role " + quote(role.arn), assume).value();
}

Credentials assume_role_with_web_identity(const TokenService& sts, const Role& role,
                                          const std::string& token_file) {
  const auto assume = [&] {
    constexpr std::string_view action = "AssumeRoleWithWebIdentity";
    const std::string token(trim(read_small_file(token_file)));
    return ask_token_service(sts, action, role_request(sts, action, role, token));
  };
  return attempt_on("assuming role " + quote(role.arn) + " by web identity", assume).value();
}

Credentials run_credential_process(const std::string& command) {
  return attempt_on("credential_process", [&] { return run_command(command); }).value();
}

Credentials ask_container_service(const ContainerService& service, HttpOptions http) {
  const auto fetch = [&] {
    const Url url = Url::parse(service.url);
    check_carries_secrets(url);
    HttpRequest request{.url = url.text()};
    const std::string token =
        service.token_file.empty() ? service.token : read_small_file(service.token_file);
    if (!token.empty()) request.headers.emplace_back("authorization", trim(token));
    http.direct = true;
    return read_json_credentials(ask_service(std::move(request), http).body.text());
  };
  return attempt_on("the container's credentials", fetch).value();
}

std::optional<Credentials> ask_instance_metadata(const std::string& endpoint) {
  return attempt_on("the instance's credentials", [&] { return read_instance_role(endpoint); })
      .value();
}

}  // namespace marquet
