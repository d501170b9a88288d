#include "read/decode/leaf_decoder.hpp"

#include <algorithm>

#include "arrow/weight.hpp"
#include "base/bits.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "encoding/nulls.hpp"
#include "format/conversion.hpp"

namespace marquet {
namespace {

// Sizes that a file states are trusted this far for reserving memory; past it, buffers grow as
// values really arrive.
constexpr std::uint64_t most_reserved = std::uint64_t{64} << 20;

class LeafDecoder {
 public:
  LeafDecoder(const LeafPages& leaf, const RowSelection& rows, const LeafOptions& options)
      : leaf_(leaf), column_(*leaf.column), rows_(rows), options_(options) {}

  DecodedLeaf run() {
    for (const auto& page : leaf_.within(rows_.extent())) {
      if (rows_wanted(*page) != 0) pages_.push_back(page.get());
    }
    choose_form();
    reserve();
    for (DataPage* page : pages_) {
      try {
        read_page(*page);
      } catch (const Error& error) {
        throw error.at(place_of(column_, *page));
      }
    }
    try {
      return {finish(), {definition_.finish(), repetition_.finish()}};
    } catch (const Error& error) {
      throw error.at(place_of(column_));
    }
  }

 private:
  std::span<const std::int64_t> few_rows_of(const DataPage& page) const {
    const std::span<const std::int64_t> rows = rows_.few_rows();
    return {std::ranges::lower_bound(rows, page.rows.begin),
            std::ranges::lower_bound(rows, page.rows.end)};
  }

  std::int64_t rows_wanted(const DataPage& page) const {
    return options_.only_few_rows ? std::ssize(few_rows_of(page)) : rows_.rows_within(page.rows);
  }

  void choose_form() {
    const auto coded = [](const DataPage* page) {
      return uses_dictionary(page->header().encoding);
    };
    if (std::ranges::any_of(pages_, coded)) dictionary_ = leaf_.dictionary->get(column_);
    all_from_dictionary_ =
        dictionary_ && dictionary_->values() && std::ranges::all_of(pages_, coded);
    // Where values need converting, as decimals do, the dictionary's entries already are.
    const std::size_t value_width = column_.type.value_width();
    const bool converts = value_width != 0 && (column_.type.id == TypeId::decimal ||
                                               value_width != physical_width(column_));
    as_indices_ = all_from_dictionary_ && options_.keep_dictionary;
    as_converted_ = all_from_dictionary_ && converts && !as_indices_;
    as_byte_arrays_ =
        !as_indices_ && !as_converted_ && column_.physical_type == PhysicalType::byte_array;
    width_ = as_indices_ || as_byte_arrays_ ? sizeof(std::int32_t)
             : as_converted_                ? value_width
                                            : physical_width(column_);
  }

  void reserve() {
    double entries = 0;
    double bytes = 0;
    const std::size_t mean = dictionary_ ? dictionary_->mean_bytes() : 0;
    for (const DataPage* page : pages_) {
      const double share =
          static_cast<double>(rows_wanted(*page)) / static_cast<double>(page->rows.size());
      entries += share * page->header().value_count;
      bytes += share * static_cast<double>(leaf_.decoded_bytes(*page, mean));
    }
    const auto capped = [](double size) {
      return static_cast<std::size_t>(std::clamp(size, 0.0, static_cast<double>(most_reserved)));
    };
    slots().reserve(capped((entries + 2) * static_cast<double>(width_)));
    if (as_byte_arrays_) {
      byte_arrays_.offsets.append_value<std::int32_t>(0);
      byte_arrays_.bytes.reserve(capped(bytes - 4 * entries + bytes / 16 + 64));
    }
    if (options_.keep_levels) definition_.reserve(capped(entries + 1));
    if (options_.keep_levels && repeats()) repetition_.reserve(capped(entries + 1));
  }

  bool needs_validating() const {
    return column_.type.is_text() && options_.validate_utf8 && !all_from_dictionary_;
  }

  bool repeats() const { return column_.max_repetition_level != 0; }
  BufferBuilder& slots() { return as_byte_arrays_ ? byte_arrays_.offsets : fixed_; }

  void read_page(DataPage& page) {
    const RowRange extent = rows_.extent();
    const bool shared = page.rows.begin < extent.begin || page.rows.end > extent.end;
    PageBody body(page.bytes(options_.keep_pages || shared), page.header(), column_);
    const std::size_t entries = page.header().value_count;
    values_ = {page.header().encoding, body.values, entries};
    definitions_ = body.definition;
    page_is_full_ = column_.max_definition_level == 0 ||
                    RleDecoder(definitions_).skip_if_all(column_.max_definition_level, entries);
    if (repeats()) return read_records(page, body.repetition);
    if (options_.only_few_rows) return pick(page);

    std::int64_t row = page.rows.begin;
    for (const RowRange range : rows_.ranges_within(page.rows)) {
      const std::int64_t begin = std::max(range.begin, row);
      const std::int64_t end = std::min(range.end, page.rows.end);
      skip(static_cast<std::size_t>(begin - row));
      take(static_cast<std::size_t>(end - begin));
      row = end;
    }
  }

