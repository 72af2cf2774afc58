#pragma once

#include <string_view>

// The API server's rules for names, checked before it is asked. Each throws an Error that starts
// with `setting`.
namespace leasehold::kube {

void check_object_name(std::string_view name, std::string_view setting);
void check_namespace(std::string_view name, std::string_view setting);
void check_label(std::string_view key, std::string_view value, std::string_view setting);

}  // namespace leasehold::kube
