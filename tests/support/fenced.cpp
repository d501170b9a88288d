#include "support/fenced.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <new>

namespace marquet::test {

Fenced::Fenced(ByteSpan bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t usable = (bytes.size() / page + 1) * page;
  void* start =
      mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  mapping_ = {static_cast<std::uint8_t*>(start), usable + page};
  if (mprotect(&mapping_[usable], page, PROT_NONE) != 0) throw std::bad_alloc();
  bytes_ = mapping_.subspan(usable - bytes.size(), bytes.size());
  std::copy(bytes.begin(), bytes.end(), bytes_.begin());
}

Fenced::~Fenced() { munmap(mapping_.data(), mapping_.size()); }

}  // namespace marquet::test
