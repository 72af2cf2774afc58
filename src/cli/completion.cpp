#include "cli/completion.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"
#include "operator/cluster.hpp"
#include "operator/terminal.hpp"

namespace leasehold::cli {
namespace {

using Words = std::vector<std::string>;

constexpr Duration kCompletionTimeout = 3s;

constexpr const char* kBashScript = R"(_leasehold() {
  local words line
  # COMP_WORDS would cut --flag=value in three.
  read -ra words <<<"${COMP_LINE:0:COMP_POINT}"
  [[ ${COMP_LINE:COMP_POINT-1:1} == ' ' ]] && words+=('')
  COMPREPLY=()
  while IFS= read -r line; do
    case $line in
      :0) compopt -o default ;;
      :*) ;;
      *) COMPREPLY+=("$line") ;;
    esac
  done < <("$1" __complete "${words[@]:1}" 2>/dev/null)
}
complete -F _leasehold leasehold
)";

constexpr const char* kZshScript = R"(#compdef leasehold
_leasehold() {
  local -a lines
  lines=("${(@f)$("${words[1]}" __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
  compset -P '--*='
  if [[ ${lines[-1]} == :0 ]]; then _files; else compadd -- "${(@)lines[1,-2]}"; fi
}
if [[ ${funcstack[1]} == _leasehold ]]; then _leasehold; else compdef _leasehold leasehold; fi
)";

constexpr const char* kFishScript = R"(function __leasehold_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l flag (string match -r -- '^--[^=]*=' "$word")
    set -l lines ($words[1] __complete $words[2..] "$word" 2>/dev/null)
    if test "$lines[-1]" = :0
        set lines (__fish_complete_path (string replace -r -- '^--[^=]*=' '' "$word")) :0
    end
    string join \n -- "$flag"$lines[..-2]
end
complete -c leasehold -f -a '(__leasehold_complete)'
)";

// What the finished words of a command line say.
struct TypedLine {
  const CLI::App* command;
  const CLI::Option* open_flag = nullptr;  // whose value comes next
  bool has_argument = false;
  operating::Options options{.request_timeout = kCompletionTimeout};

  void read(const std::string& word) {
    if (open_flag != nullptr) {
      note(*std::exchange(open_flag, nullptr), word);
    } else if (word.starts_with('-') && word != "--") {
      read_flag(word);
    } else if (const CLI::App* chosen = command->get_subcommand_no_throw(word)) {
      command = chosen;
    } else if (!std::exchange(has_argument, true)) {
      options.lease = word;
    }
  }

 private:
  void read_flag(const std::string& word) {
    const std::size_t end = word.starts_with("--") ? word.find('=') : 2;
    const CLI::Option* flag = command->get_option_no_throw(word.substr(0, end));
    if (flag == nullptr || flag->get_expected_min() == 0) return;
    if (end >= word.size()) {
      open_flag = flag;
    } else {
      note(*flag, word.substr(word[end] == '=' ? end + 1 : end));
    }
  }

  void note(const CLI::Option& flag, const std::string& value) {
    if (flag.check_lname("namespace")) options.namespace_name = value;
    if (flag.check_lname("kubeconfig")) options.kubeconfig = value;
    if (flag.check_lname("context")) options.context = value;
  }
};

// A shell has no place for an error.
Words ask_cluster(Words (*names)(operating::Cluster&, const operating::Options&),
                  const operating::Options& options) {
  try {
    return names(*new operating::Cluster{options}, options);
  } catch (const Error&) {
    return {};
  }
}

Words choices_for(const TypedLine& line, const std::string& word) {
  const CLI::App& command = *line.command;
  Words choices;
  if (const CLI::Option* flag = line.open_flag) {
    if (flag->check_lname("output")) return {"json", "text"};
    if (flag->check_lname("to")) return ask_cluster(operating::successor_names, line.options);
  } else if (word.starts_with('-')) {
    for (const CLI::Option* option : command.get_options()) {
      for (const std::string& name : option->get_lnames()) choices.push_back("--" + name);
    }
  } else if (!line.has_argument) {
    if (command.get_option_no_throw("SHELL") != nullptr) return {"bash", "fish", "zsh"};
    if (command.get_option_no_throw("LEASE") != nullptr) {
      return ask_cluster(operating::election_names, line.options);
    }
    for (const CLI::App* each : command.get_subcommands({})) choices.push_back(each->get_name());
  }
  return choices;
}

// Anybody may choose an identity, and bash would put it on the command line unquoted.
bool is_plain_word(std::string_view word) {
  return std::ranges::all_of(word, [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view{"-_./@"}.find(static_cast<char>(letter)) != std::string_view::npos;
  });
}

}  // namespace

void add_completion(CLI::App& app) {
  const auto print_script = [](const std::string& shell) {
    if (shell != "bash" && shell != "zsh" && shell != "fish") {
      throw Error("the shell {} is unknown; use bash, zsh or fish", quote(excerpt(shell)));
    }
    const char* other = shell == "zsh" ? kZshScript : kFishScript;
    fmt::print("{}", shell == "bash" ? kBashScript : other);
  };
  app.add_subcommand("completion", "Print a script that completes these commands in a shell")
      ->group("Commands for an operator")
      ->footer("Example:\n  source <(leasehold completion bash)")
      ->add_option_function<std::string>("SHELL", print_script, "bash, zsh or fish")
      ->type_name("")
      ->required();
}

void complete(const CLI::App& app, std::span<char* const> words) {
  TypedLine line{&app};
  std::string word = words.empty() ? "" : words.back();
  for (std::size_t at = 0; at + 1 < words.size(); ++at) line.read(words[at]);
  if (const std::size_t mark = word.find('=');
      word.starts_with("--") && mark != std::string::npos) {
    line.read(word.substr(0, mark));
    word.erase(0, line.open_flag != nullptr ? mark + 1 : 0);
  }
  for (const std::string& choice : choices_for(line, word)) {
    if (choice.starts_with(word) && is_plain_word(choice)) operating::print_line(choice);
  }
  const std::string kind = line.open_flag != nullptr ? line.open_flag->get_type_name() : "";
  const bool takes_path = line.command->get_option_no_throw("COMMAND") != nullptr ||
                          line.command->get_option_no_throw("PATH") != nullptr;
  const bool wants_file = kind.empty() ? takes_path : kind == "FILE" || kind == "DIR";
  operating::print_line(wants_file ? ":0" : ":4");
  std::_Exit(EXIT_SUCCESS);  // a credential plugin may still have a thread
}

}  // namespace leasehold::cli
