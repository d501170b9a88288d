#include <array>
#include <bit>
#include <vector>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "document/variant_encoding.hpp"
#include "marquet/variant.hpp"

namespace marquet {

namespace {

[[noreturn]] void fail_variant(std::string_view problem) {
  fail(ErrorKind::corrupt, "a variant is damaged: {}", problem);
}

std::string_view part_of(std::string_view bytes, std::uint64_t offset, std::uint64_t length) {
  if (offset > bytes.size() || length > bytes.size() - offset) fail_variant("it is cut short");
  return bytes.substr(offset, length);
}

std::uint64_t unsigned_at(std::string_view bytes, std::uint64_t offset, std::size_t width) {
  std::uint64_t number = 0;
  part_of(bytes, offset, width).copy(reinterpret_cast<char*>(&number), width);
  return number;
}

std::int64_t signed_at(std::string_view bytes, std::uint64_t offset, std::size_t width) {
  const std::size_t spare_bits = 64 - 8 * width;
  return static_cast<std::int64_t>(unsigned_at(bytes, offset, width) << spare_bits) >> spare_bits;
}

std::string_view checked_text(std::string_view text) {
  if (!is_utf8(text)) fail_variant("its text is not UTF-8");
  return text;
}

BasicType basic_type(std::string_view value) { return static_cast<BasicType>(value[0] & 3); }
unsigned header_of(std::string_view value) { return static_cast<std::uint8_t>(value[0]) >> 2; }

Primitive primitive_of(std::string_view value) {
  if (basic_type(value) == BasicType::short_string) return Primitive::string;
  if (basic_type(value) != BasicType::primitive)
    fail(ErrorKind::invalid_argument, "this variant is not a scalar");
  if (header_of(value) > static_cast<unsigned>(Primitive::uuid)) {
    fail(ErrorKind::unsupported, "a variant has a value of the unknown type {}", header_of(value));
  }
  return static_cast<Primitive>(header_of(value));
}

/// A scalar's bytes, without its header and length.
std::string_view contents_of(std::string_view value) {
  if (basic_type(value) == BasicType::short_string) return part_of(value, 1, header_of(value));
  switch (const Primitive primitive = primitive_of(value)) {
    case Primitive::binary:
    case Primitive::string: return part_of(value, 5, unsigned_at(value, 1, 4));
    case Primitive::decimal4: return part_of(value, 1, 5);
    case Primitive::decimal8: return part_of(value, 1, 9);
    case Primitive::decimal16: return part_of(value, 1, 17);
    default: return part_of(value, 1, type_of(primitive).value_width());
  }
}

/// The tables at the start of an array or object.
class Tables {
 public:
  explicit Tables(std::string_view value) : value_(value) {
    if (basic_type(value) < BasicType::object)
      fail(ErrorKind::invalid_argument, "this variant is a scalar");
    const unsigned header = header_of(value);
    const bool is_object = basic_type(value) == BasicType::object;
    const std::size_t count_width = (header >> (is_object ? 4 : 2) & 1) != 0 ? 4 : 1;
    offset_width_ = (header & 3) + 1;
    id_width_ = is_object ? (header >> 2 & 3) + 1 : 0;
    count_ = unsigned_at(value, 1, count_width);
    ids_ = 1 + count_width;
    offsets_ = ids_ + count_ * id_width_;
    values_ = part_of(value, offsets_ + (count_ + 1) * offset_width_, offset(count_));
  }

  std::size_t count() const { return count_; }
  std::string_view values() const { return values_; }
  std::uint64_t id(std::size_t index) const {
    return unsigned_at(value_, ids_ + checked(index) * id_width_, id_width_);
  }

  /// An object's values lie in any order, so theirs reach to the end of all.
  std::string_view item(std::size_t index) const {
    const std::uint64_t begin = offset(checked(index));
    const std::uint64_t end = id_width_ != 0 ? values_.size() : offset(index + 1);
    if (begin >= end) fail_variant("a value has no bytes");
    return part_of(values_, begin, end - begin);
  }

