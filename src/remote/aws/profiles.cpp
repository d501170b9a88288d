#include "remote/aws/profiles.hpp"

#include <unistd.h>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "remote/tokens/services.hpp"

namespace marquet {
namespace {

/// A file that is missing or closed to this user counts as empty, as it does for AWS's own tools.
std::string read_settings(const char* variable, std::string_view usual_path) {
  std::string path = environment({variable});
  if (path.empty()) path = usual_path;
  if (path.starts_with("~/")) path.replace(0, 1, environment({"HOME"}));
  return ::access(path.c_str(), R_OK) == 0 ? read_small_file(path) : std::string();
}

/// The kind and the name of a section, as in `[profile work]`.
std::pair<std::string_view, std::string_view> parse_heading(std::string_view heading,
                                                            bool is_config) {
  if (!is_config || heading == "default") return {"profile", heading};
  auto [kind, name] = split_once(heading, ' ');
  name = trim(name);
  if (name.size() >= 2 && name.front() == '"' && name.back() == '"') {
    name = name.substr(1, name.size() - 2);
  }
  return {kind, name};
}

}  // namespace

std::string Profile::operator[](std::string_view setting) const {
  const auto found = settings.find(setting);
  return found == settings.end() ? std::string() : found->second;
}

Profiles Profiles::load() {
  return {read_settings("AWS_CONFIG_FILE", "~/.aws/config"),
          read_settings("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")};
}

Profiles::Profiles(std::string_view config, std::string_view credentials) {
  parse(config, true);
  parse(credentials, false);
}

void Profiles::parse(std::string_view text, bool is_config) {
  Profile* profile = nullptr;
  std::string group;  // The last setting with no value, which those indented further belong to.
  std::size_t group_indent = 0;
  for (const std::string_view whole_line : split(text, '\n')) {
    const std::string_view line = trim(whole_line);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    const std::size_t indent = whole_line.find_first_not_of(" \t");
    if (indent <= group_indent) group.clear();
    if (line.starts_with('[')) {
      const auto [kind, name] =
          parse_heading(trim(split_once(line.substr(1), ']').first), is_config);
      profile = nullptr;
      if (name.empty()) continue;
      if (kind == "profile") profile = &profiles_[std::string(name)];
      if (kind == "services") profile = &services_[std::string(name)];
      if (kind == "sso-session") profile = &sso_sessions_[std::string(name)];
      if (profile != nullptr) profile->name = name;
    } else if (profile != nullptr) {
      const auto [key, value] = split_once(line, line.find(':') < line.find('=') ? ':' : '=');
      const std::string name = to_lower(trim(key));
      profile->settings[group + name] = trim(value);
      if (!is_config) profile->from_credentials_file[group + name] = trim(value);
      if (group.empty() && trim(value).empty()) {
        group = name + '.';
        group_indent = indent;
      }
    }
  }
}

Profile Profiles::at(const std::string& name) const {
  if (const auto found = profiles_.find(name); found != profiles_.end()) return found->second;
  if (name == "default") return {name};
  std::vector<std::string> names;
  for (const auto& entry : profiles_) names.push_back(entry.first);
  fail(ErrorKind::invalid_argument, "no AWS profile {}{}", quote(name), suggestion(name, names));
}

const Profile* Profiles::sso_session(const std::string& name) const {
  const auto found = sso_sessions_.find(name);
  return found == sso_sessions_.end() ? nullptr : &found->second;
}

std::string Profiles::endpoint(const Profile& profile, const std::string& service) const {
  const std::string setting = service + ".endpoint_url";
  if (const std::string name = profile["services"]; !name.empty()) {
    const auto found = services_.find(name);
    if (found == services_.end()) {
      fail(ErrorKind::invalid_argument,
           "AWS profile {} names the services {}, which are not defined", quote(profile.name),
           quote(name));
    }
    if (std::string url = found->second[setting]; !url.empty()) return url;
  }
  return profile[setting].empty() ? profile["endpoint_url"] : profile[setting];
}

}  // namespace marquet
