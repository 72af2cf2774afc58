#include "client/words.hpp"

#include <utility>

#include "base/error.hpp"

namespace leasehold::client {
namespace {

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

char take_letter(std::string_view& rest, const char* or_else) {
  if (rest.empty()) throw Error("{}", or_else);
  const char letter = rest.front();
  rest.remove_prefix(1);
  return letter;
}

// The text that a letter stands for outside single quotes. A backslash takes one more.
std::string read_letter(char letter, std::string_view& rest, bool is_quoted) {
  if (is_among(letter, is_quoted ? "$`" : "$`|&;<>()")) {
    throw Error("no shell runs it, so {} would do nothing; quote it, or write sh -c '...'", letter);
  }
  if (letter != '\\') return {letter};
  const char escaped = take_letter(rest, "it ends in a backslash; remove or double that");
  if (escaped == '\n') return "";
  if (is_quoted && !is_among(escaped, "$`\"\\")) return {letter, escaped};
  return {escaped};
}

std::string read_quoted(char quote, std::string_view& rest) {
  std::string text;
  while (true) {
    const char letter = take_letter(rest, "a quote is never closed");
    if (letter == quote) return text;
    text += quote == '"' ? read_letter(letter, rest, true) : std::string{letter};
  }
}

}  // namespace

std::vector<std::string> split_words(std::string_view line) {
  std::vector<std::string> words;
  for (bool is_in_word = false; !line.empty();) {
    const char letter = take_letter(line, "");
    if (is_among(letter, " \t\n")) {
      is_in_word = false;
      continue;
    }
    const bool is_quote = is_among(letter, "'\"");
    const std::string text =
        is_quote ? read_quoted(letter, line) : read_letter(letter, line, false);
    if (text.empty() && !is_quote) continue;  // a line that is continued
    if (!std::exchange(is_in_word, true)) words.emplace_back();
    words.back() += text;
  }
  return words;
}

}  // namespace leasehold::client
