#pragma once

#include <httplib.h>

#include <climits>
#include <locale>
#include <mutex>
#include <string>
#include <string_view>

// Every use of cpp-httplib beyond its documented interface.
//
// The library parses HTTP for us, but we own the sockets. Its server holds a thread for each
// connection, and its client has no deadline for a whole request and silently resends writes. No
// documented call works on bytes that it didn't read itself, hence this file.
//
// tests/unit/httplib_test.cpp pins what each of these relies on. Run it on a newer version before
// allowing that in meson.build.
namespace leasehold::http::internals {

// How the calls below get and give bytes. This fills in the parts that we have no use for.
class Stream : public httplib::Stream {
 public:
  [[nodiscard]] bool is_readable() const final { return true; }
  [[nodiscard]] bool wait_readable() const final { return true; }
  [[nodiscard]] bool wait_writable() const final { return true; }
  [[nodiscard]] socket_t socket() const final { return INVALID_SOCKET; }
  [[nodiscard]] time_t duration() const final { return 0; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const final {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const final {}
};

// Reads up to the empty line and no further. The server's own entry point would also route the
// request, answer it at once, and refuse Accept values that real clients send.
inline bool read_headers(Stream& stream, httplib::Headers& headers) {
  return httplib::detail::read_headers(stream, headers);
}

// Reads the body that the headers announce, chunked or not, and no further. Returns 200, 400 if it
// is malformed, or 413 if it is over the limit.
inline int read_body(Stream& stream, httplib::Request& request, std::size_t limit) {
  const auto keep = [&](const char* bytes, size_t size, size_t, size_t) {
    request.body.append(bytes, size);
    return true;
  };
  int status = 200;
  httplib::detail::read_content(stream, request, limit, status, nullptr, keep, false);
  return status;
}

// The documented interface can write a query, but not read one.
inline httplib::Params parse_query(std::string_view text) {
  httplib::Params parameters;
  httplib::detail::parse_query_text(text.data(), text.size(), parameters);
  return parameters;
}

// Writes one request to a stream and reads its reply, and never sends it twice.
class ClientCodec : private httplib::ClientImpl {
 public:
  ClientCodec() : ClientImpl("") {
    static std::once_flag primed;
    std::call_once(primed, prime_locale);
    set_path_encode(false);
    set_decompress(false);
  }

  httplib::Error exchange(Stream& stream, httplib::Request& request, httplib::Response& response) {
    httplib::Error error = httplib::Error::Success;
    if (process_request(stream, request, response, false, error)) return httplib::Error::Success;
    return error == httplib::Error::Success ? httplib::Error::Unknown : error;
  }

 private:
  // It compiles a regex on each thread, which fills a shared libstdc++ table with no lock.
  static void prime_locale() {
    const auto& letters = std::use_facet<std::ctype<char>>(std::locale{});
    for (int code = 0; code <= UCHAR_MAX; ++code) letters.narrow(static_cast<char>(code), '\0');
    letters.widen(' ');
  }
};

}  // namespace leasehold::http::internals
