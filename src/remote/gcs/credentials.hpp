#pragma once

#include "marquet/remote.hpp"
#include "remote/tokens/bearer.hpp"

namespace marquet {

/// Google's tokens for storage: those of the options, or else its Application Default Credentials,
/// which are a file that the environment names, gcloud's file, and then the machine's account. With
/// `options_only` those are not looked for.
BearerSource google_tokens(const StorageOptions& options, bool options_only);

}  // namespace marquet
