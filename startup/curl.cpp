// libcurl brings thirty other libraries, which take 10 ms to load. These stand in for its
// functions, and load it when the first is called.

#include <curl/curl.h>
#include <dlfcn.h>

#include <atomic>
#include <cstdarg>
#include <string>

#include "marquet/error.hpp"

namespace {

void* find_in_libcurl(const char* name) {
  void* const library = dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);
  void* const function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function != nullptr) return function;
  throw marquet::Error(marquet::ErrorKind::io, std::string("cannot load libcurl: ") + dlerror());
}

/// It takes no lock of its own, which the child of a `fork` could find held.
template <auto StandIn>
auto loaded(const char* name) {
  static constinit std::atomic<void*> function = nullptr;
  if (function == nullptr) function = find_in_libcurl(name);
  return reinterpret_cast<decltype(StandIn)>(function.load());
}

/// An option's number tells the type of its value.
template <typename Set, typename Handle, typename Option>
auto set_option(Set set, Handle* handle, Option option, std::va_list value) {
  const int type = static_cast<int>(option) / CURLOPTTYPE_OBJECTPOINT * CURLOPTTYPE_OBJECTPOINT;
  if (type == CURLOPTTYPE_LONG) return set(handle, option, va_arg(value, long));
  if (type == CURLOPTTYPE_OFF_T) return set(handle, option, va_arg(value, curl_off_t));
  return set(handle, option, va_arg(value, void*));
}

/// It became const in libcurl 8.
template <typename Handle, typename... Rest>
Handle first_parameter(CURLUcode (*)(Handle, Rest...));
using UrlToRead = decltype(first_parameter(curl_url_get));

}  // namespace

#define LOADED(function) loaded<(function)>(#function)

// The header's own macros of these names only check their arguments.
#undef curl_easy_getinfo
#undef curl_easy_setopt
#undef curl_multi_setopt
#undef curl_share_setopt

CURL* curl_easy_init() { return LOADED(curl_easy_init)(); }

void curl_easy_cleanup(CURL* curl) { LOADED(curl_easy_cleanup)(curl); }

const char* curl_easy_strerror(CURLcode code) { return LOADED(curl_easy_strerror)(code); }

void curl_free(void* p) { LOADED(curl_free)(p); }

time_t curl_getdate(const char* p, const time_t* unused) { return LOADED(curl_getdate)(p, unused); }

CURLcode curl_global_init(long flags) { return LOADED(curl_global_init)(flags); }

CURLM* curl_multi_init() { return LOADED(curl_multi_init)(); }

CURLMcode curl_multi_add_handle(CURLM* multi_handle, CURL* curl_handle) {
  return LOADED(curl_multi_add_handle)(multi_handle, curl_handle);
}

CURLMcode curl_multi_remove_handle(CURLM* multi_handle, CURL* curl_handle) {
  return LOADED(curl_multi_remove_handle)(multi_handle, curl_handle);
}

CURLMsg* curl_multi_info_read(CURLM* multi_handle, int* msgs_in_queue) {
  return LOADED(curl_multi_info_read)(multi_handle, msgs_in_queue);
}

CURLMcode curl_multi_socket_action(CURLM* multi_handle, curl_socket_t s, int ev_bitmask,
                                   int* running_handles) {
  return LOADED(curl_multi_socket_action)(multi_handle, s, ev_bitmask, running_handles);
}

CURLMcode curl_multi_timeout(CURLM* multi_handle, long* milliseconds) {
  return LOADED(curl_multi_timeout)(multi_handle, milliseconds);
}

CURLSH* curl_share_init() { return LOADED(curl_share_init)(); }

curl_slist* curl_slist_append(curl_slist* list, const char* data) {
  return LOADED(curl_slist_append)(list, data);
}

void curl_slist_free_all(curl_slist* list) { LOADED(curl_slist_free_all)(list); }

CURLU* curl_url() { return LOADED(curl_url)(); }

void curl_url_cleanup(CURLU* handle) { LOADED(curl_url_cleanup)(handle); }

CURLUcode curl_url_get(UrlToRead handle, CURLUPart what, char** part, unsigned flags) {
  return LOADED(curl_url_get)(handle, what, part, flags);
}

CURLUcode curl_url_set(CURLU* handle, CURLUPart what, const char* part, unsigned flags) {
  return LOADED(curl_url_set)(handle, what, part, flags);
}

CURLcode curl_easy_setopt(CURL* curl, CURLoption option, ...) {
  const auto set = LOADED(curl_easy_setopt);
  std::va_list value;
  va_start(value, option);
  const CURLcode code = set_option(set, curl, option, value);
  va_end(value);
  return code;
}

CURLMcode curl_multi_setopt(CURLM* multi_handle, CURLMoption option, ...) {
  const auto set = LOADED(curl_multi_setopt);
  std::va_list value;
  va_start(value, option);
  const CURLMcode code = set_option(set, multi_handle, option, value);
  va_end(value);
  return code;
}

CURLSHcode curl_share_setopt(CURLSH* share, CURLSHoption option, ...) {
  const auto set = LOADED(curl_share_setopt);
  std::va_list value;
  va_start(value, option);
  const CURLSHcode code = option == CURLSHOPT_SHARE || option == CURLSHOPT_UNSHARE
                              ? set(share, option, va_arg(value, int))
                              : set(share, option, va_arg(value, void*));
  va_end(value);
  return code;
}

CURLcode curl_easy_getinfo(CURL* curl, CURLINFO info, ...) {
  const auto get = LOADED(curl_easy_getinfo);
  std::va_list place;
  va_start(place, info);
  const CURLcode code = get(curl, info, va_arg(place, void*));
  va_end(place);
  return code;
}
