#include "to_ruby.hpp"

#include <charconv>
#include <climits>
#include <cmath>
#include <cstring>

#include "clock.hpp"
#include "marquet/variant.hpp"

// All but the last four functions run under one `protect`, so they hold nothing with a destructor
// while they call Ruby. They work a column at a time, to choose each conversion once.
namespace marquet::ruby {
namespace {

VALUE values_of(const Array& array, const DataType& type, Rows rows);

template <typename T>
T slot(const Array& array, std::size_t row) {
  T value;
  std::memcpy(&value, array.values.data() + row * sizeof(T), sizeof(T));
  return value;
}

template <typename Convert>
VALUE each_row(const Array& array, Rows rows, const Convert& convert) {
  const VALUE values = rb_ary_new_capa(rows.size());
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    rb_ary_push(values, array.is_null(row) ? Qnil : convert(row));
  }
  return values;
}

template <typename T, typename Convert>
VALUE each_slot(const Array& array, Rows rows, const Convert& convert) {
  return each_row(array, rows, [&](std::size_t row) { return convert(slot<T>(array, row)); });
}

template <typename T>
VALUE integers(const Array& array, Rows rows) {
  return each_slot<T>(
      array, rows, [](T number) { return std::is_signed_v<T> ? LL2NUM(number) : ULL2NUM(number); });
}

/// A value's text, in a form that a jump may pass over.
struct ShortText {
  std::array<char, 160> characters;
  std::size_t size = 0;

  ShortText(const Array& array, const DataType& type, std::size_t row)
      : size(to_string(value_at(array, type, row), type)
                 .copy(characters.data(), characters.size())) {}

