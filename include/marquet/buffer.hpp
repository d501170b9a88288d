#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace marquet {

using ByteSpan = std::span<const std::uint8_t>;

inline ByteSpan as_bytes(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

inline std::string_view as_text(ByteSpan bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Where buffers get their memory. Called from any thread.
class MemoryResource {
 public:
  virtual ~MemoryResource() = default;

  /// `size` bytes aligned to 16 or more, or null to refuse, which fails the work that asked with
  /// `ErrorKind::out_of_memory`.
  virtual void* allocate(std::size_t size) = 0;
  virtual void deallocate(void* memory, std::size_t size) noexcept = 0;
};

/// While it lives, buffers that this thread starts come from `memory`, which must outlive them.
/// Null selects the default resource, which keeps some freed blocks for reuse. Scopes nest, and
/// each must end on the thread that began it.
class MemoryScope {
 public:
  explicit MemoryScope(MemoryResource* memory) noexcept;
  ~MemoryScope();
  MemoryScope(const MemoryScope&) = delete;
  MemoryScope& operator=(const MemoryScope&) = delete;

 private:
  MemoryResource* previous_;
};

/// Returns the blocks that the default resource keeps for reuse to the system. Safe from any
/// thread.
void release_unused_memory();

/// Shared immutable bytes. Copies and slices are cheap, and keep the whole allocation alive. Any
/// number of threads may read them.
class Buffer {
 public:
  Buffer() = default;

  /// Wraps memory that stays valid and unchanged for as long as `owner` lives. The last copy may be
  /// dropped on any thread.
  Buffer(ByteSpan bytes, std::shared_ptr<const void> owner)
      : owner_(std::move(owner)), bytes_(bytes) {}

  /// A copy that holds no more memory than its size.
  static Buffer copy_of(ByteSpan bytes);
  static Buffer from_string(std::string bytes);

  const std::uint8_t* data() const noexcept { return bytes_.data(); }
  std::size_t size() const noexcept { return bytes_.size(); }
  bool empty() const noexcept { return bytes_.empty(); }
  ByteSpan span() const noexcept { return bytes_; }
  std::string_view text() const noexcept { return as_text(bytes_); }

  /// The bytes as values. They must be aligned for `T`.
  template <typename T>
  const T* as() const noexcept {
    return reinterpret_cast<const T*>(data());
  }

  /// Throws if the range is not inside the buffer.
  Buffer slice(std::size_t offset, std::size_t length) const;

 private:
  std::shared_ptr<const void> owner_;
  ByteSpan bytes_;
};

/// Growable bytes that become a `Buffer`. New bytes are not initialised. Once it has any capacity,
/// `padding` bytes past that capacity may be read and overwritten, for kernels that work in whole
/// vectors. One thread at a time.
class BufferBuilder {
 public:
  static constexpr std::size_t padding = 64;

  BufferBuilder() = default;
  explicit BufferBuilder(std::size_t size) { resize(size); }
  BufferBuilder(BufferBuilder&& other) noexcept { swap(other); }
  BufferBuilder& operator=(BufferBuilder&& other) noexcept {
    swap(other);
    return *this;
  }
  ~BufferBuilder();

  std::uint8_t* data() noexcept { return data_; }
  const std::uint8_t* data() const noexcept { return data_; }
  std::size_t size() const noexcept { return size_; }
  std::size_t capacity() const noexcept { return capacity_; }
  bool empty() const noexcept { return size_ == 0; }
  ByteSpan span() const noexcept { return {data_, size_}; }

  template <typename T>
  T* as() noexcept {
    return reinterpret_cast<T*>(data_);
  }
  template <typename T>
  const T* as() const noexcept {
    return reinterpret_cast<const T*>(data_);
  }

  void reserve(std::size_t capacity) {
    if (capacity > capacity_ || data_ == nullptr) grow(capacity);
  }
  void resize(std::size_t size) {
    reserve(size);
    size_ = size;
  }
  void clear() noexcept { size_ = 0; }

  /// Adds `count` bytes for the caller to fill, and returns the first.
  std::uint8_t* extend(std::size_t count) {
    resize(size_ + count);
    return data_ + (size_ - count);
  }
  void append(ByteSpan bytes) {
    if (!bytes.empty()) std::memcpy(extend(bytes.size()), bytes.data(), bytes.size());
  }
  void append(std::string_view text) { append(as_bytes(text)); }
  void append_repeated(std::uint8_t byte, std::size_t count) {
    std::memset(extend(count), byte, count);
  }
  template <typename T>
  void append_value(T value) {
    std::memcpy(extend(sizeof(T)), &value, sizeof(T));
  }

  /// Hands the bytes over, and leaves the builder empty.
  Buffer finish();

 private:
  void grow(std::size_t capacity);
  void swap(BufferBuilder& other) noexcept;

  std::uint8_t* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  MemoryResource* memory_ = nullptr;
};

}  // namespace marquet
