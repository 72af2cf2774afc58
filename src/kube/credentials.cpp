#include "kube/credentials.hpp"

#include <sys/stat.h>

#include "base/background.hpp"
#include "base/files.hpp"

namespace leasehold::kube {
namespace {

std::string content_of(const Source& source) {
  if (source.path.empty()) return source.data;
  std::string content = read_file(source.path);
  // An empty authority would mean the system's roots.
  if (content.empty()) throw Error("{} is empty", source.path);
  return content;
}

// Changes whenever one of the files does.
std::string stamps_of(const std::vector<std::string>& paths) {
  std::string stamps;
  for (const std::string& path : paths) {
    struct stat file{};
    if (!path.empty()) stat(path.c_str(), &file);
    stamps += fmt::format("{} {} {}.{};", file.st_ino, file.st_size, file.st_ctim.tv_sec,
                          file.st_ctim.tv_nsec);
  }
  return stamps;
}

std::vector<std::string> files_named_by(const Profile& profile) {
  return {profile.authority.path, profile.certificate.path, profile.key.path, profile.token.path};
}

}  // namespace

Credentials::Credentials(Origin origin, Warn warn)
    : origin_(std::move(origin)),
      warn_(std::move(warn)),
      stamps_(stamps_of(origin_.kubeconfigs)),
      profile_(origin_.load()) {
  stamps_ += stamps_of(files_named_by(profile_));
  // `kubectl config use-context` must not move a running candidate to another cluster.
  origin_.context = profile_.context;
  const auto& files = origin_.kubeconfigs;
  blaming(files.empty() ? "in-cluster credentials" : "kubeconfig " + files.front(), [&] {
    load_tls();
    load_token();
  });
}

Credentials::Access Credentials::current(Instant deadline) {
  std::unique_lock lock{mutex_};
  std::string stamps = stamps_of(origin_.kubeconfigs) + stamps_of(files_named_by(profile_));
  if (stamps != stamps_) {
    stamps_ = std::move(stamps);
    reload();
  }
  if (!profile_.plugin) return access_;

  const bool has_expired = !issued_ || wall_now() >= issued_->expires;
  if (!refreshing_ && (has_expired || wall_now() >= refresh_at_)) refresh_in_background();
  if (!has_expired) return access_;
  // If the plugin is slow, the old credential is still worth a try.
  const Duration left = deadline - BootClock::now();
  const bool is_done =
      refreshed_.wait_for(lock, issued_ ? left / 6 : left, [&] { return !refreshing_; });
  if (is_done && !plugin_error_.empty()) throw Error("{}", plugin_error_);
  if (!issued_) throw Error("waiting for the exec plugin to give credentials");
  return access_;
}

void Credentials::reject() {
  const std::scoped_lock lock{mutex_};
  stamps_.clear();
  if (issued_) issued_->expires = WallTime::min();
}

Profile Credentials::profile() {
  const std::scoped_lock lock{mutex_};
  return profile_;
}

// A quarter of a credential's life ahead of its expiry, so that a slow plugin delays no renewal.
void Credentials::refresh_in_background() {
  run_in_background([this, profile = profile_, authority = tls_files_.authority] {
    std::unique_lock lock{mutex_, std::defer_lock};
    try {
      IssuedCredential issued = run_exec_plugin(*profile.plugin, authority);
      lock.lock();
      plugin_error_.clear();
      if (profile == profile_) adopt(std::move(issued));
    } catch (const Error& error) {
      if (!lock) lock.lock();
      plugin_error_ = error.what();
      if (issued_) warn_(plugin_error_);
    }
    const WallTime now = wall_now();
    if (issued_) refresh_at_ = now + (std::max(issued_->expires, now) - now) / 4 * 3;
    refreshing_ = false;
    refreshed_.notify_all();
  });
  refreshing_ = true;
}

void Credentials::adopt(IssuedCredential issued) {
  auto previous = std::exchange(issued_, std::move(issued));
  try {
    if (!issued_->certificate.empty()) load_tls();
  } catch (const Error&) {
    issued_ = std::move(previous);
    throw;
  }
  load_token();
}

void Credentials::reload() {
  const auto attempt = [&](const auto& part) {
    try {
      part();
    } catch (const Error& error) {
      warn_(error.what());
    }
  };
  attempt([&] {
    Profile fresh = origin_.load();
    if (fresh != profile_) issued_.reset();
    profile_ = std::move(fresh);
  });
  // Apart, so that a broken CA file doesn't stop the token from rotating.
  attempt([&] { load_tls(); });
  attempt([&] { load_token(); });
}

void Credentials::load_tls() {
  const bool was_issued = issued_ && !issued_->certificate.empty();
  http::TlsFiles files{
      .authority = content_of(profile_.authority),
      .certificate = was_issued ? issued_->certificate : content_of(profile_.certificate),
      .key = was_issued ? issued_->key : content_of(profile_.key),
      .skip_verification = profile_.skip_verification};
  if (!access_.endpoint.tls || files != tls_files_) {
    access_.endpoint.tls = http::make_tls_context(files);
    tls_files_ = std::move(files);
  }
  if (access_.endpoint.url != profile_.server) access_.token.clear();
  access_.endpoint.url = profile_.server;
  access_.endpoint.server_name = profile_.server_name;
  access_.endpoint.proxy = profile_.proxy;
}

void Credentials::load_token() {
  // One server's token must never go to another.
  if (access_.endpoint.url != profile_.server) return;
  if (issued_ && !issued_->token.empty()) {
    access_.token = issued_->token;
  } else {
    access_.token = profile_.token.path.empty() ? profile_.token.data : read_token_file();
  }
}

std::string Credentials::read_token_file() {
  try {
    std::string token = read_word(profile_.token.path);
    token_file_read_ = profile_.token.path;
    return token;
  } catch (const Error&) {
    if (profile_.token.data.empty() || token_file_read_ == profile_.token.path) throw;
    return profile_.token.data;
  }
}

}  // namespace leasehold::kube
