#pragma once

#include "marquet/remote.hpp"
#include "remote/tokens/bearer.hpp"

namespace marquet {

/// Microsoft Entra ID's tokens for storage, found in the order of Azure's own libraries: a service
/// principal's secret, a workload's federated token, and then the machine's managed identity.
BearerSource entra_tokens(const StorageOptions& options);

}  // namespace marquet
