#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace leasehold::http {

// Returns false to end the stream.
using LineHandler = std::function<bool(std::string_view line)>;

// Joins the pieces of a stream, which are cut anywhere, into lines without their "\n".
class LineSplitter {
 public:
  // False as soon as the handler is. Throws Error on a line beyond the limit.
  bool feed(std::string_view piece, const LineHandler& on_line) {
    while (true) {
      const std::size_t end = piece.find('\n');
      partial_ += piece.substr(0, end);
      if (partial_.size() > limits::kReply) {
        throw Error("a line of the reply is longer than {} MiB", limits::kReply / limits::kMiB);
      }
      if (end == std::string_view::npos) return true;
      piece.remove_prefix(end + 1);
      if (!on_line(std::exchange(partial_, {}))) return false;
    }
  }

 private:
  std::string partial_;
};

}  // namespace leasehold::http