 private:
  std::uint64_t offset(std::size_t index) const {
    return unsigned_at(value_, offsets_ + index * offset_width_, offset_width_);
  }

  std::size_t checked(std::size_t index) const {
    if (index >= count_) fail(ErrorKind::invalid_argument, "a variant has no item {}", index);
    return index;
  }

  std::string_view value_;
  std::string_view values_;
  std::size_t count_ = 0;
  std::size_t id_width_ = 0;
  std::size_t offset_width_ = 0;
  std::size_t ids_ = 0;
  std::size_t offsets_ = 0;
};

std::size_t encoded_bytes(std::string_view value) {
  const std::string_view last =
      basic_type(value) < BasicType::object ? contents_of(value) : Tables(value).values();
  return static_cast<std::size_t>(last.data() - value.data()) + last.size();
}

std::string_view name_in(std::string_view metadata, std::uint64_t id) {
  const std::size_t width = (static_cast<std::uint8_t>(metadata[0]) >> 6) + 1;
  const auto number = [&](std::uint64_t at) {
    return unsigned_at(metadata, 1 + at * width, width);
  };
  const std::uint64_t count = number(0);
  if (id >= count) fail_variant("a name is not in its metadata");
  const std::uint64_t begin = number(id + 1);
  return part_of(metadata, 1 + (count + 2) * width + begin, number(id + 2) - begin);
}

std::vector<DataType> all_types() {
  const DataType decimal = DataType::decimal(most_variant_digits, 0);
  std::vector<DataType> types{{TypeId::null},
                              {TypeId::boolean},
                              {TypeId::boolean},
                              {TypeId::int8},
                              {TypeId::int16},
                              {TypeId::int32},
                              {TypeId::int64},
                              {TypeId::float64},
                              decimal,
                              decimal,
                              decimal,
                              {TypeId::date},
                              DataType::timestamp(TimeUnit::micro, "UTC"),
                              DataType::timestamp(TimeUnit::micro),
                              {TypeId::float32},
                              {TypeId::binary},
                              {TypeId::string},
                              {TypeId::time},
                              DataType::timestamp(TimeUnit::nano, "UTC"),
                              DataType::timestamp(TimeUnit::nano),
                              {TypeId::uuid}};
  for (std::int32_t scale = 1; scale <= most_variant_digits; ++scale)
    types.push_back(DataType::decimal(most_variant_digits, scale));
  return types;
}

}  // namespace

const DataType& type_of(Primitive primitive, std::int32_t scale) {
  static const auto* const types = new std::vector<DataType>(all_types());
  return (*types)[scale == 0 ? static_cast<std::size_t>(primitive)
                             : static_cast<std::size_t>(Primitive::uuid) +
                                   static_cast<std::size_t>(scale)];
}

std::optional<Primitive> primitive_for(const DataType& type) {
  if (!type.annotation.empty()) return std::nullopt;
  const bool is_local = type.timezone.empty();
  switch (type.id) {
    case TypeId::null: return Primitive::null;
    case TypeId::boolean: return Primitive::yes;
    case TypeId::int8: return Primitive::int8;
    case TypeId::int16: return Primitive::int16;
    case TypeId::int32: return Primitive::int32;
    case TypeId::int64: return Primitive::int64;
    case TypeId::float32: return Primitive::float32;
    case TypeId::float64: return Primitive::float64;
    case TypeId::date: return Primitive::date;
    case TypeId::time: return Primitive::time;
    case TypeId::binary: return Primitive::binary;
    case TypeId::string: return Primitive::string;
    case TypeId::uuid: return Primitive::uuid;
    case TypeId::decimal:
      if (type.scale < 0 || std::max(type.precision, type.scale) > most_variant_digits) break;
      return type.precision <= 9    ? Primitive::decimal4
             : type.precision <= 18 ? Primitive::decimal8
                                    : Primitive::decimal16;
    case TypeId::timestamp:
      if (type.unit == TimeUnit::micro)
        return is_local ? Primitive::local_timestamp : Primitive::timestamp;
      if (type.unit == TimeUnit::nano)
        return is_local ? Primitive::local_nano_timestamp : Primitive::nano_timestamp;
      break;
    default: break;
  }
  return std::nullopt;
}

Variant::Variant(std::string_view metadata, std::string_view value)
    : metadata_(metadata), value_(value) {
  if (metadata.empty() || value.empty()) fail_variant("it has no bytes");
  if (const int version = metadata[0] & 0x0F; version != 1) {
    fail(ErrorKind::unsupported, "a variant is of version {}, and only 1 is supported", version);
  }
}

Variant Variant::at(const Array& array, std::size_t row) {
  return {array.children[0].bytes_at(row), array.children[1].bytes_at(row)};
}

Variant::Kind Variant::kind() const noexcept {
  const BasicType basic = basic_type(value_);
  return basic == BasicType::object  ? Kind::object
         : basic == BasicType::array ? Kind::array
                                     : Kind::scalar;
}

const DataType& Variant::type() const {
  const Primitive primitive = primitive_of(value_);
  if (type_of(primitive).id != TypeId::decimal) return type_of(primitive);
  const auto scale = static_cast<std::int32_t>(unsigned_at(value_, 1, 1));
  if (scale > most_variant_digits) fail_variant("a decimal's scale is too large");
  return type_of(primitive, scale);
}

Value Variant::scalar() const {
  constexpr std::int64_t micros_a_day = 86'400'000'000;
  const DataType& held = type();
  const std::string_view bytes = contents_of(value_);
  const auto integer = [&] { return signed_at(bytes, 0, bytes.size()); };
  switch (held.id) {
    case TypeId::null: return {};
    case TypeId::boolean: return primitive_of(value_) == Primitive::yes;
    case TypeId::float32: return double{std::bit_cast<float>(static_cast<std::int32_t>(integer()))};
    case TypeId::float64: return std::bit_cast<double>(integer());
    case TypeId::date: return Date{static_cast<std::int32_t>(integer())};
    case TypeId::timestamp: return Timestamp{integer(), held.unit, !held.timezone.empty()};
    case TypeId::string: return checked_text(bytes);
    case TypeId::binary:
    case TypeId::uuid: return Bytes{std::string(bytes)};
    case TypeId::time:
      if (integer() < 0 || integer() > micros_a_day) fail_variant("a time is not within a day");
      return Time{integer() * 1000};
    case TypeId::decimal: {
      const std::string big_endian(bytes.rbegin(), bytes.rend() - 1);
      const Decimal number = Decimal::from_big_endian(as_bytes(big_endian), held.scale).value();
      if (!number.fits(held.precision)) fail_variant("a decimal has too many digits");
      return number;
    }
    default: return integer();
  }
}

std::size_t Variant::size() const {
  const Tables tables(value_);
  // Members that shared their bytes could make a few of them stand for a tree of any size.
  std::uint64_t bytes = 0;
  for (std::size_t index = 0; index < tables.count(); ++index) {
    bytes += encoded_bytes(tables.item(index));
    if (bytes > tables.values().size()) fail_variant("its values overlap");
  }
  return tables.count();
}

Variant Variant::item(std::size_t index) const {
  if (depth_ == max_variant_depth)
    fail(ErrorKind::limit_exceeded, "a variant is nested more than {} deep", max_variant_depth);
  Variant inner = *this;
  inner.value_ = Tables(value_).item(index);
  ++inner.depth_;
  return inner;
}

std::string_view Variant::name(std::size_t index) const {
  if (kind() != Kind::object) fail(ErrorKind::invalid_argument, "this variant is not an object");
  return checked_text(name_in(metadata_, Tables(value_).id(index)));
}

std::optional<Variant> Variant::member(std::string_view wanted) const {
  if (kind() != Kind::object) return std::nullopt;
  // The names should be in order, but Java's writers have sorted them as UTF-16.
  const Tables tables(value_);
  for (std::size_t index = 0; index < tables.count(); ++index) {
    if (name_in(metadata_, tables.id(index)) == wanted) return item(index);
  }
  return std::nullopt;
}

}  // namespace marquet
