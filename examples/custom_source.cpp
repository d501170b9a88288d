// Reads Parquet from storage that marquet knows nothing about: here, bytes kept in blocks of a
// fixed size, as a key-value store might hold them.

#include <algorithm>
#include <cstdio>
#include <marquet/file.hpp>
#include <vector>

#include "sample.hpp"

namespace {

class BlockSource final : public marquet::Source {
 public:
  explicit BlockSource(const marquet::Buffer& bytes) : size_(bytes.size()) {
    for (std::uint64_t at = 0; at < size_; at += block_bytes) {
      blocks_.push_back(bytes.slice(at, std::min(block_bytes, size_ - at)));
    }
  }

  std::string name() const override { return "blocks"; }

  // The planner merges and splits requests by this.
  marquet::CostModel cost() const override {
    return {.latency_seconds = 0.001, .bytes_per_second = 500e6, .connections = 8};
  }

  void read_tail(std::uint64_t length, const marquet::Call& /*call*/,
                 marquet::Callback<marquet::Tail> done) override {
    length = std::min(length, size_);
    done(marquet::attempt([&] { return marquet::Tail{join({size_ - length, length}), size_}; }));
  }

  // A source must not block. One that uses a network would start its requests and return, and call
  // `done` from whichever thread gets each reply.
  void read(std::vector<marquet::ByteRange> ranges, const std::string& /*version*/,
            const marquet::Call& call, RangeCallback done) override {
    for (std::size_t index = 0; index < ranges.size(); ++index) {
      done(index, marquet::attempt([&] {
             call.check();
             return join(ranges[index]);
           }));
    }
  }

 private:
  static constexpr std::uint64_t block_bytes = 4096;

  marquet::Buffer join(marquet::ByteRange range) const {
    marquet::BufferBuilder out;
    while (out.size() < range.length) {
      const std::uint64_t at = range.offset + out.size();
      const marquet::ByteSpan rest = blocks_.at(at / block_bytes).span().subspan(at % block_bytes);
      out.append(rest.first(std::min<std::uint64_t>(rest.size(), range.end() - at)));
    }
    return out.finish();
  }

  std::uint64_t size_;
  std::vector<marquet::Buffer> blocks_;
};

}  // namespace

int main() {
  const marquet::File file = marquet::File::open(std::make_shared<BlockSource>(sample_bytes()));
  const marquet::Scan scan = file.read(message_with_id(31'415));
  std::puts(first_message(scan.collect().at(0)).c_str());
  std::printf("fetched %ju of %ju bytes\n", std::uintmax_t{scan.stats().bytes_fetched},
              std::uintmax_t{scan.stats().file_bytes});
}
