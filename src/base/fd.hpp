#pragma once

#include <poll.h>
#include <unistd.h>

#include <span>
#include <utility>

#include "base/time.hpp"

namespace leasehold {

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int number) : number_(number) {}
  Fd(Fd&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Fd() {
    if (number_ >= 0) close(number_);
  }

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

// A boolean that threads can wait for, beside a socket if they like.
class Flag {
 public:
  Flag();
  void raise() const;
  void lower() const;
  // False if the deadline came first.
  [[nodiscard]] bool wait(Instant deadline) const;
  [[nodiscard]] bool raised() const { return wait(kLongAgo); }
  [[nodiscard]] int fd() const { return event_.get(); }

 private:
  Fd event_;
};

// False if the deadline came first. Negative descriptors are skipped.
bool poll_until(std::span<pollfd> watched, Instant deadline);
bool poll_until(int fd, short events, Instant deadline);

}  // namespace leasehold