  void pick(const DataPage& page) {
    const std::span<const std::int64_t> rows = few_rows_of(page);
    places_.resize(rows.size());
    std::ranges::transform(rows, places_.begin(), [first = page.rows.begin](std::int64_t row) {
      return static_cast<std::uint32_t>(row - first);
    });
    std::size_t among = places_.back() + std::size_t{1};
    if (!page_is_full_) among = pass_over_nulls(among);
    append(rows.size(), places_.size(), Picks{places_, among});
  }

  /// Marks the picked rows that are null, and makes `places_` count values instead of rows. Returns
  /// the number of values in `rows` rows.
  std::size_t pass_over_nulls(std::size_t rows) {
    const std::uint8_t most = column_.max_definition_level;
    const std::size_t skipped = places_.front();
    std::size_t values = definitions_.skip_counting(most, skipped);
    BufferBuilder present;
    present.append_repeated(0, bitmap_bytes(rows - skipped));
    definitions_.read_matches(most, present.data(), 0, rows - skipped);

    std::uint8_t* const valid = validity(places_.size());
    std::size_t kept = 0;
    std::size_t counted = 0;
    for (std::size_t at = 0; at < places_.size(); ++at) {
      const std::size_t bit = places_[at] - skipped;
      values += count_bits(present.data(), counted, bit + 1 - counted);
      counted = bit + 1;
      if (get_bit(present.data(), bit)) {
        places_[kept++] = static_cast<std::uint32_t>(values - 1);
      } else {
        set_bit(valid, length_ + at, false);
      }
    }
    places_.resize(kept);
    return values;
  }

  void read_records(const DataPage& page, RleDecoder repetitions) {
    const std::size_t entries = page.header().value_count;
    const bool whole = rows_.rows_within(page.rows) == page.rows.size();
    if (whole && !options_.keep_levels) return take(entries);

    page_repetition_.resize(entries);
    std::uint8_t* const levels = page_repetition_.data();
    repetitions.read(levels, entries);
    check_levels(levels, entries, column_.max_repetition_level);
    if ((levels[0] != 0) != page.continues_record) {
      fail(ErrorKind::corrupt, "it starts in the middle of a record");
    }
    // For finding rows, the end of an earlier record counts as one.
    const std::uint8_t first_level = std::exchange(levels[0], 0);
    const auto rows = static_cast<std::size_t>(page.rows.size());
    const std::size_t last = find_record(levels, 0, entries, rows - 1);
    if (last == entries || find_record(levels, last, entries, 1) != entries) {
      fail(ErrorKind::corrupt, "it does not hold the {} rows stated for it", rows);
    }

    std::int64_t row = page.rows.begin;
    std::size_t entry = 0;
    for (const RowRange range : rows_.ranges_within(page.rows)) {
      const std::int64_t first = std::max(range.begin, row);
      const std::size_t begin =
          find_record(levels, entry, entries, static_cast<std::size_t>(first - row));
      const std::size_t end =
          range.end >= page.rows.end
              ? entries
              : find_record(levels, begin, entries, static_cast<std::size_t>(range.end - first));
      if (begin == 0) levels[0] = first_level;
      if (options_.keep_levels) repetition_.append(ByteSpan(levels + begin, end - begin));
      skip(begin - entry);
      take(end - begin);
      row = range.end;
      entry = end;
    }
  }

  static void check_levels(const std::uint8_t* levels, std::size_t count, std::uint8_t most) {
    std::uint8_t highest = 0;
    for (std::size_t at = 0; at < count; ++at) highest = std::max(highest, levels[at]);
    if (highest > most)
      fail(ErrorKind::corrupt, "it has level {}, past the greatest, {}", highest, most);
  }

  void skip(std::size_t entries) {
    if (entries == 0) return;
    const std::size_t present =
        page_is_full_ ? entries : definitions_.skip_counting(column_.max_definition_level, entries);
    if (present == 0) return;
    start_values();
    if (as_byte_arrays_) return values_.byte_arrays->skip(present);
    values_.fixed->skip(present);
  }

