#pragma once

#include <csignal>
#include <string_view>

namespace leasehold::client {

// What `exec` waits for: SIGCHLD, and every signal that it passes on to the command.
sigset_t handled_signals();

// A stop signal as a Dockerfile names it: SIGQUIT, QUIT, 3 or SIGRTMIN+3. Throws Error.
int parse_stop_signal(std::string_view text);

}  // namespace leasehold::client
