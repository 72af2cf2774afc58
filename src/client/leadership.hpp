#pragma once

#include <functional>
#include <optional>

#include "client/candidacy.hpp"
#include "client/hook.hpp"
#include "client/supervisor.hpp"
#include "client/term.hpp"

namespace leasehold::client {

// What `exec` does in one term. When either way of leading returns, nothing acts as leader any
// more, or it has been sent SIGKILL and Supervisor::clear will wait for it.
class Leadership {
 public:
  struct Outcome {
    bool command_has_ended = true;
    std::optional<int> exit_code;  // if `exec` must end because of it
    bool gives_way = false;        // the sidecar doesn't know that the term is over
  };

  Leadership(const Options& options, Supervisor& supervisor, Candidacy& candidacy, Term& term)
      : options_(options), supervisor_(supervisor), candidacy_(candidacy), term_(term) {}

  // For a command that runs only in a term.
  Outcome run_command();
  // For a server that is already running.
  Outcome run_hooks(const Hooks& hooks);

 private:
  bool await(const std::function<bool()>& is_done, Instant deadline = kNever);
  bool is_over();
  int stop_command();
  bool promote(const Program& hook);
  bool finish_hook(const char* flag, Instant deadline);
  bool demote(const std::optional<Program>& hook);

  const Options& options_;
  Supervisor& supervisor_;
  Candidacy& candidacy_;
  Term& term_;
};

}  // namespace leasehold::client
