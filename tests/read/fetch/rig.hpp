#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "marquet/cache.hpp"
#include "marquet/file.hpp"

namespace marquet::test {

/// The `text` of the row with this `id`.
std::string text_of(std::int64_t id, std::size_t length = 100);

/// Rows with ids from `first`, 100 to a page and 5,000 to a row group.
Buffer make_file(std::int64_t rows, std::int64_t first = 0, Codec codec = Codec::zstd,
                 std::size_t text_length = 100);

/// One file of 20,000 rows, written once.
const Buffer& sample_file();
inline constexpr std::int64_t sample_rows = 20'000;

std::shared_ptr<Cache> make_cache(std::uint64_t memory_bytes = 64 << 20);
Scan lookup(const File& file, std::int64_t id);

/// The ids in batches of `id` and `text`. A row whose text is not its own gives -1.
std::vector<std::int64_t> ids_of(const std::vector<Batch>& batches);

/// An object in memory whose replies a test can hold back or spoil. Each reply is a copy.
class TestSource final : public Source, public std::enable_shared_from_this<TestSource> {
 public:
  explicit TestSource(Buffer bytes, std::string identity = "", std::string version = "1");

  std::string name() const override { return "test"; }
  std::string identity() const override { return identity_; }
  void read_tail(std::uint64_t length, const Call& call, Callback<Tail> done) override;
  void read(std::vector<ByteRange> ranges, const std::string& version, const Call& call,
            RangeCallback done) override;

  void hold();

  /// Sends the replies that are held, and later ones at once.
  void release();

  /// Whether any reply's memory is still in use.
  bool replies_alive() const { return alive_.use_count() > 1; }

  /// May change a reply's bytes, or throw. Set it while nothing is being read.
  std::function<void(std::string&)> spoil;
  std::atomic<std::size_t> requests = 0;

 private:
  Buffer copy(ByteRange range);

  Buffer bytes_;
  std::string identity_;
  std::string version_;
  std::shared_ptr<int> alive_ = std::make_shared<int>();
  std::mutex mutex_;
  std::optional<std::vector<std::function<void()>>> held_;
};

/// Runs tasks only when it is told to, so a test decides the order of events.
class ManualExecutor final : public Executor {
 public:
  void post(std::function<void()> task) override { tasks_.push_back(std::move(task)); }
  std::size_t concurrency() const override { return 1; }
  void run_all();

 private:
  std::deque<std::function<void()>> tasks_;
};

/// Takes its memory from `operator new`, and can refuse one request. For one thread.
class CountingMemory final : public MemoryResource {
 public:
  void* allocate(std::size_t size) override {
    const std::size_t number = allocations++;
    if (number == refuse_at || (number > refuse_at && goes_on_refusing)) return nullptr;
    bytes += size;
    return operator new(size);
  }
  void deallocate(void* memory, std::size_t size) noexcept override {
    bytes -= size;
    operator delete(memory);
  }

  std::size_t bytes = 0;
  std::size_t allocations = 0;
  std::size_t refuse_at = SIZE_MAX;
  bool goes_on_refusing = false;
};

/// Opens on `executor`, which also becomes the file's.
File open_on(const std::shared_ptr<ManualExecutor>& executor, std::shared_ptr<Source> source,
             OpenOptions options);

/// A run of a scan that reads on by itself, through callbacks. For one thread.
class Running {
 public:
  explicit Running(const Scan& scan, std::shared_ptr<Executor> caller = nullptr);

  ScanReader& reader() const { return *state_->reader; }

  /// `waiting`, the kind of its error, or its ids with spaces between.
  std::string outcome() const;

 private:
  struct State {
    std::unique_ptr<ScanReader> reader;
    std::vector<Batch> batches;
    std::optional<Error> error;
    bool done = false;
  };
  static void pull(const std::shared_ptr<State>& state);

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace marquet::test
