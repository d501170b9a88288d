#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "marquet/buffer.hpp"
#include "marquet/byte_range.hpp"
#include "marquet/call.hpp"

namespace marquet {

/// What requests to a source cost. The defaults describe an object store in the same region.
struct CostModel {
  double latency_seconds = 0.02;    ///< From sending a request to its first byte.
  double bytes_per_second = 100e6;  ///< Of one connection.
  std::size_t connections = 64;     ///< How many requests run at once.
};

/// The end of an object, with what the same reply said of the whole.
struct Tail {
  Buffer bytes;
  std::uint64_t object_bytes = 0;

  /// Differs whenever the contents do. Empty if the source cannot promise that.
  std::string version;
};

/// The bytes of one object. Every method may be called from any thread, and none blocks. To answer
/// after a method returns, copy what it was given by reference.
class Source {
 public:
  /// Called exactly once for each range, with its index, under the rules of `Callback`.
  using RangeCallback = std::function<void(std::size_t, Result<Buffer>)>;

  virtual ~Source() = default;

  /// What messages call it. Holds no secret.
  virtual std::string name() const = 0;

  /// Reads the last `length` bytes, or the whole of a shorter object. Asked for `tail_bytes()`, it
  /// may give fewer, though never under 8, if it learns the object's size first.
  virtual void read_tail(std::uint64_t length, const Call& call, Callback<Tail> done) = 0;

  /// Reads each range in one request, queueing what passes its own limit on concurrency. Fails with
  /// `ErrorKind::changed` unless the object still has `version`, if that is not empty. The caller
  /// counts requests and bytes; a source counts only its retries and hedges.
  virtual void read(std::vector<ByteRange> ranges, const std::string& version, const Call& call,
                    RangeCallback done) = 0;

  /// May follow what the source measures.
  virtual CostModel cost() const { return {}; }

  /// Equal for two sources only if they are the same object of the same store. With a version, it
  /// lets handles share cache entries. Empty for none.
  virtual std::string identity() const { return {}; }

  /// The object's size, if that is known without a request.
  virtual std::optional<std::uint64_t> known_size() const { return std::nullopt; }

  /// How much of its tail is worth reading on opening, before anything is known of the file.
  /// The default is 64 KiB, and at most a sixteenth of a known size.
  virtual std::uint64_t tail_bytes() const;
};

/// Bytes that are read by blocking calls: the easy way to supply a source.
class BlockingSource {
 public:
  virtual ~BlockingSource() = default;
  virtual std::uint64_t byte_length() = 0;

  /// Exactly `length` bytes.
  virtual Buffer read_range(std::uint64_t offset, std::uint64_t length) = 0;
};

struct BlockingSourceOptions {
  std::string name = "source";

  /// Whether calls must come from the thread that waits for the result, as a Python or Ruby
  /// object's do. Otherwise they come from the executor.
  bool bound_to_caller = false;

  /// Calls overlap only if `connections` is above 1.
  CostModel cost = {.connections = 1};
};

/// It is asked for its length once, before the tail read, which by default it cuts to a sixteenth
/// of that length. `source` is not called for a call that was cancelled.
std::shared_ptr<Source> adapt_source(std::shared_ptr<BlockingSource> source,
                                     BlockingSourceOptions options = {});

/// Shares `bytes`.
std::shared_ptr<Source> memory_source(Buffer bytes, std::string name = "memory");

/// Where a writer's bytes go. Nothing is visible to readers before `commit`, and a sink that is
/// destroyed without it leaves the destination as it was. One thread at a time: a writer calls its
/// sink only on the thread that called the writer.
class Sink {
 public:
  virtual ~Sink() = default;

  /// Appends `bytes`, which the sink may hold until they are sent. Blocks while too much is unsent.
  virtual void write(Buffer bytes) = 0;

  /// The number of bytes written so far. Still valid after `commit`.
  virtual std::uint64_t tell() const = 0;

  /// Publishes the whole object at once, or throws.
  virtual void commit() = 0;

  /// What messages call it. Holds no secret.
  virtual std::string name() const { return "sink"; }

  /// After `commit`, the version that a source will report for the object. Empty if unknown.
  virtual std::string version() const { return {}; }
};

/// A sink that puts the whole object in `*out` on `commit`.
std::unique_ptr<Sink> memory_sink(std::shared_ptr<Buffer> out);

struct ObjectInfo {
  std::string location;
  std::uint64_t size = 0;
};

/// What `Store::list` found.
struct FoundObjects {
  std::vector<ObjectInfo> objects;

  /// The call for requests that had to wait for the listing's own: see `Call::next_round`.
  Call call;
};

struct ObjectVersion {
  std::string location;
  std::uint64_t size = 0;
  std::string version;  ///< As a source would report it. Empty if the store cannot tell.
  std::optional<std::chrono::system_clock::time_point> modified;
};

/// What `Store::list_versions` found.
struct FoundVersions {
  std::vector<ObjectVersion> objects;
  Call call;  ///< As in `FoundObjects`.
};

struct CreateOptions {
  /// If false, `create` or `commit` fails with `ErrorKind::already_exists` rather than replace an
  /// object, even one that appeared meanwhile.
  bool overwrite = true;
};

/// What a listing may leave out, to save work. Paths are relative to the listed folder.
struct ListOptions {
  /// Objects whose path does not start with this. It holds no slash.
  std::string prefix;

  /// If false, everything in folders below the listed one.
  bool recursive = true;

  /// Everything in a folder for whose path this is false. Called from any thread; may be null.
  std::function<bool(std::string_view)> enter;

  /// Gives sorted paths that likely cut the listing into pages. A store whose first page was not
  /// the last may call it, and then ask for the others at once. May be null.
  std::function<void(Callback<std::vector<std::string>>)> landmarks;
};

/// A place that keeps objects, each named by its full path or URL. Safe from any thread.
class Store {
 public:
  virtual ~Store() = default;

  /// Makes no request: a missing object fails its first read. Giving `size`, as a listing or a
  /// catalog can, marks the object as one of many, which get a short tail read.
  virtual std::shared_ptr<Source> open(const std::string& location,
                                       std::optional<std::uint64_t> size) = 0;

  /// Nothing appears at `location` before the sink's `commit`.
  virtual std::unique_ptr<Sink> create(const std::string& location, CreateOptions options) = 0;

  /// Every object at any depth under the folder `location`, sorted. None if there is no such
  /// folder. Counts its own requests on `call`, and never blocks.
  virtual void list(const std::string& location, ListOptions options, const Call& call,
                    Callback<FoundObjects> done) = 0;

  /// Blocks. A missing object is no error.
  virtual void remove(const std::string& location) = 0;

  // A store need not have these. By default they fail with `ErrorKind::unsupported`.

  /// As `list`, with each object's version and the time that it was written.
  virtual void list_versions(const std::string& location, ListOptions options, const Call& call,
                             Callback<FoundVersions> done);

  /// As `create`, but the sink's `commit` fails with `ErrorKind::conflict` if the object has
  /// another `version`. Of several that replace one version, at most one succeeds. An object that
  /// has been removed is a conflict too, except on a server that creates it anew, as MinIO does.
  virtual std::unique_ptr<Sink> replace(const std::string& location, const std::string& version);
};

/// The file system, by path or `file://` URL.
std::shared_ptr<Store> local_store();

/// Reads a whole object in one request, and counts that on `call`. Never blocks.
void read_object(const std::shared_ptr<Source>& source, const Call& call, Callback<Buffer> done);

}  // namespace marquet