  /// Reads the definition levels of the next entries, and then their values.
  void take(std::size_t entries) {
    const std::uint8_t most = column_.max_definition_level;
    if (page_is_full_) {
      if (options_.keep_levels) definition_.append_repeated(most, entries);
      return append(entries, entries);
    }
    if (!repeats() && !options_.keep_levels) {
      return append(entries, definitions_.read_matches(most, validity(entries), length_, entries));
    }
    if (!options_.keep_levels) definition_.clear();
    std::uint8_t* const levels = definition_.extend(entries);
    definitions_.read(levels, entries);
    check_levels(levels, entries, most);
    const Array taken = slots_of({.definition = levels, .size = entries}, options_.levels);
    if (taken.null_count != 0) {
      copy_bits(taken.validity.data(), 0, validity(taken.length), length_, taken.length);
    }
    append(taken.length, taken.length - taken.null_count);
  }

  /// The bitmap, with room for `more` slots. Slots are valid until they are marked otherwise.
  std::uint8_t* validity(std::size_t more) {
    const std::size_t bytes = bitmap_bytes(length_ + more);
    validity_.append_repeated(0xFF, std::max(bytes, validity_.size()) - validity_.size());
    return validity_.data();
  }

  /// Adds `count` slots, `present` of which have a value: the next ones, or those picked.
  void append(std::size_t count, std::size_t present, std::optional<Picks> picks = {}) {
    if (present != 0) start_values();
    if (as_byte_arrays_) {
      const std::size_t start = byte_arrays_.bytes.size();
      if (present != 0 && picks) pick_byte_arrays(picks->among);
      if (!picks) read_byte_arrays(present);
      // Most text is ASCII, and that is quickest to see while it is still in the CPU's cache.
      if (needs_validating() && is_all_ascii_) {
        const ByteSpan added = byte_arrays_.bytes.span().subspan(start);
        is_all_ascii_ = is_ascii({reinterpret_cast<const char*>(added.data()), added.size()});
      }
      if (present != count) {
        byte_arrays_.offsets.extend((count - present) * width_);
        expand_null_offsets(byte_arrays_.offsets.as<std::int32_t>() + length_ + 1, present,
                            validity_.data(), length_, count);
      }
    } else {
      account_for(fixed_.size() + count * width_);
      std::uint8_t* const out = fixed_.extend(count * width_);
      if (present != 0 && picks) values_.fixed->pick(out, width_, *picks);
      if (present != 0 && !picks) values_.fixed->read(out, present);
      if (present != count) expand_nulls(out, width_, present, validity_.data(), length_, count);
    }
    length_ += count;
    null_count_ += count - present;
  }

  /// Takes steps that stay within the leeway. Usually one step is the whole page.
  void read_byte_arrays(std::size_t count) {
    for (std::size_t step = 0; count != 0; count -= step) {
      step = safe_step(count);
      values_.byte_arrays->read(byte_arrays_, step);
      account_for(byte_arrays_.bytes.size());
    }
  }

  /// Likewise for `places_`. Values with prefixes are decoded even where they are not picked.
  void pick_byte_arrays(std::size_t among) {
    std::span<std::uint32_t> left = places_;
    for (std::size_t passed = 0; passed < among;) {
      const std::size_t rest = among - passed;
      if (left.empty()) return values_.byte_arrays->skip(rest);
      const std::size_t decoded = uses_dictionary(values_.encoding) ? left.size() : rest;
      const std::size_t safe = safe_step(decoded);
      if (safe == decoded && passed == 0) {
        values_.byte_arrays->pick(byte_arrays_, {left, among});
        return account_for(byte_arrays_.bytes.size());
      }
      const std::uint32_t first = left.front();
      if (first != passed) values_.byte_arrays->skip(first - passed);
      passed = std::min(first + safe, among);
      const std::span places(left.begin(), std::ranges::lower_bound(left, passed));
      left = left.subspan(places.size());
      for (std::uint32_t& place : places) place -= first;
      values_.byte_arrays->pick(byte_arrays_, {places, passed - first});
      account_for(byte_arrays_.bytes.size());
    }
  }

  std::size_t safe_step(std::size_t wanted) const {
    const bool is_coded = uses_dictionary(values_.encoding);
    // Other values are no larger than their page.
    if (leaf_.leeway == nullptr || (!is_coded && values_.encoding != Encoding::delta_byte_array)) {
      return wanted;
    }
    const std::uint64_t room = most_bytes() - byte_arrays_.bytes.size();
    const std::size_t most =
        is_coded ? dictionary_->mean_bytes() * dictionary_->size() : values_.bytes.size();
    if (wanted * most <= room) return wanted;
    const std::size_t longest = is_coded ? leaf_.dictionary->longest_bytes() : most;
    // A page is a poor bound for a value with a prefix, so short ones are trusted to go on a
    // little.
    const bool are_short =
        !is_coded && byte_arrays_.bytes.size() < byte_arrays_.offsets.size() * 64;
    const std::uint64_t least = are_short && !byte_arrays_.bytes.empty() ? 256 : 1;
    return std::min<std::uint64_t>(std::max(room / (longest + 1), least), wanted);
  }

