#include "http/visit.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "http/channel.hpp"
#include "http/httplib_internals.hpp"

namespace leasehold::http {
namespace {

// The kubelet reads this much, so a reply that hangs before it is a failure.
constexpr std::size_t kBodyToRead = 10 * limits::kKiB;

class VisitStream final : public internals::Stream {
 public:
  VisitStream(Channel& channel, const WaitLimit& limit) : channel_(channel), limit_(limit) {}

  ssize_t write(const char* bytes, size_t size) override {
    channel_.send({bytes, size}, limit_);
    return static_cast<ssize_t>(size);
  }
  ssize_t read(char* into, size_t size) override {
    if (BootClock::now() >= limit_.deadline) throw Error("timed out");
    return static_cast<ssize_t>(channel_.receive({into, size}, limit_));
  }

 private:
  Channel& channel_;
  WaitLimit limit_;
};

}  // namespace

std::string Link::text() const { return fmt::format("{}://{}{}", scheme, address.text(), target); }

std::string as_target(std::string_view path) {
  std::string target = path.starts_with('/') ? "" : "/";
  for (const char letter : path.substr(0, path.find('#'))) {
    const auto code = static_cast<unsigned char>(letter);
    target += code > ' ' && code < 0x7f ? std::string{letter} : fmt::format("%{:02X}", code);
  }
  return target;
}

bool is_link(std::string_view text) {
  const std::string lower = to_lower(text);
  return lower.starts_with("http://") || lower.starts_with("https://");
}

Link parse_link(std::string_view text) {
  if (!is_link(text)) throw Error("the URL must start with http:// or https://");
  const std::string_view origin = text.substr(0, text.find_first_of("/?#", text.find("//") + 2));
  const Url url = parse_url(origin);
  if (origin.find('@') != std::string_view::npos) {
    throw Error("the URL must not hold a user or a password");
  }
  return {url.scheme, url.address, as_target(text.substr(origin.size()))};
}

Link follow(const Link& from, std::string_view location) {
  if (is_link(location)) return parse_link(location);
  if (location.starts_with("//")) return parse_link(fmt::format("{}:{}", from.scheme, location));
  std::string base = location.starts_with('/') ? "" : from.target.substr(0, from.target.find('?'));
  if (!base.empty() && !location.starts_with('?')) base.resize(base.rfind('/') + 1);
  while (location.starts_with("./") || location.starts_with("../")) {
    if (location.starts_with("..") && base.size() > 1) {
      base.resize(base.rfind('/', base.size() - 2) + 1);
    }
    location.remove_prefix(location.find('/') + 1);
  }
  return {from.scheme, from.address, as_target(base.append(location))};
}

Visit visit(const char* method, const Link& link, const HeaderList& headers, Instant deadline) {
  httplib::Request request;
  request.method = method;
  request.path = link.target;
  request.headers.insert(headers.begin(), headers.end());
  for (const auto& [name, value] :
       HeaderList{{"Host", link.address.text()}, {"Accept", "*/*"}, {"Connection", "close"}}) {
    if (!request.has_header(name)) request.headers.emplace(name, value);
  }
  std::size_t received = 0;
  request.content_receiver = [&](const char*, size_t size, size_t, size_t) {
    received += size;
    return received < kBodyToRead;
  };

  const WaitLimit limit{.deadline = deadline};
  Channel channel{link.address, limit};
  if (link.scheme == "https") {
    channel.start_tls(make_tls_context({.skip_verification = true}), link.address.host, limit);
  }
  VisitStream stream{channel, limit};
  httplib::Response response;
  const httplib::Error error = internals::ClientCodec{}.exchange(stream, request, response);
  if (error == httplib::Error::InvalidHeaders) throw Error("a header is not valid in HTTP");
  if (error != httplib::Error::Success && error != httplib::Error::Canceled) {
    throw Error("the reply was cut short or is not HTTP");
  }
  return {response.status, response.get_header_value("Location")};
}

}  // namespace leasehold::http
