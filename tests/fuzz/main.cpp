// All targets share one libFuzzer binary, so that the libraries' headers are compiled once.
//
//   fuzzer --write-seeds=DIR                      fills DIR/NAME for each target
//   fuzzer --target=NAME [-FLAG...] DIR_OR_FILE   fuzzes from a corpus, or replays one input

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "target.hpp"

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t max_size);

namespace leasehold::fuzz {
namespace {

void (*chosen_target)(const std::string& input) = nullptr;

void write_seeds(const Target& target, const std::filesystem::path& directory) {
  std::filesystem::create_directories(directory);
  for (std::size_t index = 0; index < target.seeds.size(); ++index) {
    const std::string path = directory / fmt::format("seed-{}", index);
    std::ofstream{path} << target.seeds[index];
    blaming(path, [&] { target.run(target.seeds[index]); });
  }
}

void obey(const std::string& argument) {
  const std::size_t equals = argument.find('=');
  const std::string flag = argument.substr(0, equals);
  const std::string value = argument.substr(equals + 1);
  for (const auto& group :
       {text_targets(), kube_targets(), file_targets(), http_targets(), client_targets()}) {
    for (const Target& target : group) {
      if (flag == "--write-seeds") write_seeds(target, std::filesystem::path{value} / target.name);
      if (flag == "--target" && value == target.name) chosen_target = target.run;
    }
  }
  if (flag == "--write-seeds") std::exit(EXIT_SUCCESS);
  if (chosen_target == nullptr) {
    fmt::print(stderr, "pass --write-seeds=DIR, or --target=NAME with a name in that directory\n");
    std::exit(EXIT_FAILURE);
  }
}

std::string mutate_bytes(std::string text, std::size_t max_size) {
  const std::size_t size = std::min(text.size(), max_size);
  text.resize(max_size);
  text.resize(LLVMFuzzerMutate(text.data(), size, max_size));
  return text;
}

// Changes one value and keeps the rest valid, to get past the JSON parser.
void mutate_value(Json& document, std::minstd_rand& random) {
  static const auto odd_values =
      R"([null, true, "", "7", -1, 0, 1.5, 2147483647, 4e18, [], [null], [[]], {}, {"name": 1}])"_json;
  Json* node = &document;
  while (node->is_structured() && !node->empty() && (node == &document || random() % 8 != 0)) {
    node = &*std::next(node->begin(), static_cast<std::ptrdiff_t>(random() % node->size()));
  }
  if (node->is_string() && random() % 4 != 0) {
    const auto text = node->get<std::string>();
    *node = mutate_bytes(text, text.size() + 32);
  } else {
    *node = odd_values.at(random() % odd_values.size());
  }
}

std::string mutate(const std::string& input, std::size_t max_size, std::minstd_rand random) {
  if (!input.starts_with('{') || random() % 2 == 0) return mutate_bytes(input, max_size);
  try {
    Json document = parse_json(input);
    mutate_value(document, random);
    return to_text(document);
  } catch (const Error&) {
    return mutate_bytes(input, max_size);
  }
}

}  // namespace

std::string scratch_path(const char* name) {
  static const auto directory =
      std::filesystem::temp_directory_path() / ("fuzz-" + random_name(12));
  if (std::filesystem::create_directory(directory)) {
    require(std::atexit([] { std::filesystem::remove_all(directory); }) == 0);
  }
  return directory / name;
}

}  // namespace leasehold::fuzz

// libFuzzer leaves flags with two dashes to us.
// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer sets the signature.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  (void)std::signal(SIGPIPE, SIG_IGN);
  leasehold::fuzz::obey(*argc > 1 ? (*argv)[1] : "");
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t max_size,
                                               unsigned int seed) {
  return leasehold::fuzz::mutate({data, size}, max_size, std::minstd_rand{seed})
      .copy(data, max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    leasehold::fuzz::chosen_target({data, size});
  } catch (const leasehold::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is no fault.
  }
  return 0;
}
