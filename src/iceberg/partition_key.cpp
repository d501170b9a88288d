#include "iceberg/partition_key.hpp"

#include <bit>
#include <cmath>

namespace marquet::iceberg {
namespace {

constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

struct KeyAppender {
  std::string& key;

  void operator()(std::monostate) const {}
  void operator()(bool value) const { key += static_cast<char>(value); }
  void operator()(std::uint64_t value) const {
    const std::uint64_t big_endian = __builtin_bswap64(value);
    key.append(reinterpret_cast<const char*>(&big_endian), sizeof big_endian);
  }
  void operator()(std::int64_t value) const {
    (*this)(static_cast<std::uint64_t>(value) ^ sign_bit);
  }
  void operator()(double value) const {
    const auto bits = std::isnan(value) ? ~sign_bit : std::bit_cast<std::uint64_t>(value);
    (*this)((bits & sign_bit) != 0 ? ~bits : bits | sign_bit);
  }
  void operator()(const Decimal& value) const {  // Iceberg's decimals fit in two words.
    (*this)(static_cast<std::int64_t>(value.words[1]));
    (*this)(value.words[0]);
  }
  void operator()(const std::string& text) const {
    for (const char byte : text) {
      key += byte;
      if (byte == '\0') key += '\1';
    }
    key.append(2, '\0');
  }
  void operator()(const Bytes& value) const { (*this)(value.data); }
  void operator()(Date value) const { (*this)(std::int64_t{value.days}); }
  void operator()(Time value) const { (*this)(value.nanoseconds); }
  void operator()(Timestamp value) const { (*this)(value.count); }
  void operator()(Duration value) const { (*this)(value.count); }
};

}  // namespace

void append_key(std::string& key, const Value& value) {
  key += value.is_null() ? '\0' : '\1';
  std::visit(KeyAppender{key}, value.variant());
}

std::string partition_key(std::span<const Value> partition) {
  std::string key;
  for (const Value& value : partition) append_key(key, value);
  return key;
}

}  // namespace marquet::iceberg
