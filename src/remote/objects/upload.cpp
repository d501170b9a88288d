#include "remote/objects/upload.hpp"

#include <algorithm>
#include <mutex>
#include <thread>

#include "base/async/task_scheduler.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "marquet/loop.hpp"
#include "storage/guarded_sink.hpp"

namespace marquet {
namespace {

constexpr std::uint64_t bytes_in_flight = 48 << 20;
constexpr std::chrono::seconds time_to_abort{5};
constexpr std::chrono::milliseconds time_between_aborts{200};
constexpr std::string_view in_doubt = "it was sent again, and whether it was written is unknown";

/// What the parts of an upload report to. Safe from any thread.
class Parts {
 public:
  /// The index of a part that is about to be sent.
  std::size_t add() {
    const std::lock_guard lock(mutex_);
    ++in_flight_;
    receipts_.emplace_back();
    return receipts_.size() - 1;
  }

  void record(std::size_t index, Result<std::string> receipt) {
    const std::lock_guard lock(mutex_);
    --in_flight_;
    if (receipt.ok()) receipts_[index] = receipt.value();
    if (!receipt.ok() && !error_) error_ = receipt.error();
  }

  /// Throws if a part has failed.
  std::size_t in_flight() const {
    const std::lock_guard lock(mutex_);
    if (error_) throw Error(*error_);
    return in_flight_;
  }

  /// Only once none is in flight.
  const std::vector<std::string>& receipts() const { return receipts_; }

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> receipts_;
  std::size_t in_flight_ = 0;
  std::optional<Error> error_;
};

class Upload final : public GuardedSink {
 public:
  Upload(std::unique_ptr<UploadProtocol> protocol, std::shared_ptr<const Server> server,
         UploadOptions options)
      : GuardedSink(options.name),
        protocol_(std::move(protocol)),
        server_(std::move(server)),
        options_(std::move(options)),
        rules_(protocol_->part_rules()) {}

  ~Upload() override { discard(); }

 private:
  using Author = UploadProtocol::Author;
  using Refusal = UploadProtocol::Refusal;

  void append(Buffer bytes) override {
    for (ByteSpan rest = bytes.span(); !rest.empty();) {
      if (part_.size() == rules_.bytes) send_part();
      const std::size_t count = std::min(rest.size(), rules_.bytes - part_.size());
      // A small object is not worth a whole part's memory.
      if (part_.size() + count > rules_.bytes / 8) part_.reserve(rules_.bytes);
      part_.append(rest.first(count));
      rest = rest.subspan(count);
    }
  }

  std::string publish() override {
    if (!is_open_) return version_after(protocol_->put_whole(part_.finish()));
    if (!rules_.is_stream) send_part();
    wait_for_parts(0);
    std::string version = version_after(protocol_->complete(parts_->receipts(), part_.finish()));
    is_open_ = false;
    return version;
  }

  /// Stops the parts in flight and has the server drop the others, waiting only briefly for that.
  void discard() noexcept override {
    if (!is_open_ || process_.inherited()) return;
    tasks_.reset();
    Result<std::size_t> in_flight = attempt([&] { return parts_->in_flight(); });
    call_->cancel();
    loop_->close(call_->runtime().executor);
    const InterruptScope uninterrupted([] {});
    // A part that the server is still storing can outlive an abort, and S3 advises another then.
    const bool may_be_storing = !rules_.is_stream && (!in_flight.ok() || in_flight.value() != 0);
    if (send_abort() && may_be_storing) {
      std::this_thread::sleep_for(time_between_aborts);
      send_abort();
    }
    is_open_ = false;
  }

  /// Whether the server answered.
  bool send_abort() const {
    Result<bool> answered = attempt([&] {
      const std::optional<HttpRequest> request = protocol_->abort_request();
      if (!request) return false;
      const auto start = [&](const Call& call, Callback<HttpResponse> done) {
        send(*request, server_->http, call, std::move(done));
      };
      wait_for<HttpResponse>(start, {.timeout = time_to_abort});
      return true;
    });
    return answered.ok() && answered.value();
  }

  /// The object's version if this try or an earlier one did publish it. Otherwise it throws.
  std::string version_after(const HttpResponse& reply) const {
    if (reply.ok()) return protocol_->version_in(reply);
    if (!reply.repeated) refuse(reply);
    const HttpResponse found = inspect_after(reply);
    const Author author = found.ok() ? protocol_->author_in(found, tell()) : Author::another;
    if (author == Author::this_upload) return protocol_->version_in(found);
    if (author == Author::unknown) fail_in_doubt(server_->explain(reply));
    // An earlier try may have landed, and been replaced in its turn.
    if (options_.replaces && protocol_->meaning_of(reply) == Refusal::unmet_condition) {
      fail(ErrorKind::io, "{}", in_doubt);
    }
    refuse(reply);
  }

