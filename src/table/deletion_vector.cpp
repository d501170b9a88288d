#include "table/deletion_vector.hpp"

#include <roaring/roaring.h>

#include "base/bits.hpp"
#include "base/fail.hpp"
#include "cache/flights.hpp"
#include "compression/codec.hpp"

namespace marquet {

namespace {

constexpr std::uint32_t magic = 1681511377;

[[noreturn]] void fail_damaged(std::string_view fault) {
  fail(ErrorKind::corrupt, "the deletion vector {}", fault);
}

template <typename T>
T take(ByteSpan& bytes) {
  if (bytes.size() < sizeof(T)) fail_damaged("is cut short");
  return load<T>(std::exchange(bytes, bytes.subspan(sizeof(T))).data());
}

/// CRoaring checks a bitmap's lengths but not its contents, so each row is checked as it comes.
struct Rows {
  std::vector<std::int64_t> numbers;
  std::size_t expected;

  static bool add(std::uint64_t number, void* self) noexcept {
    auto& [numbers, expected] = *static_cast<Rows*>(self);
    const auto row = static_cast<std::int64_t>(number);
    if (numbers.size() == expected || row <= (numbers.empty() ? -1 : numbers.back())) return false;
    numbers.push_back(row);
    return true;
  }
};

/// The rows that share their upper 32 bits.
void take_bucket(ByteSpan& bytes, Rows& rows) {
  const std::uint64_t high = take<std::uint32_t>(bytes);
  // Older versions of the library take a count of containers for a signed number.
  ByteSpan header = bytes;
  const bool has_count = take<std::uint32_t>(header) == SERIAL_COOKIE_NO_RUNCONTAINER;
  if (has_count && take<std::uint32_t>(header) > 1 << 16) fail_damaged("is no bitmap");
  const char* data = as_text(bytes).data();
  const std::size_t length = roaring_bitmap_portable_deserialize_size(data, bytes.size());
  const std::unique_ptr<roaring_bitmap_t, void (*)(const roaring_bitmap_t*)> bitmap(
      length == 0 ? nullptr : roaring_bitmap_portable_deserialize_safe(data, length),
      roaring_bitmap_free);
  if (!bitmap) fail_damaged("is no bitmap");
  if (!roaring_iterate64(bitmap.get(), Rows::add, high << 32, &rows))
    fail_damaged("has rows out of order, or more than its table says");
  bytes = bytes.subspan(length);
}

using RowNumbers = std::vector<std::int64_t>;

void read_vector(const StoredVector& vector, const std::shared_ptr<Store>& store, const Call& call,
                 const Callback<Sized<RowNumbers>>& done) {
  const std::shared_ptr<Source> source = store->open(vector.location, std::nullopt);
  if (vector.offset < 0 || vector.bytes < vector_frame_bytes || vector.bytes > INT32_MAX)
    fail(ErrorKind::corrupt, "{}: its table gives no place for a deletion vector", source->name());
  const Done failed = [source, done](std::optional<Error> error) {
    done(error->within(source->name()));
  };
  const auto decode = then<Buffer>(call, failed, [count = vector.rows, done](const Buffer& bytes) {
    RowNumbers rows = parse_framed_deletion_vector(bytes.span(), count);
    const std::size_t size = 128 + sizeof(std::int64_t) * rows.size();
    done(Sized<RowNumbers>{std::move(rows), size});
  });
  const ByteRange range{static_cast<std::uint64_t>(vector.offset),
                        static_cast<std::uint64_t>(vector.bytes)};
  call.count_requests(1, range.length);
  source->read({range}, "", call,
               [decode](std::size_t /*range*/, Result<Buffer> bytes) { decode(std::move(bytes)); });
}

}  // namespace

std::vector<std::int64_t> parse_deletion_vector(ByteSpan bytes, std::int64_t rows) {
  if (rows > most_rows_in_a_vector)
    fail(ErrorKind::limit_exceeded, "a deletion vector is limited to {} rows, and this has {}",
         most_rows_in_a_vector, rows);
  if (take<std::uint32_t>(bytes) != magic) fail_damaged("is of an unknown format");
  // A run of 65,536 rows takes ten bytes at least.
  if (rows < 0 || std::cmp_greater(rows / 8192, bytes.size()))
    fail_damaged("has fewer rows than its table says");
  Rows found{.expected = static_cast<std::size_t>(rows)};
  found.numbers.reserve(found.expected);
  for (auto buckets = take<std::uint64_t>(bytes); buckets != 0; --buckets)
    take_bucket(bytes, found);
  if (found.numbers.size() != found.expected) fail_damaged("has fewer rows than its table says");
  return std::move(found.numbers);
}

std::vector<std::int64_t> parse_framed_deletion_vector(ByteSpan bytes, std::int64_t rows) {
  const std::size_t length = __builtin_bswap32(take<std::uint32_t>(bytes));
  if (length + sizeof(std::uint32_t) != bytes.size())
    fail_damaged("has another length than its table says");
  if (crc32(bytes.first(length)) != __builtin_bswap32(load<std::uint32_t>(&bytes[length])))
    fail_damaged("does not match its checksum");
  return parse_deletion_vector(bytes.first(length), rows);
}

LoadDeletes vector_loader(StoredVector vector, std::shared_ptr<Store> store,
                          std::shared_ptr<CacheStore> cache) {
  return [vector = std::move(vector), store = std::move(store), cache = std::move(cache)](
             const Call& call, const Callback<DeletedRows>& done) {
    find_or_load<RowNumbers>(cache, {vector.location, static_cast<std::uint64_t>(vector.offset)},
                             call, std::bind_front(read_vector, vector, store), done);
  };
}

}  // namespace marquet
