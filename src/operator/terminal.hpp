#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"
#include "base/json.hpp"

// All that the commands print goes through here. Anybody who can write a Lease chooses much of that
// text, so its control characters are escaped.
namespace leasehold::operating {

// Results go to standard output. Progress, warnings and questions go to standard error.
void print_line(std::string_view line);
void print_json(const OrderedJson& value);
void tell(std::string_view line);

// Columns as in kubectl. They only ever widen, so that rows can follow later.
class Table {
 public:
  explicit Table(std::string indent = "") : indent_(std::move(indent)) {}
  void add(std::vector<std::string> cells);
  void flush();

 private:
  std::string indent_;
  std::vector<std::size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

// Such as 4.2ms, 1.5s, 3m20s and 5d2h.
std::string roughly(Duration span);
// In whole seconds or coarser. A time that is ahead counts as now.
std::string time_between(WallTime then, WallTime now);
// "a, b and c", with the end of a long list left out.
std::string in_words(const std::vector<std::string>& names);

bool can_ask();
bool confirm(std::string_view question);

// From now on, the first SIGINT or SIGTERM only raises this.
const Flag& catch_interrupt();

}  // namespace leasehold::operating