  [[noreturn]] void refuse(const HttpResponse& refusal) const {
    const Refusal meaning = protocol_->meaning_of(refusal);
    if (meaning == Refusal::unmet_condition && !options_.overwrite) fail_exists();
    if (meaning == Refusal::unmet_condition && options_.replaces) fail_superseded();
    const Error error = server_->explain(refusal);
    if (meaning != Refusal::lost_parts) throw Error(error);
    // The parts are spent, so only the caller can try again.
    throw Error(ErrorKind::conflict,
                fmt::format("{}; another write raced with it, so write it again", error.what()),
                true);
  }

  [[noreturn]] static void fail_in_doubt(const Error& cause) {
    throw Error(ErrorKind::io, fmt::format("{}: {}", in_doubt, cause.what()), cause.retryable());
  }

  /// What is at the destination, or a 404. Any other outcome leaves the earlier tries in doubt.
  HttpResponse inspect_after(const HttpResponse& refusal) const {
    try {
      HttpResponse found = send_and_wait(protocol_->inspection(), server_->http);
      if (found.ok() || found.status == 404) return found;
      throw server_->explain(is_transient(refusal) ? refusal : found);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::cancelled || error.kind() == ErrorKind::external) throw;
      fail_in_doubt(error);
    }
  }

  void begin() {
    // Only to fail early: the condition on completing is what decides.
    if (!options_.overwrite && send_and_wait(protocol_->inspection(), server_->http).ok()) {
      fail_exists();
    }
    if (const auto reply = protocol_->begin(); reply && !reply->ok()) refuse(*reply);
    process_ = {};
    call_.emplace(CallOptions{.caller = loop_});
    tasks_.emplace(call_->runtime());
    is_open_ = true;
  }

  void send_part() {
    if (!is_open_) begin();
    const std::uint64_t at_once = std::max<std::uint64_t>(bytes_in_flight / rules_.bytes, 2);
    wait_for_parts(rules_.is_stream ? 0 : at_once - 1);
    const std::size_t index = parts_->add();
    if (index == rules_.most) {
      fail(ErrorKind::limit_exceeded, "it needs over {} parts of {} (raise part_bytes)", index,
           format_bytes(rules_.bytes));
    }
    tasks_->post(unsent_, [this, index, bytes = part_.finish()] {
      if (const auto error = failure_of([&] { start_part(index, bytes); }))
        parts_->record(index, *error);
    });
  }

  void start_part(std::size_t index, Buffer bytes) const {
    UploadProtocol::Part part = protocol_->part(index, std::move(bytes));
    HttpOptions http = server_->http;
    http.retry_if = std::move(part.retry_if);
    send(std::move(part.request), std::move(http), *call_,
         [receipt = std::move(part.receipt), parts = parts_, loop = loop_,
          index](Result<HttpResponse> response) {
           parts->record(index, attempt([&] { return receipt(response.value()); }));
           loop->wake();
         });
  }

  void wait_for_parts(std::size_t most_left) {
    if (process_.inherited()) {
      fail(ErrorKind::closed, "the upload belongs to the process that this one was forked from");
    }
    if (parts_->in_flight() > most_left) tasks_->wait(unsent_);
    loop_->run_until([&] { return parts_->in_flight() <= most_left; });
  }

  const std::unique_ptr<UploadProtocol> protocol_;
  const std::shared_ptr<const Server> server_;
  const UploadOptions options_;
  const UploadProtocol::PartRules rules_;
  BufferBuilder part_;

  bool is_open_ = false;  // Whether the server may hold parts that are not yet published.
  ProcessMark process_;
  const std::shared_ptr<Parts> parts_ = std::make_shared<Parts>();
  const std::shared_ptr<Loop> loop_ = std::make_shared<Loop>();
  std::optional<Call> call_;
  TaskScheduler::Group unsent_;
  std::optional<TaskScheduler> tasks_;  // Last, so that its tasks end before what they use does.
};

}  // namespace

std::unique_ptr<Sink> upload_by(std::unique_ptr<UploadProtocol> protocol,
                                std::shared_ptr<const Server> server, UploadOptions options) {
  if (options.part_bytes < smallest_part || options.part_bytes > largest_part) {
    fail(ErrorKind::invalid_argument, "part_bytes must be from 5 MiB to 5 GiB");
  }
  return std::make_unique<Upload>(std::move(protocol), std::move(server), std::move(options));
}

HttpResponse send_to_publish(HttpRequest request, HttpOptions http, std::size_t parts,
                             std::function<bool(const HttpResponse&)> retry_if) {
  http.publishes = true;
  http.retry_if = std::move(retry_if);
  http.stall_timeout *= static_cast<std::int64_t>(1 + parts / 100);
  return send_and_wait(std::move(request), std::move(http));
}

KeyValues without_headers(KeyValues headers, std::initializer_list<std::string_view> starts) {
  std::erase_if(headers, [&](const auto& header) {
    const std::string name = to_lower(header.first);
    return std::ranges::any_of(starts, [&](auto start) { return name.starts_with(start); });
  });
  return headers;
}

}  // namespace marquet
