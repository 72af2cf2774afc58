#pragma once

#include <CLI/CLI.hpp>
#include <string>

namespace leasehold::cli {

// Adds the flags of one heading, each also a LEASEHOLD_ variable. They are taken as text and
// checked by us, because CLI11 silently skips a variable that fails one of its own validators.
struct Group {
  CLI::App& command;
  const char* heading;

  CLI::Option* text(const std::string& name, std::string& value, const char* kind,
                    const char* help) const {
    return finish(command.add_option(name, value, help)->type_name(kind)->capture_default_str());
  }
  void toggle(const std::string& name, bool& value, const char* help) const {
    finish(command.add_flag(name, value, help));
  }

 private:
  CLI::Option* finish(CLI::Option* option) const {
    std::string variable = "LEASEHOLD_";
    for (const char letter : option->get_lnames().front()) {
      variable += letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
    }
    return option->envname(variable)->group(heading)->take_last();
  }
};

}  // namespace leasehold::cli
