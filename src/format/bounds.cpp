#include "format/bounds.hpp"

#include <algorithm>
#include <cmath>

#include "arrow/float16.hpp"
#include "arrow/int256.hpp"
#include "base/bits.hpp"
#include "base/text.hpp"
#include "format/conversion.hpp"
#include "format/int96.hpp"

namespace marquet {
namespace {

/// Of at most 8 little-endian bytes, at the top of a word so that the sign is its highest bit.
std::uint64_t left_aligned(std::string_view bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes.data(), bytes.size());
  return word << (64 - 8 * bytes.size());
}

constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

std::uint64_t float_rank(std::string_view bytes) {
  const std::uint64_t bits = left_aligned(bytes);
  return (bits & sign_bit) != 0 ? ~bits : bits | sign_bit;
}

std::strong_ordering compare_twos_complement(std::string_view left, std::string_view right) {
  const auto is_negative = [](std::string_view bytes) {
    return !bytes.empty() && (bytes[0] & 0x80) != 0;
  };
  const bool negative = is_negative(left);
  if (negative != is_negative(right)) return is_negative(right) <=> negative;
  const std::size_t length = std::max(left.size(), right.size());
  const auto extended = [&](std::string_view bytes, std::size_t at) -> std::uint8_t {
    const std::size_t missing = length - bytes.size();
    if (at < missing) return negative ? 0xFF : 0;
    return static_cast<std::uint8_t>(bytes[at - missing]);
  };
  for (std::size_t at = 0; at < length; ++at) {
    if (const auto order = extended(left, at) <=> extended(right, at); order != 0) return order;
  }
  return std::strong_ordering::equal;
}

template <typename T>
std::string plain(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <typename T>
std::optional<Value> if_in_range(std::int64_t number) {
  return std::in_range<T>(number) ? std::optional<Value>(number) : std::nullopt;
}

std::optional<Value> from_integer(std::int64_t number, const DataType& type) {
  switch (type.id) {
    case TypeId::int8: return if_in_range<std::int8_t>(number);
    case TypeId::int16: return if_in_range<std::int16_t>(number);
    case TypeId::uint8: return if_in_range<std::uint8_t>(number);
    case TypeId::uint16: return if_in_range<std::uint16_t>(number);
    case TypeId::int32:
    case TypeId::int64: return number;
    case TypeId::uint32: return static_cast<std::uint32_t>(number);
    case TypeId::uint64: return static_cast<std::uint64_t>(number);
    case TypeId::decimal: return Decimal{to_int256(number), type.scale};
    case TypeId::date: return Date{static_cast<std::int32_t>(number)};
    case TypeId::time:
      if (__builtin_mul_overflow(number, nanos_per_unit(type.unit), &number)) return std::nullopt;
      return Time{number};
    case TypeId::timestamp: return Timestamp{number, type.unit, !type.timezone.empty()};
    case TypeId::duration: return Duration{number, type.unit};
    default: return std::nullopt;
  }
}

std::optional<Value> from_bytes(std::string_view bytes, const DataType& type) {
  switch (type.id) {
    case TypeId::decimal:
      if (bytes.empty()) return std::nullopt;
      return Decimal::from_big_endian(as_bytes(bytes), type.scale);
    case TypeId::float16: return float16_to_float(load<std::uint16_t>(bytes.data()));
    case TypeId::binary:
    case TypeId::fixed_binary:
    case TypeId::uuid: return Bytes{std::string(bytes)};
    default:
      if (!type.is_text() || !is_utf8(bytes)) return std::nullopt;
      return std::string(bytes);
  }
}

/// The integer that stores a value of `type`, or its low bits.
std::uint64_t to_integer(const Value& value, const DataType& type) {
  if (const auto* number = value.get<std::uint64_t>()) return *number;
  if (const auto* number = value.get<Decimal>()) return number->words[0];
  if (const auto* number = value.get<std::int64_t>()) return static_cast<std::uint64_t>(*number);
  if (const auto* date = value.get<Date>()) return static_cast<std::uint64_t>(date->days);
  return static_cast<std::uint64_t>(to_nanoseconds(value).value_or(0) / nanos_per_unit(type.unit));
}

std::optional<std::string> to_bytes(const Value& value, const LeafColumn& column) {
  if (const auto* text = value.get<std::string>()) return *text;
  if (const auto* bytes = value.get<Bytes>()) return bytes->data;
  if (const auto* number = value.get<double>()) return plain(float16_from_double(*number));
  const auto* number = value.get<Decimal>();
  if (number == nullptr) return std::nullopt;
  std::string bytes = number->to_big_endian();
  const std::size_t width = physical_width(column);
  if (width == 0) return bytes;
  if (bytes.size() > width) return std::nullopt;
  return bytes.insert(0, width - bytes.size(), is_negative(number->words) ? '\xFF' : '\0');
}

bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

/// The longest start of `text` of at most `max_bytes` that ends with a whole character.
std::string_view whole_characters(std::string_view text, std::size_t max_bytes) {
  while (max_bytes > 0 && is_continuation(text[max_bytes])) --max_bytes;
  return text.substr(0, max_bytes);
}

/// The next character after this one, or nothing after the last.
std::optional<std::string> next_character(std::string_view character) {
  if (character == "\x7F") return "\xC2\x80";
  if (character == "\xDF\xBF") return "\xE0\xA0\x80";
  if (character == "\xED\x9F\xBF") return "\xEE\x80\x80";  // Past the surrogates.
  if (character == "\xEF\xBF\xBF") return "\xF0\x90\x80\x80";
  if (character == "\xF4\x8F\xBF\xBF") return std::nullopt;
  std::string next(character);
  std::size_t at = next.size() - 1;
  for (; at > 0 && next[at] == '\xBF'; --at) next[at] = '\x80';
  ++next[at];
  return next;
}

/// The least text, no longer than `start` in characters, above all that begins with `start`.
std::optional<std::string> round_text_up(std::string_view start) {
  while (!start.empty()) {
    const std::string_view rest = whole_characters(start, start.size() - 1);
    if (const auto next = next_character(start.substr(rest.size())))
      return std::string(rest) + *next;
    start = rest;
  }
  return std::nullopt;
}

std::optional<std::string> round_bytes_up(std::string_view start) {
  const std::size_t last = start.find_last_not_of('\xFF');
  if (last == std::string_view::npos) return std::nullopt;
  std::string rounded(start.substr(0, last + 1));
  rounded.back() = static_cast<char>(static_cast<std::uint8_t>(rounded.back()) + 1);
  return rounded;
}

void truncate(StoredStatistics& statistics, bool is_text, std::size_t max_bytes) {
  const auto start_of = [&](std::string_view bound) {
    return is_text ? whole_characters(bound, max_bytes) : bound.substr(0, max_bytes);
  };
  if (statistics.min->size() > max_bytes) {
    statistics.min = std::string(start_of(*statistics.min));
    statistics.min_is_exact = false;
  }
  if (statistics.max->size() <= max_bytes) return;
  const std::string_view start = start_of(*statistics.max);
  if (auto rounded = is_text ? round_text_up(start) : round_bytes_up(start)) {
    statistics.max = std::move(rounded);
    statistics.max_is_exact = false;
  }
}

void sign_zero(std::string& bound, bool negative) {
  if (left_aligned(bound) << 1 == 0) bound.back() = negative ? '\x80' : '\0';
}

void add_counts(std::optional<std::int64_t>& total, std::optional<std::int64_t> count) {
  if (count) total = total.value_or(0) + *count;
}

void add_counts(std::vector<std::int64_t>& totals, const std::vector<std::int64_t>& counts) {
  totals.resize(std::max(totals.size(), counts.size()));
  for (std::size_t level = 0; level < counts.size(); ++level) totals[level] += counts[level];
}

}  // namespace

SortOrder sort_order(const LeafColumn& column) {
  const DataType& type = column.type;
  if (!type.annotation.empty() || type.id == TypeId::null || type.id == TypeId::interval ||
      column.physical_type == PhysicalType::int96) {
    return SortOrder::none;
  }
  if (type.is_floating()) return SortOrder::floating;
  if (type.is_unsigned() || type.id == TypeId::boolean) return SortOrder::unsigned_integer;
  if (column.physical_type < PhysicalType::byte_array) return SortOrder::signed_integer;
  return type.id == TypeId::decimal ? SortOrder::signed_bytes : SortOrder::unsigned_bytes;
}

std::strong_ordering compare_bounds(std::string_view left, std::string_view right,
                                    SortOrder order) {
  switch (order) {
    case SortOrder::signed_integer:
      return (left_aligned(left) ^ sign_bit) <=> (left_aligned(right) ^ sign_bit);
    case SortOrder::unsigned_integer: return left_aligned(left) <=> left_aligned(right);
    case SortOrder::floating: return float_rank(left) <=> float_rank(right);
    case SortOrder::signed_bytes: return compare_twos_complement(left, right);
    default: return left.compare(right) <=> 0;
  }
}

std::optional<Value> decode_bound(std::string_view bytes, const LeafColumn& column) {
  const DataType& type = column.type;
  const bool any_length =
      column.physical_type == PhysicalType::byte_array || type.id == TypeId::fixed_binary;
  if (type.id == TypeId::null || (!any_length && bytes.size() != physical_width(column)))
    return std::nullopt;
  switch (column.physical_type) {
    case PhysicalType::boolean: return (bytes[0] & 1) != 0;
    case PhysicalType::int32: return from_integer(load<std::int32_t>(bytes.data()), type);
    case PhysicalType::int64: return from_integer(load<std::int64_t>(bytes.data()), type);
    case PhysicalType::int96: {
      const auto count = int96_to_count(as_bytes(bytes).data(), type.unit);
      return count ? from_integer(*count, type) : std::nullopt;
    }
    case PhysicalType::float32: return load<float>(bytes.data());
    case PhysicalType::float64: return load<double>(bytes.data());
    default: return from_bytes(bytes, type);
  }
}

std::optional<std::string> encode_bound(const Value& value, const LeafColumn& column) {
  if (value.is_null() || column.type.id == TypeId::interval) return std::nullopt;
  const std::optional<Value> exact = exactly_as(value, column.type);
  if (!exact) return std::nullopt;
  switch (column.physical_type) {
    case PhysicalType::boolean: return plain(std::get<bool>(exact->variant()));
    case PhysicalType::int32:
      return plain(static_cast<std::uint32_t>(to_integer(*exact, column.type)));
    case PhysicalType::int64: return plain(to_integer(*exact, column.type));
    case PhysicalType::int96: return std::nullopt;
    case PhysicalType::float32:
      return plain(static_cast<float>(std::get<double>(exact->variant())));
    case PhysicalType::float64: return plain(std::get<double>(exact->variant()));
    default: return to_bytes(*exact, column);
  }
}

void StoredStatistics::merge(const StoredStatistics& other, SortOrder order) {
  null_count += other.null_count;
  add_counts(nan_count, other.nan_count);
  if (!other.min || !other.max) return;
  const auto mins = min ? compare_bounds(*other.min, *min, order) : std::strong_ordering::less;
  const auto maxes = max ? compare_bounds(*other.max, *max, order) : std::strong_ordering::greater;
  if (mins < 0 || (mins == 0 && other.min_is_exact)) {
    min = other.min;
    min_is_exact = other.min_is_exact;
  }
  if (maxes > 0 || (maxes == 0 && other.max_is_exact)) {
    max = other.max;
    max_is_exact = other.max_is_exact;
  }
}

void finish_bounds(StoredStatistics& statistics, const LeafColumn& column, std::size_t max_bytes) {
  const SortOrder order = sort_order(column);
  if (order == SortOrder::none || !statistics.min || !statistics.max) {
    statistics.min.reset();
    statistics.max.reset();
  } else if (order == SortOrder::floating) {
    sign_zero(*statistics.min, true);
    sign_zero(*statistics.max, false);
  } else if (column.type.is_variable_length()) {
    truncate(statistics, column.type.is_text(), max_bytes);
  }
}

void SizeStatistics::merge(const SizeStatistics& other) {
  add_counts(unencoded_byte_array_bytes, other.unencoded_byte_array_bytes);
  add_counts(repetition_levels, other.repetition_levels);
  add_counts(definition_levels, other.definition_levels);
}

}  // namespace marquet
