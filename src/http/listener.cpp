#include "http/listener.hpp"

#include <malloc.h>
#include <pthread.h>
#include <sys/socket.h>

#include <algorithm>
#include <thread>

#include "base/limits.hpp"

namespace leasehold::http {
namespace {

constexpr int kSpareThreads = 4;
// Only what is touched counts. glibc keeps 40 MiB of used stacks, so larger ones mean that fewer
// are kept; from 2 MiB one could be given a huge page.
constexpr std::size_t kStackSize = 1536 * limits::kKiB;
constexpr std::size_t kCrowd = 64;

}  // namespace

Listener::Listener(Fd socket, int capacity, std::function<void(Peer&)> serve)
    : socket_(std::move(socket)), capacity_(capacity), serve_(std::move(serve)) {}

void Listener::start() {
  accepting_ = 1;
  add_thread();
}

// The caller has counted it in `accepting_`.
void Listener::add_thread() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackSize);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t thread{};
  const auto run = [](void* listener) -> void* {
    static_cast<Listener*>(listener)->work();
    return nullptr;
  };
  if (pthread_create(&thread, &attributes, run, this) != 0) {
    const std::scoped_lock lock{mutex_};
    --accepting_;
    make_room();  // that connection's thread will take the place
  }
  pthread_attr_destroy(&attributes);
}

// The thread that accepts a connection also serves it, which saves a hand-off.
void Listener::work() {
  while (true) {
    Fd accepted{accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    std::unique_lock lock{mutex_};
    if (!accepted) {
      if (errno == EMFILE || errno == ENFILE) make_room();
      lock.unlock();
      std::this_thread::sleep_for(1ms);
      continue;
    }
    if (peers_.size() >= capacity_ && !make_room()) continue;
    const auto peer = peers_.emplace(peers_.end(), std::move(accepted));
    peak_ = std::max(peak_, peers_.size());
    const bool was_last = accepting_ == 1;
    if (!was_last) --accepting_;
    lock.unlock();

    if (was_last) add_thread();
    serve_(*peer);

    lock.lock();
    peers_.erase(peer);
    const bool crowd_has_left = peak_ >= kCrowd && peers_.size() <= peak_ / 8 && accepting_ > 0;
    if (crowd_has_left) {
      peak_ = peers_.size();
      lock.unlock();
      std::this_thread::sleep_for(1s);  // its threads free their caches only as they exit
      malloc_trim(0);
      return;
    }
    if (accepting_ >= kSpareThreads) return;
    ++accepting_;
  }
}

bool Listener::make_room() {
  const auto idle_since = [](const Peer& peer) { return peer.idle_since.load(); };
  while (!peers_.empty()) {
    Peer& idlest = *std::ranges::min_element(peers_, {}, idle_since);
    Instant since = idle_since(idlest);
    if (since == kNever) break;
    // The exchange fails if a handler has just taken it, and keeps one from taking it afterwards.
    if (idlest.idle_since.compare_exchange_strong(since, kNever)) {
      shutdown(idlest.socket(), SHUT_RDWR);
      return true;
    }
  }
  return false;
}

}  // namespace leasehold::http
