#pragma once

#include <memory>
#include <string>

#include "marquet/storage.hpp"
#include "storage/temporary_file.hpp"

namespace marquet {

/// Parquet is read from its end, so a stream of it is put on disk first. So is text that is to be
/// read as Parquet is. Nothing is read before all is appended.
class Spool final : public BlockingSource, public std::enable_shared_from_this<Spool> {
 public:
  std::uint64_t byte_length() override { return file_.size(); }
  Buffer read_range(std::uint64_t offset, std::uint64_t length) override {
    return file_.read(offset, length);
  }

  void append(const Buffer& bytes) { file_.append(bytes.span()); }

  std::shared_ptr<Source> source(std::string name) {
    return adapt_source(shared_from_this(), {.name = std::move(name), .cost = {1e-5, 1e9, 4}});
  }

 private:
  TemporaryFile file_;
};

}  // namespace marquet
