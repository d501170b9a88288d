#include "marquet/buffer.hpp"

#include <algorithm>

#include "base/block_pool.hpp"
#include "base/fail.hpp"

namespace marquet {
namespace {

thread_local MemoryResource* scoped_memory = nullptr;

std::uint8_t* allocate(MemoryResource& memory, std::size_t size) {
  void* block = memory.allocate(size);
  if (block == nullptr) fail(ErrorKind::out_of_memory, "out of memory (asked for {} bytes)", size);
  return static_cast<std::uint8_t*>(block);
}

std::shared_ptr<const void> own(MemoryResource* memory, std::uint8_t* block, std::size_t size) {
  return {block, [memory, size](std::uint8_t* freed) { memory->deallocate(freed, size); }};
}

}  // namespace

MemoryScope::MemoryScope(MemoryResource* memory) noexcept
    : previous_(std::exchange(scoped_memory, memory)) {}

MemoryScope::~MemoryScope() { scoped_memory = previous_; }

Buffer Buffer::copy_of(ByteSpan bytes) {
  if (bytes.empty()) return {};
  // The pool rounds sizes up, which what is kept for long should not pay for.
  const std::shared_ptr<const void> owner =
      scoped_memory != nullptr
          ? own(scoped_memory, allocate(*scoped_memory, bytes.size()), bytes.size())
          : std::shared_ptr<void>(operator new(bytes.size()), [](void* p) { operator delete(p); });
  auto* copy = static_cast<std::uint8_t*>(const_cast<void*>(owner.get()));
  std::memcpy(copy, bytes.data(), bytes.size());
  return {{copy, bytes.size()}, owner};
}

Buffer Buffer::from_string(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {as_bytes(*owner), owner};
}

Buffer Buffer::slice(std::size_t offset, std::size_t length) const {
  if (offset > size() || length > size() - offset) {
    fail(ErrorKind::corrupt, "{} bytes at offset {} do not fit in {} bytes", length, offset,
         size());
  }
  return {bytes_.subspan(offset, length), owner_};
}

BufferBuilder::~BufferBuilder() {
  if (data_ != nullptr) memory_->deallocate(data_, capacity_ + padding);
}

void BufferBuilder::grow(std::size_t capacity) {
  if (capacity > SIZE_MAX / 4) fail(ErrorKind::out_of_memory, "cannot hold {} bytes", capacity);
  if (memory_ == nullptr) memory_ = scoped_memory != nullptr ? scoped_memory : &block_pool();
  capacity = std::max(capacity, capacity_ * 2);
  std::uint8_t* block = allocate(*memory_, capacity + padding);
  if (data_ != nullptr) {
    std::memcpy(block, data_, size_);
    memory_->deallocate(data_, capacity_ + padding);
  }
  data_ = block;
  capacity_ = capacity;
}

void BufferBuilder::swap(BufferBuilder& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  std::swap(capacity_, other.capacity_);
  std::swap(memory_, other.memory_);
}

Buffer BufferBuilder::finish() {
  if (data_ == nullptr) return {};
  std::uint8_t* block = std::exchange(data_, nullptr);
  const ByteSpan bytes(block, std::exchange(size_, 0));
  return {bytes,
          own(std::exchange(memory_, nullptr), block, std::exchange(capacity_, 0) + padding)};
}

}  // namespace marquet
