#include "kube/yaml.hpp"

#include <yaml-cpp/yaml.h>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace leasehold::kube {
namespace {

// Kubernetes also ends a line at these characters. yaml-cpp doesn't, so a comment could hide a
// field.
void check_line_ends(std::string_view text) {
  using std::string_view_literals::operator""sv;
  for (const std::string_view line_end : {"\r", "\u0085", "\u2028", "\u2029"}) {
    for (std::size_t at = 0; (at = text.find(line_end, at)) != std::string_view::npos;) {
      at = text.find_first_not_of("\r\0"sv, at + line_end.size());  // UTF-16 has a zero in CRLF
      if (at != std::string_view::npos && text[at] != '\n') {
        throw Error("it has a line end other than LF or CRLF; save it with one of those");
      }
    }
  }
}

// Without quotes and without a tag, so that its type follows from how it looks.
bool is_plain(const YAML::Node& scalar) { return scalar.Tag() == "?"; }

Json convert_scalar(const YAML::Node& scalar) {
  if (!is_plain(scalar) && scalar.Tag() != "!" && scalar.Tag() != "tag:yaml.org,2002:str") {
    throw Error("line {} has a YAML tag, which is not supported", scalar.Mark().line + 1);
  }
  bool flag = false;
  if (is_plain(scalar) && YAML::convert<bool>::decode(scalar, flag)) return flag;
  double number = 0;
  if (is_plain(scalar) && YAML::convert<double>::decode(scalar, number)) return number;
  return scalar.Scalar();
}

// Counts what it produces, since aliases can make a short text endless.
// NOLINTBEGIN(misc-no-recursion): the depth is limited.
class YamlConverter {
 public:
  Json convert(const YAML::Node& node, int depth) {
    count(node, depth);
    if (node.IsMap()) return convert_mapping(node, depth);
    if (node.IsScalar()) return convert_scalar(node);
    if (!node.IsSequence()) return nullptr;
    Json list = Json::array();
    for (const auto& item : node) list.push_back(convert(item, depth + 1));
    return list;
  }

 private:
  Json convert_mapping(const YAML::Node& node, int depth) {
    Json object = Json::object();
    for (const auto& entry : node) {
      const YAML::Node& key = entry.first;
      if (!key.IsScalar()) throw Error("line {} has a key that is not text", key.Mark().line + 1);
      count(key, depth);
      Json value = convert(entry.second, depth + 1);
      if (key.Scalar() == "<<" && is_plain(key)) {
        merge(object, value.is_array() ? value : Json::array({value}), key);
      } else {
        object[key.Scalar()] = std::move(value);
      }
    }
    return object;
  }

  // Unlike in the YAML standard, a merge also replaces the keys that come before it.
  static void merge(Json& object, const Json& mappings, const YAML::Node& key) {
    for (auto mapping = mappings.rbegin(); mapping != mappings.rend(); ++mapping) {
      if (!mapping->is_object()) {
        throw Error("the merge key on line {} needs a mapping", key.Mark().line + 1);
      }
      object.update(*mapping);
    }
  }

  void count(const YAML::Node& node, int depth) {
    bytes_ += node.Scalar().size();
    if (depth > limits::kJsonDepth || ++values_ > limits::kJsonValues || bytes_ > limits::kFile) {
      throw Error(
          "with its aliases expanded, the YAML has more than {} levels, {} values or {} MiB",
          limits::kJsonDepth, limits::kJsonValues, limits::kFile / limits::kMiB);
    }
  }

  int values_ = 0;
  std::size_t bytes_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Json parse_yaml(const std::string& text) {
  check_line_ends(text);
  try {
    return YamlConverter{}.convert(YAML::Load(text), 0);
  } catch (const YAML::Exception& error) {
    // After a colon it quotes the text, which may be a secret.
    throw Error("line {} is not valid YAML or JSON ({})", error.mark.line + 1,
                error.msg.substr(0, error.msg.find(':')));
  }
}

}  // namespace leasehold::kube
