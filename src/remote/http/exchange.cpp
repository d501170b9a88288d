#include "remote/http/exchange.hpp"

#include <algorithm>
#include <cmath>
#include <list>

#include "base/fail.hpp"

#include "remote/http/transfer.hpp"
#include "remote/http/url.hpp"

namespace marquet {
namespace {

using Clock = Network::Clock;
using Seconds = std::chrono::duration<double>;

constexpr Seconds first_backoff{0.025};
constexpr Seconds longest_backoff{5};

/// How long to go on trying a server to which no connection can be made.
constexpr Seconds patience_to_connect{1};
constexpr int most_redirects = 10;
constexpr int most_corrections = 3;
constexpr std::size_t most_tries_at_once = 4;
constexpr std::size_t refusal_bytes = 64 << 10;

Clock::time_point after(Clock::time_point start, Seconds delay) {
  return start + std::chrono::duration_cast<Clock::duration>(delay);
}

/// Between 0 and 1. The clock's last digits differ between requests and processes, which is all
/// that jitter needs.
double jitter() {
  const auto ticks = static_cast<std::uint64_t>(Clock::now().time_since_epoch().count());
  return static_cast<double>((ticks * 0x9E3779B97F4A7C15) >> 11) * 0x1p-53;
}

bool is_redirect(const HttpResponse& response) {
  const int status = response.status;
  return (status == 301 || status == 302 || status == 303 || status == 307 || status == 308) &&
         !response.header("location").empty();
}

/// One request, through all its tries, redirects and hedges. It lives on the network's thread, and
/// owns itself until it has called `done`.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(Network& network, HttpRequest request, HttpOptions options, DownloadOptions download,
           Call call, Callback<HttpResponse> done)
      : network_(network),
        request_(std::move(request)),
        options_(std::move(options)),
        download_(std::move(download)),
        call_(std::move(call)),
        done_(std::move(done)) {}

  void start() {
    self_ = shared_from_this();
    guarded([&] {
      call_.check();
      const auto stop = on_network([this] { call_.check(); });
      cancel_token_ = call_.on_cancel(stop);
      if (const auto deadline = call_.deadline()) deadline_timer_.set(*deadline, stop);
      if (!download_.shortcut.empty()) {
        const Url target = Url::parse(download_.shortcut);
        route_ = {target.text(), target.origin() == Url::parse(request_.url).origin(), 1};
      }
      begin_try(false);
    });
  }

 private:
  /// Where redirects have led.
  struct Route {
    std::string url;      // Empty for the request's own.
    bool trusted = true;  // Whether every hop stayed on the request's own host.
    int hops = 0;
  };

  struct Try final : Transfer::Observer {
    Try(Exchange& owner, Route to) : exchange(owner), route(std::move(to)) {}

    void on_start() override { exchange.plan_hedge(); }
    bool on_body(ByteSpan bytes) override { return exchange.receive(*this, bytes); }
    void on_end(std::optional<Error> error) override {
      exchange.guarded([&] { exchange.end_try(*this, std::move(error)); });
    }

    Exchange& exchange;
    const Route route;
    std::optional<Transfer> transfer;            // Nothing while it is being authorized.
    std::optional<Download::Position> position;  // Set once its body goes to the download.
    bool gained = false;                         // Whether it brought bytes that no try had.
    bool only_resolves = false;  // Whether it asks for no range, and expects a redirect.
    BufferBuilder body;
  };

  /// Runs `work` unless the exchange is over, and ends it with what that throws.
  template <typename Work>
  void guarded(const Work& work) {
    const std::shared_ptr<Exchange> alive = self_;
    if (!alive) return;
    try {
      work();
    } catch (...) {
      if (self_) finish(Error::current());
    }
  }

  /// What any thread may call, at any time, to have `work` run here.
  std::function<void()> on_network(std::function<void()> work) {
    return [&network = network_, weak = weak_from_this(), work = std::move(work)] {
      network.post([weak, work] {
        if (const auto self = weak.lock()) self->guarded(work);
      });
    };
  }

  void begin_try(bool hedge) {
    call_.check();
    Try& attempt = tries_.emplace_back(*this, route_);
    HttpRequest request = request_;
    if (!route_.url.empty()) request.url = route_.url;
    if (!route_.trusted) request.headers.clear();
    attempt.only_resolves = download_.signs_ranges && route_.trusted;
    if (download_.download && !attempt.only_resolves) {
      download_.download->add_headers(request.headers);
    }
    if (!options_.authorizer || !route_.trusted) {
      return send(attempt, std::move(request), hedge);
    }
    const auto outcome = std::make_shared<std::optional<Result<HttpRequest>>>();
    const auto resume = on_network(
        [this, &attempt, hedge, outcome] { send(attempt, std::move(**outcome).value(), hedge); });
    options_.authorizer->authorize(std::move(request), call_,
                                   [outcome, resume](Result<HttpRequest> authorized) {
                                     outcome->emplace(std::move(authorized));
                                     resume();
                                   });
  }

