#include "client/words.hpp"

#include <optional>
#include <utility>

#include "base/error.hpp"

namespace leasehold::client {
namespace {

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

}  // namespace

std::vector<std::string> split_words(std::string_view line) {
  std::vector<std::string> words;
  bool is_in_word = false;
  const auto word = [&]() -> std::string& {
    return std::exchange(is_in_word, true) ? words.back() : words.emplace_back();
  };
  std::optional<char> open_quote;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (letter == open_quote) {
      open_quote.reset();
    } else if (open_quote == '\'') {
      word() += letter;
    } else if (letter == '\\') {
      if (++at == line.size()) throw Error("it ends in a backslash; remove or double that");
      if (open_quote && !is_among(line[at], "$`\"\\\n")) word() += letter;
      if (line[at] != '\n') word() += line[at];
    } else if (is_among(letter, open_quote ? "$`" : "$`|&;<>()")) {
      throw Error("no shell runs it, so {} would do nothing; quote it, or write sh -c '...'",
                  letter);
    } else if (!open_quote && is_among(letter, "'\"")) {
      open_quote = letter;
      word();  // even an empty one counts
    } else if (!open_quote && is_among(letter, " \t\n")) {
      is_in_word = false;
    } else {
      word() += letter;
    }
  }
  if (open_quote) throw Error("a {} is never closed", *open_quote);
  return words;
}

}  // namespace leasehold::client