  std::uint64_t most_bytes() const {
    return granted_ + static_cast<std::uint64_t>(std::max<std::int64_t>(leaf_.leeway->bytes, 0));
  }

  /// Draws on the leeway, if the leaf's `bytes` in all are more than it was granted.
  void account_for(std::uint64_t bytes) {
    if (bytes <= granted_ || leaf_.leeway == nullptr) return;
    const auto more = static_cast<std::int64_t>(bytes - std::exchange(granted_, bytes));
    if (leaf_.leeway->bytes.fetch_sub(more) < more) throw Leeway::Spent();
  }

  /// For indices that will be looked up once a mask has been applied to them.
  void account_for_entries(const Array& indices) {
    if (leaf_.leeway == nullptr || leaf_.stays_encoded || !column_.type.is_variable_length())
      return;
    const std::uint64_t room = most_bytes();
    const auto rows = static_cast<std::uint64_t>(rows_.count());
    if (rows * dictionary_->mean_bytes() * dictionary_->size() <= room ||
        rows * leaf_.dictionary->longest_bytes() <= room) {
      return;
    }
    account_for(weigh(indices, column_.type, 0, indices.length));
  }

  /// Makes the page's decoder at the first value, since a page of nulls may have no bytes for one.
  void start_values() {
    if (values_.fixed || values_.byte_arrays) return;
    const Encoding encoding = values_.encoding;
    const ByteSpan bytes = values_.bytes;
    const std::size_t most = values_.most;
    if (!uses_dictionary(encoding)) {
      if (as_byte_arrays_) {
        values_.byte_arrays = make_byte_array_decoder(encoding, bytes, most);
      } else {
        values_.fixed = make_fixed_decoder(encoding, column_.physical_type, width_, bytes, most);
      }
    } else if (as_byte_arrays_) {
      values_.byte_arrays = dictionary_->byte_array_decoder(bytes);
    } else if (as_converted_) {
      values_.fixed = dictionary_->value_decoder(bytes, width_);
    } else {
      values_.fixed =
          as_indices_ ? dictionary_->index_decoder(bytes) : dictionary_->fixed_decoder(bytes);
    }
  }

  Array finish() {
    Array array{.length = length_, .null_count = null_count_};
    if (null_count_ != 0) {
      validity(0);
      array.validity = validity_.finish();
    }
    if (as_byte_arrays_) array.offsets = byte_arrays_.offsets.finish();
    array.values = as_byte_arrays_ ? byte_arrays_.bytes.finish() : fixed_.finish();
    if (as_indices_) {
      array.dictionary = dictionary_->values();
      account_for_entries(array);
    }
    if (as_indices_ || as_converted_) return array;
    if (as_byte_arrays_ && column_.type.is_text() && (!needs_validating() || is_all_ascii_))
      return array;
    return from_physical(std::move(array), column_);
  }

  /// The values of the current page.
  struct Values {
    Encoding encoding = Encoding::plain;
    ByteSpan bytes;
    std::size_t most = 0;
    std::unique_ptr<FixedDecoder> fixed;
    std::unique_ptr<ByteArrayDecoder> byte_arrays;
  };

  const LeafPages& leaf_;
  const LeafColumn& column_;
  const RowSelection& rows_;
  const LeafOptions& options_;
  std::vector<DataPage*> pages_;
  std::shared_ptr<const Dictionary> dictionary_;
  bool all_from_dictionary_ = false;
  bool as_indices_ = false;
  bool as_converted_ = false;
  bool as_byte_arrays_ = false;
  bool is_all_ascii_ = true;
  std::size_t width_ = 0;
  std::uint64_t granted_ = leaf_.expected_bytes;

  Values values_;
  RleDecoder definitions_;
  bool page_is_full_ = false;  // Whether every entry is a value.
  BufferBuilder page_repetition_;
  std::vector<std::uint32_t> places_;

  std::size_t length_ = 0;
  std::size_t null_count_ = 0;
  BufferBuilder validity_;
  BufferBuilder fixed_;
  ByteArrays byte_arrays_;
  BufferBuilder definition_;
  BufferBuilder repetition_;
};

}  // namespace

DecodedLeaf decode_leaf(const LeafPages& leaf, const RowSelection& rows,
                        const LeafOptions& options) {
  return LeafDecoder(leaf, rows, options).run();
}

}  // namespace marquet
