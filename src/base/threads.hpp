#pragma once

#include <functional>

namespace marquet {

/// Starts a detached thread that takes no signals, so that they reach the host's own threads.
/// `name` must be a literal of at most 15 characters.
void start_thread(const char* name, std::function<void()> body);

}  // namespace marquet
