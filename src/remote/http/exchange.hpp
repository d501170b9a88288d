#pragma once

#include <memory>

#include "remote/http/download.hpp"
#include "remote/http/http.hpp"
#include "remote/http/link_meter.hpp"

namespace marquet {

/// What makes an exchange the download of an object's bytes.
struct DownloadOptions {
  /// Takes the bodies of successful replies. A try that is cut short resumes where it stopped.
  std::shared_ptr<Download> download;

  /// Is told what each try cost.
  std::shared_ptr<LinkMeter> meter;
  bool hedge = false;

  /// Where redirects led last time, to be tried first. May be empty.
  std::string shortcut;

  /// Whether the request's own host redirects to a URL that is signed for the range that it was
  /// asked for. It is then asked for none. A refusal of the shortcut is taken as a sign of that.
  bool signs_ranges = false;
};

/// As `send`. If the response is a success, the download is finished.
void exchange(HttpRequest request, HttpOptions options, DownloadOptions download, const Call& call,
              Callback<HttpResponse> done);

}  // namespace marquet
