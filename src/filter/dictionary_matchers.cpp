#include "filter/dictionary_matchers.hpp"

#include "filter/edges.hpp"

namespace marquet {
namespace {

constexpr std::size_t most_dictionaries = 64;

class TableMatcher final : public Matcher {
 public:
  TableMatcher(const std::uint8_t* bits, std::size_t count) : is_match_(count) {
    for (std::size_t index = 0; index < count; ++index) is_match_[index] = get_bit(bits, index);
  }

  void test(const Array& values, std::uint8_t* bits) const override {
    const auto* indices = values.values.as<std::uint32_t>();
    const std::uint8_t* table = is_match_.data();
    // A null's index may be anything.
    const auto last = static_cast<std::uint32_t>(is_match_.size() - 1);
    test_each(values.length, bits,
              [=](std::size_t row) { return table[std::min(indices[row], last)]; });
  }

 private:
  std::vector<std::uint8_t> is_match_;
};

std::shared_ptr<const Matcher> match_indices(const Array& dictionary, const Matcher& entries) {
  const std::size_t count = dictionary.length;
  BufferBuilder bits(bitmap_bytes(count));
  entries.test(dictionary, bits.data());

  Edges<std::int64_t> edges;
  for (std::size_t at = find_bit(bits.data(), 0, count, true); at < count;
       at = find_bit(bits.data(), at, count, edges.keys.size() % 2 == 0)) {
    if (edges.keys.size() == few_edges / 2)
      return std::make_shared<TableMatcher>(bits.data(), count);
    edges.keys.push_back(static_cast<std::int64_t>(at));
  }
  return make_word_matcher(std::move(edges), sizeof(std::int32_t));
}

}  // namespace

std::shared_ptr<const Matcher> DictionaryMatchers::get(
    const std::shared_ptr<const Array>& dictionary, const Matcher& entries) {
  {
    const std::lock_guard lock(mutex_);
    for (auto known = known_.rbegin(); known != known_.rend(); ++known) {
      if (known->dictionary.lock() == dictionary) return known->indices;
    }
  }
  std::shared_ptr<const Matcher> indices = match_indices(*dictionary, entries);
  const std::lock_guard lock(mutex_);
  std::erase_if(known_, [](const Known& known) { return known.dictionary.expired(); });
  if (known_.size() == most_dictionaries) known_.erase(known_.begin());
  known_.push_back({dictionary, indices});
  return indices;
}

}  // namespace marquet