  void send(Try& attempt, HttpRequest request, bool hedge) {
    sent_to_ = request.url;
    attempt.transfer.emplace(network_, std::move(request), options_, hedge, attempt);
  }

  bool receive(Try& attempt, ByteSpan bytes) {
    const MemoryScope memory(call_.runtime().memory);
    const HttpResponse& head = attempt.transfer->response();
    if (attempt.only_resolves && head.ok()) return false;
    if (download_.download && head.ok()) {
      Download& download = *download_.download;
      if (!attempt.position) attempt.position = download.begin(head);
      const std::uint64_t before = download.received();
      const bool wanted = download.receive(*attempt.position, bytes);
      attempt.gained |= download.received() > before;
      return wanted;
    }
    if (!head.ok()) {
      bytes = bytes.first(std::min(bytes.size(), refusal_bytes - attempt.body.size()));
    } else if (attempt.body.size() + bytes.size() > options_.max_body_bytes) {
      fail(ErrorKind::limit_exceeded, "the reply is over {} bytes long", options_.max_body_bytes);
    }
    attempt.body.append(bytes);
    return head.ok() || attempt.body.size() < refusal_bytes;
  }

  void end_try(Try& attempt, std::optional<Error> error) {
    if (const int sendings = attempt.transfer->sendings(); sendings > 1) {
      call_.count(&Stats::retries, static_cast<std::uint64_t>(sendings - 1));
      log("retried", "a kept connection was closed");
      reached_server_ = true;
    }
    if (attempt.body.size() == refusal_bytes && !attempt.transfer->response().ok()) error.reset();
    if (attempt.only_resolves && attempt.transfer->response().ok()) {
      // The host has the bytes itself.
      download_.signs_ranges = false;
      const Route here = attempt.route;
      tries_.remove_if([&](const Try& other) { return &other == &attempt; });
      route_ = here;
      return begin_try(false);
    }
    if (download_.download && attempt.transfer->response().ok()) {
      if (!error) download_.download->end(attempt.position, attempt.transfer->response());
      if (download_.download->finished()) return succeed(attempt);
      if (!error) error.emplace(ErrorKind::io, "the reply ended early", true);
    }
    HttpResponse response = std::move(attempt.transfer->response());
    response.body = attempt.body.finish();
    response.repeated = reached_server_;
    const Route route = attempt.route;
    const bool connected = attempt.transfer->sendings() > 0;
    const bool gained = attempt.gained;
    tries_.remove_if([&](const Try& other) { return &other == &attempt; });
    if (error) return handle_fault(*error, connected, gained);
    handle_reply(std::move(response), route);
  }

  void succeed(Try& attempt) {
    Transfer& transfer = *attempt.transfer;
    download_.meter->record(transfer.latency(), transfer.body_bytes(), transfer.body_time());
    finish(std::move(transfer.response()));
  }

  void handle_fault(const Error& error, bool connected, bool gained) {
    if (!error.retryable()) return finish(error);
    reached_server_ |= connected;
    if (connected) {
      give_up_connecting_.reset();
    } else if (!give_up_connecting_) {
      give_up_connecting_ = after(Clock::now(), patience_to_connect);
    }
    if (gained) return retry_after(Seconds(0), error.what());
    if (leave_shortcut()) return;
    const bool unreachable = give_up_connecting_ && Clock::now() > *give_up_connecting_;
    const bool may_repeat = options_.idempotent || !connected;
    if (++failures_ < options_.max_tries && may_repeat && !unreachable)
      return retry_after(backoff(), error.what());
    if (!tries_.empty()) return;
    const std::string tries = failures_ > 1 ? fmt::format(" ({} tries)", failures_) : "";
    const char* doubt =
        options_.publishes && reached_server_ ? "; whether it was written is unknown" : "";
    finish(Error(error.kind(), error.what() + tries + doubt, true));
  }

  void handle_reply(HttpResponse response, const Route& route) {
    give_up_connecting_.reset();
    const auto status = [&] { return fmt::format("HTTP {}", response.status); };
    const bool may_pass = options_.idempotent ? is_transient(response) : is_throttled(response);
    if (may_pass || (options_.retry_if && options_.retry_if(response))) {
      reached_server_ = true;
      if (++failures_ < options_.max_tries) {
        const Seconds asked = wait_asked_by(response);
        return retry_after(std::max(backoff(), std::min(asked, longest_backoff)), status());
      }
      if (!tries_.empty()) return;
    } else if (!response.ok() && route.trusted && options_.authorizer &&
               corrections_ < most_corrections && options_.authorizer->learn_from(response)) {
      ++corrections_;
      return retry_after(Seconds(0), status());
    } else if (is_redirect(response) && (request_.method == "GET" || request_.method == "HEAD")) {
      return follow(response, route);
    } else if (!response.ok() && leave_shortcut()) {
      download_.signs_ranges |= response.status == 403 && !route.trusted;
      return;
    }
    finish(std::move(response));
  }

