#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace leasehold::client {

// Splits a command line by a shell's rules for quotes and backslashes, and expands nothing. What
// only a shell could make sense of, such as an unquoted $ or |, is an Error.
std::vector<std::string> split_words(std::string_view line);

}  // namespace leasehold::client
