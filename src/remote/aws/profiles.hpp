#pragma once

#include <map>
#include <string>
#include <string_view>

namespace marquet {

/// The settings of one profile.
struct Profile {
  std::string name;

  /// A setting inside another, such as `addressing_style` in `s3`, is named `s3.addressing_style`.
  std::map<std::string, std::string, std::less<>> settings;

  /// Those of `settings` that the `credentials` file gives.
  std::map<std::string, std::string, std::less<>> from_credentials_file;

  /// Empty if it is not set.
  std::string operator[](std::string_view setting) const;
};

/// What AWS's `config` and `credentials` files say.
class Profiles {
 public:
  /// From the usual files, where they exist.
  static Profiles load();
  Profiles(std::string_view config, std::string_view credentials);

  /// Throws if there is no such profile, unless it is `default`.
  Profile at(const std::string& name) const;

  /// The section `[sso-session NAME]`. Null if there is none.
  const Profile* sso_session(const std::string& name) const;

  /// Where `profile` reaches a service such as `s3`. Empty if it does not say.
  std::string endpoint(const Profile& profile, const std::string& service) const;

 private:
  void parse(std::string_view text, bool is_config);

  std::map<std::string, Profile> profiles_;
  std::map<std::string, Profile> services_;
  std::map<std::string, Profile> sso_sessions_;
};

}  // namespace marquet