  void follow(const HttpResponse& redirect, const Route& route) {
    if (route.hops == most_redirects) {
      fail(ErrorKind::io, "the server redirected it more than {} times", most_redirects);
    }
    const Url from = Url::parse(redirect.url);
    Result<Url> target = attempt([&] { return from.resolve(redirect.header("location")); });
    if (!target.ok()) fail(ErrorKind::io, "the server redirected it to what is no HTTP(S) URL");
    const Url& to = target.value();
    if (from.scheme == "https" && to.scheme != "https") {
      fail(ErrorKind::io, "the server redirected it from HTTPS to plain HTTP");
    }
    route_ = {to.text(), route.trusted && to.origin() == from.origin(), route.hops + 1};
    begin_try(false);
  }

  /// A place that was redirected to may have expired, as presigned URLs do.
  bool leave_shortcut() {
    if (std::exchange(download_.shortcut, {}).empty()) return false;
    route_ = {};
    retry_after(Seconds(0), "the place that it was redirected to failed");
    return true;
  }

  Seconds backoff() const {
    return jitter() * std::min(longest_backoff, first_backoff * std::exp2(failures_ - 1));
  }

  void log(std::string_view action, std::string_view cause) const {
    call_.log(fmt::format("{} {} {}: {}", action, request_.method,
                          printable(Url::parse(sent_to_).name()), cause));
  }

  void retry_after(Seconds delay, std::string cause) {
    next_try_timer_.set(after(Clock::now(), delay), [this, cause = std::move(cause)] {
      guarded([&] {
        if (tries_.size() >= most_tries_at_once) return;
        call_.count(&Stats::retries);
        log("retrying", cause);
        begin_try(!tries_.empty());
      });
    });
  }

  /// Each further hedge waits twice as long as the one before.
  Seconds hedge_delay() const { return download_.meter->hedge_delay() * std::exp2(hedges_); }

  void plan_hedge() {
    if (download_.hedge && options_.max_tries > 1) hedge_at(after(Clock::now(), hedge_delay()));
  }

  void hedge_at(Clock::time_point when) {
    hedge_timer_.set(when, [this] { guarded([&] { hedge_if_silent(); }); });
  }

  void hedge_if_silent() {
    if (tries_.empty() || tries_.size() >= most_tries_at_once) return;
    Clock::time_point latest;
    for (const Try& attempt : tries_) {
      // One that has not started yet plans the next hedge when it does.
      if (!attempt.transfer || !attempt.transfer->last_progress()) return;
      latest = std::max(latest, *attempt.transfer->last_progress());
    }
    const Clock::time_point due = after(latest, hedge_delay());
    if (due > Clock::now()) return hedge_at(due);
    if (!download_.meter->take_hedge()) return plan_hedge();
    ++hedges_;
    call_.count(&Stats::hedges);
    log("hedging", fmt::format("silent for {:.3f} s", Seconds(Clock::now() - latest).count()));
    begin_try(true);
  }

  void finish(Result<HttpResponse> result) {
    if (!call_.cancelled()) call_.time_request(began_);
    tries_.clear();
    for (Timer* timer : {&deadline_timer_, &next_try_timer_, &hedge_timer_}) timer->stop();
    cancel_token_ = nullptr;
    self_ = nullptr;
    const MemoryScope memory(call_.runtime().memory);
    done_(std::move(result));
  }

  Network& network_;
  const HttpRequest request_;
  const HttpOptions options_;
  DownloadOptions download_;
  const Call call_;
  const Callback<HttpResponse> done_;

  const Clock::time_point began_ = Clock::now();
  std::shared_ptr<Exchange> self_;
  std::shared_ptr<void> cancel_token_;
  Timer deadline_timer_{network_};
  Timer next_try_timer_{network_};
  Timer hedge_timer_{network_};

  std::list<Try> tries_;
  Route route_;
  std::string sent_to_;  // The last try's URL, which may hold a signature.
  int failures_ = 0;
  int corrections_ = 0;
  int hedges_ = 0;
  bool reached_server_ = false;
  std::optional<Clock::time_point> give_up_connecting_;
};

}  // namespace

void exchange(HttpRequest request, HttpOptions options, DownloadOptions download, const Call& call,
              Callback<HttpResponse> done) {
  Result<Network*> network = attempt([] { return &Network::get(); });
  if (!network.ok()) return done(network.error());
  network.value()->post([network = network.value(), request = std::move(request),
                         options = std::move(options), download = std::move(download), call,
                         done = std::move(done)]() mutable {
    std::make_shared<Exchange>(*network, std::move(request), std::move(options),
                               std::move(download), call, std::move(done))
        ->start();
  });
}

}  // namespace marquet
