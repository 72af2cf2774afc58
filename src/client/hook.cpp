#include "client/hook.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "client/words.hpp"
#include "http/visit.hpp"

namespace leasehold::client {
namespace {

Program parse_hook(const std::string& text) {
  if (const std::string url{trim(text)}; http::is_link(url)) {
    http::parse_link(url);
    return {.path = kOwnBinary, .arguments = {"leasehold", kPostHookCommand, url}};
  }
  const std::vector<std::string> words = split_words(text);
  if (words.empty()) throw Error("it is empty; give a command or an http:// URL");
  const auto path = find_program(words.front());
  if (!path) throw Error("{} is not a program, or not on PATH", quote(excerpt(words.front())));
  return {.path = *path, .arguments = words};
}

}  // namespace

Hooks::Hooks(const Options& options) {
  if (options.on_gain) gain = blaming("--on-gain", [&] { return parse_hook(*options.on_gain); });
  if (options.on_lose) lose = blaming("--on-lose", [&] { return parse_hook(*options.on_lose); });
}

int post_hook(const Options& options) {
  const http::Link link = http::parse_link(options.operand);
  const http::HeaderList headers{{"User-Agent", "leasehold/" LEASEHOLD_VERSION},
                                 {"Leasehold-Token", environment(kTokenVariable)},
                                 {"Leasehold-Reason", environment(kReasonVariable)}};
  // The query is left out, since it may hold a secret.
  blaming("POST " + link.text().substr(0, link.text().find('?')), [&] {
    const int status = http::visit("POST", link, headers, kNever).status;
    if (status / 100 != 2) throw Error("the answer is HTTP {}", status);
  });
  return 0;
}

}  // namespace leasehold::client
