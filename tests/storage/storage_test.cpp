#include "marquet/storage.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <thread>

#include "base/platform.hpp"
#include "marquet/loop.hpp"
#include "storage/posix.hpp"
#include "storage/source.hpp"
#include "support/errors.hpp"

namespace marquet {
namespace {

using test::error_of;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

Tail tail_of(Source& source, std::uint64_t length) {
  return wait_for<Tail>([&](const Call& call, auto done) { source.read_tail(length, call, done); });
}

std::string text_at(Source& source, ByteRange range, const std::string& version = {}) {
  const Buffer bytes = wait_for<Buffer>([&](const Call& call, Callback<Buffer> done) {
    source.read({range}, version, call, [done](std::size_t, Result<Buffer> got) { done(got); });
  });
  return std::string(bytes.text());
}

TEST(MemorySource, GivesRangesAndRefusesThosePastTheEnd) {
  const auto source = memory_source(Buffer::from_string("0123456789"));
  EXPECT_EQ(tail_of(*source, 3).bytes.text(), "789");
  EXPECT_EQ(tail_of(*source, 99).bytes.size(), 10);
  EXPECT_EQ(text_at(*source, {2, 3}), "234");
  EXPECT_THAT(error_of([&] { text_at(*source, {8, whole_object}); }),
              StartsWith("corrupt: memory: "));
}

TEST(MemorySink, PublishesOnlyOnCommit) {
  const auto out = std::make_shared<Buffer>();
  const auto sink = memory_sink(out);
  sink->write(Buffer::from_string("ab"));
  EXPECT_TRUE(out->empty());
  sink->commit();
  EXPECT_EQ(out->text(), "ab");
  EXPECT_EQ(sink->tell(), 2);
  EXPECT_THAT(error_of([&] { sink->write({}); }), StartsWith("closed"));
}

struct Zeros final : BlockingSource {
  std::uint64_t byte_length() override { return 160'000; }
  Buffer read_range(std::uint64_t /*offset*/, std::uint64_t length) override {
    ++calls;
    return Buffer::from_string(std::string(on_read ? on_read(length) : length, '\0'));
  }
  std::function<std::uint64_t(std::uint64_t)> on_read;
  std::atomic<int> calls = 0;
};

TEST(AdaptedSource, CutsItsDefaultTailButNotAWholeRead) {
  const auto source = adapt_source(std::make_shared<Zeros>());
  EXPECT_EQ(tail_of(*source, source->tail_bytes()).bytes.size(), 10'000);
  const auto whole =
      wait_for<Buffer>([&](const Call& call, auto done) { read_object(source, call, done); });
  EXPECT_EQ(whole.size(), 160'000);
}

TEST(AdaptedSource, RefusesAReplyOfTheWrongLength) {
  const auto zeros = std::make_shared<Zeros>();
  zeros->on_read = [](std::uint64_t length) { return length - 1; };
  EXPECT_EQ(error_of([&] { text_at(*adapt_source(zeros), {5, 4}); }),
            "io: source: read_range(5, 4) gave 3 bytes");
}

TEST(AdaptedSource, KeepsTheCauseOfAnError) {
  const auto zeros = std::make_shared<Zeros>();
  zeros->on_read = [](std::uint64_t) -> std::uint64_t { throw std::range_error("mine"); };
  const auto result = attempt([&] { return text_at(*adapt_source(zeros), {0, 1}); });
  ASSERT_FALSE(result.ok());
  EXPECT_THROW(std::rethrow_exception(result.error().cause()), std::range_error);
}

TEST(AdaptedSource, NeverOverlapsMoreCallsThanItsConnections) {
  for (const bool bound : {false, true}) {
    for (const int connections : {1, 3}) {
      std::atomic<int> running = 0;
      const auto zeros = std::make_shared<Zeros>();
      zeros->on_read = [&](std::uint64_t length) {
        EXPECT_LE(++running, connections);
        std::this_thread::sleep_for(std::chrono::microseconds(100));
        --running;
        return length;
      };
      const auto source = adapt_source(
          zeros, {.bound_to_caller = bound, .cost = {.connections = std::size_t(connections)}});
      std::vector<std::jthread> threads;
      for (int thread = 0; thread < 6; ++thread) {
        threads.emplace_back([&] {
          for (int read = 0; read < 20; ++read) text_at(*source, {0, 1});
        });
      }
      threads.clear();
      EXPECT_EQ(zeros->calls, 120);
    }
  }
}

TEST(AdaptedSource, AnIdleLoopStarvesNobodyAndACancelledCallIsAnsweredWithoutTheSource) {
  const auto zeros = std::make_shared<Zeros>();
  const auto source = adapt_source(zeros, {.bound_to_caller = true});
  const auto idle = std::make_shared<Loop>();
  const Call call({.caller = idle});
  int cancelled = 0;
  source->read({{0, 1}, {1, 1}, {2, 1}}, {}, call, [&](std::size_t, Result<Buffer> bytes) {
    cancelled += !bytes.ok() && bytes.error().kind() == ErrorKind::cancelled;
  });
  EXPECT_EQ(text_at(*source, {0, 2}).size(), 2);
  call.cancel();
  idle->run_until([&] { return cancelled == 3; }, Call::Clock::now() + std::chrono::seconds(30));
  EXPECT_EQ(zeros->calls, 1);
}

class LocalStoreTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(::mkdtemp(folder_.data()), nullptr); }
  void TearDown() override {
    for (const std::string& name : list()) store_->remove(path(name));
    for (const char* name : {"a/b", "a/loop", "a", "pipe", ""}) std::remove(path(name).c_str());
  }

  std::string path(const std::string& name) const { return folder_ + '/' + name; }

  std::unique_ptr<Sink> start(const std::string& name, std::string text, bool overwrite = true) {
    auto sink = store_->create(path(name), {overwrite});
    sink->write(Buffer::from_string(std::move(text)));
    return sink;
  }

  std::string contents(const std::string& name) {
    return std::string(tail_of(*store_->open(path(name), {}), whole_object).bytes.text());
  }

  std::vector<std::string> list(ListOptions options = {}) {
    const FoundObjects listed = wait_for<FoundObjects>(
        [&](const Call& call, auto done) { store_->list(folder_, options, call, done); });
    std::vector<std::string> names;
    for (const auto& object : listed.objects)
      names.push_back(object.location.substr(path("").size()));
    return names;
  }

  /// The wait status of a child that runs `work`.
  static int in_child(const std::function<void()>& work) {
    const pid_t child = ::fork();
    if (child == 0) ::_exit(error_of(work) == "no error" ? 0 : 1);
    int status = 0;
    ::waitpid(child, &status, 0);
    return status;
  }

  std::string folder_ = testing::TempDir() + "marquet-XXXXXX";
  const std::shared_ptr<Store> store_ = local_store();
};

TEST_F(LocalStoreTest, WritesLargeAndSmallPiecesInOrderAndMakesFoldersOnCommit) {
  const auto sink = start("a/b/file", "");
  std::string expected;
  for (const std::size_t size : {1, 100'000, 40'000, 3'000'000, 0, 7}) {
    const std::string piece(size, static_cast<char>('a' + size % 23));
    sink->write(Buffer::from_string(piece));
    expected += piece;
  }
  EXPECT_NE(::access(path("a").c_str(), F_OK), 0);
  sink->commit();
  EXPECT_TRUE(contents("a/b/file") == expected);
  EXPECT_EQ(sink->tell(), expected.size());
  EXPECT_EQ(sink->version(), tail_of(*store_->open("file://" + path("a/b/file"), {}), 1).version);
}

TEST_F(LocalStoreTest, ADroppedOrKilledSinkLeavesTheOldFile) {
  start("file", "old")->commit();
  start("file", std::string(1 << 20, 'x'));
  EXPECT_THAT(list(), ElementsAre("file"));
  const int status = in_child([&] {
    const auto sink = start("file", std::string(1 << 20, 'x'));
    ::raise(SIGKILL);
  });
  EXPECT_EQ(WTERMSIG(status), SIGKILL);
  EXPECT_EQ(contents("file"), "old");
  const Descriptor unnamed(platform::open_unnamed(folder_, 0600));
  EXPECT_EQ(list().size(), unnamed ? 1 : 2);
}

TEST_F(LocalStoreTest, ASinkDroppedInAForkedChildStillCommitsInTheParent) {
  auto sink = start("file", "parent's");
  EXPECT_EQ(in_child([&] { sink.reset(); }), 0);
  sink->commit();
  EXPECT_EQ(contents("file"), "parent's");
}

TEST_F(LocalStoreTest, AfterAFailedWriteNothingCanBePublished) {
  start("file", "old")->commit();
  const auto sink = start("file", "new");
  rlimit usual{};
  ::getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{1 << 20, usual.rlim_max};
  ::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &small);
  const std::string error =
      error_of([&] { sink->write(Buffer::from_string(std::string(2 << 20, 'x'))); });
  ::setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_EQ(error, "io: " + path("file") + ": cannot write: file too large");
  EXPECT_THAT(error_of([&] { sink->commit(); }), StartsWith("closed"));
  EXPECT_EQ(contents("file"), "old");
}

TEST_F(LocalStoreTest, RefusesToOverwriteEvenAFileThatAppearedMeanwhile) {
  auto late = start("file", "late", false);
  start("file", "early", false)->commit();
  EXPECT_THAT(error_of([&] { late->commit(); }), StartsWith("already_exists"));
  EXPECT_THAT(error_of([&] { start("file", "", false); }), StartsWith("already_exists"));
  late.reset();
  EXPECT_EQ(contents("file"), "early");
  EXPECT_THAT(list(), ElementsAre("file"));
}

TEST_F(LocalStoreTest, ReplacingAFileKeepsItsPermissionsAndLinksToIt) {
  start("file", "old")->commit();
  ::chmod(path("file").c_str(), 0600);
  ASSERT_EQ(::symlink("file", path("link").c_str()), 0);
  start("link", "new")->commit();
  struct stat status{};
  ::stat(path("file").c_str(), &status);
  EXPECT_EQ(status.st_mode & 0777, 0600);
  EXPECT_EQ(contents("file"), "new");
}

TEST_F(LocalStoreTest, AFileOverwrittenInPlaceAtOnceWithEqualSizeHasChanged) {
  const auto source = store_->open(path("file"), {});
  for (int round = 0; round < 10; ++round) {
    std::ofstream(path("file")) << "one";
    const std::string version = tail_of(*source, 1).version;
    EXPECT_EQ(text_at(*source, {0, 3}, version), "one");
    std::ofstream(path("file")) << "two";
    EXPECT_THAT(error_of([&] { text_at(*source, {0, 3}, version); }), StartsWith("changed"));
  }
}

TEST_F(LocalStoreTest, KeptSourcesHoldNoDescriptors) {
  start("file", "x")->commit();
  const auto lowest_free = [] {
    const int number = ::dup(STDERR_FILENO);
    ::close(number);
    return number;
  };
  const int before = lowest_free();
  std::vector<std::shared_ptr<Source>> kept;
  for (int count = 0; count < 50; ++count) {
    text_at(*kept.emplace_back(store_->open(path("file"), {})), {0, 1});
  }
  EXPECT_EQ(lowest_free(), before);
}

TEST_F(LocalStoreTest, SaysWhatIsWrongWithWhatIsNoFile) {
  ASSERT_EQ(::mkfifo(path("pipe").c_str(), 0600), 0);
  EXPECT_THAT(error_of([&] { contents("pipe"); }), HasSubstr("it is a pipe"));
  EXPECT_THAT(error_of([&] { contents(""); }), HasSubstr("it is a folder"));
  EXPECT_THAT(error_of([&] { start(".", ""); }), HasSubstr("it is a folder"));
  EXPECT_THAT(error_of([&] { contents({"a\0b", 3}); }), HasSubstr("NUL"));
  EXPECT_EQ(error_of([&] { contents("none"); }),
            "not_found: " + path("none") + ": no such file or directory");
}

TEST_F(LocalStoreTest, ListsInOrderAtAnyDepthAndSurvivesALoopOfLinks) {
  EXPECT_THAT(list(), IsEmpty());
  for (const char* name : {"z", "a/b/2", "a/1", "ab"}) start(name, "x")->commit();
  ASSERT_EQ(::symlink("..", path("a/loop").c_str()), 0);
  EXPECT_THAT(list(), ElementsAre("a/1", "a/b/2", "ab", "z"));
  EXPECT_THAT(list({.prefix = "a", .recursive = false}), ElementsAre("ab"));
  EXPECT_THAT(list({.enter = [](std::string_view inner) { return inner != "a/b"; }}),
              ElementsAre("a/1", "ab", "z"));
}

}  // namespace
}  // namespace marquet