  VALUE string() const { return rb_utf8_str_new(characters.data(), static_cast<long>(size)); }
};

/// The double that is written as `digits` is, so that a narrow 0.1 comes back as 0.1.
VALUE float_from(const char* digits, const char* end) {
  double number = 0;
  std::from_chars(digits, end, number);
  return DBL2NUM(number);
}

VALUE float_from(float number) {
  std::array<char, 32> digits;
  return float_from(digits.data(),
                    std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
}

VALUE date_from(std::int32_t days) {
  static VALUE date_class = Qnil;
  if (NIL_P(date_class)) date_class = pinned_class("Date");
  constexpr long first_gregorian_day = 2'299'161;
  const long day = days + julian_day_of_1970;
  // Parquet's calendar is Gregorian throughout, and Ruby's is Julian before 1582 unless it is told.
  const std::array<VALUE, 2> arguments{LONG2NUM(day), DBL2NUM(-HUGE_VAL)};
  return rb_funcallv(date_class, rb_intern("jd"), day < first_gregorian_day ? 2 : 1,
                     arguments.data());
}

VALUE time_from(std::int64_t count, TimeUnit unit) {
  constexpr int in_utc = INT_MAX - 1;
  const timespec moment = to_timespec(count, unit);
  return rb_time_timespec_new(&moment, in_utc);
}

VALUE interval_at(const Array& array, std::size_t row) {
  struct Parts {
    std::int32_t months;
    std::int32_t days;
    std::int64_t nanoseconds;
  };
  const auto parts = slot<Parts>(array, row);
  return Record()
      .set_number("months", parts.months)
      .set_number("days", parts.days)
      .set_number("nanoseconds", parts.nanoseconds)
      .hash();
}

VALUE strings(const Array& array, const DataType& type, Rows rows) {
  const auto make = type.is_text() ? rb_utf8_str_new : rb_str_new;
  const std::size_t width = type.value_width();
  return each_row(array, rows, [&, is_fixed = !type.is_variable_length()](std::size_t row) {
    const std::string_view bytes =
        is_fixed ? array.values.text().substr(row * width, width) : array.bytes_at(row);
    return make(bytes.data(), std::ssize(bytes));
  });
}

VALUE columns_of(const std::vector<Array>& arrays, const std::vector<Field>& fields, Rows rows) {
  const VALUE columns = rb_ary_new_capa(std::ssize(arrays));
  for (std::size_t column = 0; column < arrays.size(); ++column) {
    rb_ary_push(columns, values_of(arrays[column], fields[column].type, rows));
  }
  return columns;
}

/// Turns columns into rows. `parent` says which are null.
VALUE records_of(const Array& parent, const std::vector<Array>& arrays,
                 const std::vector<Field>& fields, Rows rows, bool as_hashes) {
  VALUE columns = columns_of(arrays, fields, rows);
  const long width = std::ssize(arrays);
  const long stride = as_hashes ? 2 : 1;
  VALUE keeper = 0;  // Ruby's collector sees, and does not move, what this buffer holds.
  VALUE* cells = ALLOCV_N(VALUE, keeper, 2 * width + 1);
  for (long column = 0; column < width && as_hashes; ++column) {
    const std::string& name = fields[static_cast<std::size_t>(column)].name;
    cells[2 * column] = rb_enc_interned_str(name.data(), std::ssize(name), rb_utf8_encoding());
  }
  const VALUE records = each_row(parent, rows, [&](std::size_t row) {
    for (long column = 0; column < width; ++column) {
      cells[stride * column + stride - 1] =
          RARRAY_AREF(RARRAY_AREF(columns, column), static_cast<long>(row - rows.begin));
    }
    if (!as_hashes) return rb_ary_new_from_values(width, cells);
    const VALUE hash = rb_hash_new();
    rb_hash_bulk_insert(2 * width, cells, hash);
    return hash;
  });
  ALLOCV_END(keeper);
  RB_GC_GUARD(columns);
  return records;
}

Rows items_of(const Array& list, Rows rows) {
  const auto* offsets = list.offsets.as<std::int32_t>();
  return {static_cast<std::size_t>(offsets[rows.begin]),
          static_cast<std::size_t>(offsets[rows.end])};
}

VALUE lists(const Array& array, const DataType& type, Rows rows) {
  const Rows all = items_of(array, rows);
  const VALUE items = values_of(array.children[0], type.children[0].type, all);
  return each_row(array, rows, [&](std::size_t row) {
    const Rows own = items_of(array, {row, row + 1});
    const VALUE list = rb_ary_new_capa(own.size());
    for (std::size_t item = own.begin; item < own.end; ++item) {
      rb_ary_push(list, RARRAY_AREF(items, static_cast<long>(item - all.begin)));
    }
    return list;
  });
}

VALUE maps(const Array& array, const DataType& type, Rows rows) {
  const Rows all = items_of(array, rows);
  const VALUE parts = columns_of(array.children[0].children, type.children[0].type.children, all);
  return each_row(array, rows, [&](std::size_t row) {
    const Rows own = items_of(array, {row, row + 1});
    const VALUE map = rb_hash_new();
    for (std::size_t entry = own.begin; entry < own.end; ++entry) {
      const auto index = static_cast<long>(entry - all.begin);
      rb_hash_aset(map, RARRAY_AREF(RARRAY_AREF(parts, 0), index),
                   RARRAY_AREF(RARRAY_AREF(parts, 1), index));
    }
    return map;
  });
}

VALUE values_through_text(const Array& array, const DataType& type, Rows rows) {
  return each_row(array, rows, [&](std::size_t row) {
    const ShortText text(array, type, row);
    if (type.id == TypeId::uuid) return text.string();
    if (type.id == TypeId::float16) {
      return float_from(text.characters.data(), text.characters.data() + text.size);
    }
    const VALUE digits = text.string();
    return rb_funcallv(rb_mKernel, rb_intern("BigDecimal"), 1, &digits);
  });
}

VALUE times(const Array& array, const DataType& type, Rows rows) {
  const auto convert = [&](std::int64_t count) {
    if (type.id != TypeId::duration) return time_from(count, type.unit);
    return rb_rational_new(LL2NUM(count), LL2NUM(per_second(type.unit)));
  };
  return type.value_width() == sizeof(std::int32_t) ? each_slot<std::int32_t>(array, rows, convert)
                                                    : each_slot<std::int64_t>(array, rows, convert);
}

VALUE value_of(const Variant& variant) {
  if (variant.kind() == Variant::Kind::scalar) return to_ruby(variant.scalar(), variant.type());
  const bool is_object = variant.kind() == Variant::Kind::object;
  const VALUE all = is_object ? rb_hash_new() : rb_ary_new();
  for (std::size_t at = 0, size = variant.size(); at < size; ++at) {
    const VALUE item = value_of(variant.item(at));
    if (is_object) {
      const std::string_view name = variant.name(at);
      rb_hash_aset(all, rb_enc_interned_str(name.data(), std::ssize(name), rb_utf8_encoding()),
                   item);
    } else {
      rb_ary_push(all, item);
    }
  }
  return all;
}

VALUE values_of(const Array& array, const DataType& type, Rows rows) {
  if (rows.size() == 0) return rb_ary_new();
  if (type.is_decoded_variant) {
    return each_row(array, rows,
                    [&](std::size_t row) { return value_of(Variant::at(array, row)); });
  }
  switch (type.id) {
    case TypeId::null: return each_row(array, rows, [](std::size_t) { return Qnil; });
    case TypeId::boolean:
      return each_row(array, rows, [&](std::size_t row) {
        return (array.values.data()[row / 8] >> row % 8 & 1) != 0 ? Qtrue : Qfalse;
      });
    case TypeId::int8: return integers<std::int8_t>(array, rows);
    case TypeId::int16: return integers<std::int16_t>(array, rows);
    case TypeId::int32: return integers<std::int32_t>(array, rows);
    case TypeId::int64: return integers<std::int64_t>(array, rows);
    case TypeId::uint8: return integers<std::uint8_t>(array, rows);
    case TypeId::uint16: return integers<std::uint16_t>(array, rows);
    case TypeId::uint32: return integers<std::uint32_t>(array, rows);
    case TypeId::uint64: return integers<std::uint64_t>(array, rows);
    case TypeId::float32:
      return each_slot<float>(array, rows, [](float number) { return float_from(number); });
    case TypeId::float64: return each_slot<double>(array, rows, rb_float_new);
    case TypeId::float16:
    case TypeId::decimal:
    case TypeId::uuid: return values_through_text(array, type, rows);
    case TypeId::date: return each_slot<std::int32_t>(array, rows, date_from);
    case TypeId::time:
    case TypeId::timestamp:
    case TypeId::duration: return times(array, type, rows);
    case TypeId::interval:
      return each_row(array, rows, [&](std::size_t row) { return interval_at(array, row); });
    case TypeId::list: return lists(array, type, rows);
    case TypeId::map: return maps(array, type, rows);
    case TypeId::structure: return records_of(array, array.children, type.children, rows, true);
    default: return strings(array, type, rows);
  }
}

}  // namespace

VALUE columns_to_ruby(const Batch& batch, const Schema& schema, Rows rows) {
  return protect([&] { return columns_of(batch.columns, schema.fields, rows); });
}

VALUE rows_to_ruby(const Batch& batch, const Schema& schema, Rows rows, bool as_hashes) {
  const Array no_nulls;
  return protect(
      [&] { return records_of(no_nulls, batch.columns, schema.fields, rows, as_hashes); });
}

VALUE to_ruby(const Value& value, const DataType& type) {
  ArrayBuilder builder(type);
  builder.append(value);
  const Array array = builder.finish();
  return protect([&] { return rb_ary_entry(values_of(array, type, {0, 1}), 0); });
}

VALUE to_ruby(const Schema& schema) {
  Record record;
  for (const Field& field : schema.fields) {
    record.set_text(field.name, to_string(field.type) + (field.nullable ? "" : " not null"));
  }
  return record.hash();
}

}  // namespace marquet::ruby
