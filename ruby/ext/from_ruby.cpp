#include "from_ruby.hpp"

#include <chrono>
#include <cmath>
#include <utility>

#include "clock.hpp"
#include "marquet/rows.hpp"

namespace marquet::ruby {
namespace {

/// The members of a `Parquet::Field`, in order.
enum class Member : std::uint8_t { name, symbol, type, nullable, children, in_seconds, is_strict };

VALUE member(VALUE ruby_field, Member which) {
  return RSTRUCT_GET(ruby_field, static_cast<int>(which));
}

[[noreturn]] void refuse(const std::string& problem) {
  throw Error(ErrorKind::invalid_argument, problem);
}

Field field_of(VALUE ruby_field) {
  Field field{.name = std::string(view_of(member(ruby_field, Member::name))),
              .nullable = RTEST(member(ruby_field, Member::nullable))};
  if (RTEST(member(ruby_field, Member::in_seconds)))
    field.metadata.emplace_back(whole_seconds_key, "true");
  const std::string type(view_of(member(ruby_field, Member::type)));
  try {
    std::vector<Field> children = schema_of(member(ruby_field, Member::children)).fields;
    if (type == "list") {
      field.type = DataType::list(std::move(children.at(0)));
    } else if (type == "map") {
      field.type = DataType::map(std::move(children.at(0)), std::move(children.at(1)));
    } else {
      field.type = type == "struct" ? DataType::structure(std::move(children)) : parse_type(type);
    }
  } catch (...) {
    rethrow_within("field " + quote(field.name));
  }
  return field;
}

bool is_time(VALUE object) {
  return RB_TYPE_P(object, T_DATA) && RTEST(rb_obj_is_kind_of(object, rb_cTime));
}

bool is_a(VALUE object, const char* class_name, VALUE& found_class) {
  if (NIL_P(found_class)) found_class = pinned_class(class_name);
  return RTEST(rb_obj_is_kind_of(object, found_class));
}

timespec moment_of(VALUE time) {
  timespec moment{};
  protect([&] {
    moment = rb_time_timespec(time);
    return Qnil;
  });
  return moment;
}

Timestamp timestamp_of(timespec moment, TimeUnit unit) {
  const auto count = to_count(moment, unit);
  if (!count) refuse("the time is too far from 1970 for its precision");
  return Timestamp{*count, unit};
}

Value decimal_of(std::string_view digits) {
  const auto number = Decimal::parse(digits);
  if (!number) refuse(quote(digits) + " is not a finite number of at most 76 digits");
  return *number;
}

bool is_binary(VALUE string) { return ENCODING_GET(string) == rb_ascii8bit_encindex(); }

/// A String whose bytes are valid UTF-8. Those of a binary String are taken as they are.
VALUE in_utf8(VALUE string) {
  const int encoding = ENCODING_GET(string);
  const int range = rb_enc_str_coderange(string);
  if (range == ENC_CODERANGE_7BIT) return string;
  if (encoding == rb_utf8_encindex() && range == ENC_CODERANGE_VALID) return string;

  const VALUE converted = protect([&] {
    const bool is_untagged = is_binary(string) || encoding == rb_usascii_encindex();
    return is_untagged ? rb_enc_associate(rb_str_dup(string), rb_utf8_encoding())
                       : rb_str_conv_enc(string, nullptr, rb_utf8_encoding());
  });
  if (ENCODING_GET(converted) != rb_utf8_encindex()) {
    throw Refusal{rb_eEncodingError, quote(view_of(string)) + " cannot be converted from " +
                                         rb_enc_name(rb_enc_get(string)) + " to UTF-8"};
  }
  if (rb_enc_str_coderange(converted) == ENC_CODERANGE_BROKEN) {
    throw Refusal{rb_eEncodingError, quote(view_of(string)) + " has an invalid UTF-8 sequence"};
  }
  return converted;
}

/// Of the classes that mean the same in any column.
std::optional<Value> plain_value_of(VALUE object) {
  static VALUE date_class = Qnil;
  static VALUE decimal_class = Qnil;
  if (NIL_P(object)) return Value();
  if (object == Qtrue || object == Qfalse) return object == Qtrue;
  if (FIXNUM_P(object)) return FIX2LONG(object);
  if (RB_FLOAT_TYPE_P(object)) return RFLOAT_VALUE(object);
  if (RB_TYPE_P(object, T_STRING)) return std::string(view_of(object));
  if (RB_TYPE_P(object, T_BIGNUM) || is_a(object, "BigDecimal", decimal_class)) {
    return decimal_of(view_of(call(object, "to_s")));
  }
  if (!is_a(object, "Date", date_class)) return std::nullopt;
  const std::int64_t day = integer_of(call(object, "jd"));
  if (day < INT32_MIN + julian_day_of_1970 || day > INT32_MAX + julian_day_of_1970) {
    refuse("the date is too far from 1970");
  }
  return Date{static_cast<std::int32_t>(day - julian_day_of_1970)};
}

/// Appends what needs no help from `Parquet::Field#coerce`, and says whether `object` was that.
bool append_directly(ArrayBuilder& builder, const DataType& type, VALUE object) {
  const bool is_number = type.is_integer() || type.is_floating();
  if (FIXNUM_P(object) && is_number) {
    const long number = FIX2LONG(object);
    builder.append(type.is_floating() ? Value(static_cast<double>(number)) : Value(number));
  } else if (RB_FLOAT_TYPE_P(object) && is_number) {
    builder.append(RFLOAT_VALUE(object));
  } else if (RB_TYPE_P(object, T_STRING) && type.is_text()) {
    builder.append_bytes(view_of(in_utf8(object)));
  } else if (RB_TYPE_P(object, T_STRING) &&
             (type.id == TypeId::binary || type.id == TypeId::fixed_binary)) {
    builder.append_bytes(view_of(object));
  } else if ((object == Qtrue || object == Qfalse) && type.id == TypeId::boolean) {
    builder.append(object == Qtrue);
  } else if (type.id == TypeId::timestamp && is_time(object)) {
    builder.append(timestamp_of(moment_of(object), type.unit));
  } else {
    return false;
  }
  return true;
}

void append_coerced(ArrayBuilder& builder, const DataType& type, VALUE ruby_field, VALUE object) {
  const VALUE coerced = call(ruby_field, "coerce", object);
  if (append_directly(builder, type, coerced)) return;
  if (RB_INTEGER_TYPE_P(coerced) && type.id == TypeId::duration) {
    return builder.append(Duration{integer_of(coerced), type.unit});
  }
  if (FIXNUM_P(coerced) && type.id == TypeId::time) return builder.append(Time{FIX2LONG(coerced)});
  const auto value = plain_value_of(coerced);
  if (!value || value->is_null())
    refuse(to_string(type) + " cannot hold a " + class_name_of(object));
  builder.append(*value);
}

void append_leaf(ArrayBuilder& builder, const DataType& type, VALUE ruby_field, VALUE object) {
  const bool is_direct = !RTEST(member(ruby_field, Member::in_seconds));
  if (is_direct && append_directly(builder, type, object)) return;
  std::optional<Error> failure;
  try {
    return append_coerced(builder, type, ruby_field, object);
  } catch (const Error& error) {
    failure = error;
  }
  const VALUE advice = call(ruby_field, "advice", object);
  if (NIL_P(advice)) throw Error(*failure);
  throw Error(failure->kind(), failure->what() + (" (" + std::string(view_of(advice)) + ")"));
}

void expect(VALUE object, ruby_value_type kind, std::string_view wanted) {
  if (!RB_TYPE_P(object, kind)) {
    refuse("expected " + std::string(wanted) + ", not " + class_name_of(object));
  }
}

void append_child(ArrayBuilder& builder, const DataType& type, VALUE ruby_field, std::size_t index,
                  VALUE object) {
  const VALUE child = rb_ary_entry(member(ruby_field, Member::children), static_cast<long>(index));
  try {
    append(builder.child(index), type.children[index], child, object);
  } catch (...) {
    rethrow_within("field " + quote(type.children[index].name));
  }
}

void append_map(ArrayBuilder& builder, const DataType& type, VALUE ruby_field, VALUE hash) {
  expect(hash, T_HASH, "a Hash");
  ArrayBuilder& entries = builder.child(0);
  each_item(call(hash, "to_a"), [&](VALUE pair) {
    expect(pair, T_ARRAY, "a pair");
    append_child(entries, type.children[0].type, ruby_field, 0, rb_ary_entry(pair, 0));
    append_child(entries, type.children[0].type, ruby_field, 1, rb_ary_entry(pair, 1));
    entries.end_nested();
  });
}

void append_struct(ArrayBuilder& builder, const DataType& type, VALUE ruby_field, VALUE hash) {
  expect(hash, T_HASH, "a Hash");
  std::size_t index = 0;
  each_item(values_by_name(member(ruby_field, Member::children), hash, is_strict(ruby_field)),
            [&](VALUE value) { append_child(builder, type, ruby_field, index++, value); });
}

}  // namespace

void rethrow_within(const std::string& place) {
  try {
    throw;
  } catch (const Error& error) {
    throw error.within(place);
  } catch (const Refusal& refusal) {
    throw Refusal{refusal.exception_class, place + ": " + refusal.message};
  }
}

Schema schema_of(VALUE fields) {
  Schema schema;
  each_item(fields, [&](VALUE field) { schema.fields.push_back(field_of(field)); });
  return schema;
}

bool is_strict(VALUE ruby_field) { return RTEST(member(ruby_field, Member::is_strict)); }

VALUE values_by_name(VALUE fields, VALUE hash, bool refuses_others) {
  std::size_t found = 0;
  const VALUE values = protect([&] {
    const VALUE all = rb_ary_new_capa(RARRAY_LEN(fields));
    for (long index = 0; index < RARRAY_LEN(fields); ++index) {
      const VALUE field = RARRAY_AREF(fields, index);
      VALUE value = rb_hash_lookup2(hash, member(field, Member::symbol), Qundef);
      if (value == Qundef) value = rb_hash_lookup2(hash, member(field, Member::name), Qundef);
      found += value == Qundef ? 0 : 1;
      rb_ary_push(all, value == Qundef ? Qnil : value);
    }
    return all;
  });
  if (refuses_others && found != RHASH_SIZE(hash)) {
    refuse(std::string(view_of(call(rows_module(), "fault_of_keys", hash, fields))));
  }
  return values;
}

VALUE rows_module() {
  static VALUE found = Qnil;
  if (NIL_P(found)) found = pinned_class("Parquet::Rows");
  return found;
}

Value parameter_of(VALUE object) {
  if (RB_TYPE_P(object, T_STRING)) {
    if (is_binary(object) && rb_enc_str_coderange(object) != ENC_CODERANGE_7BIT) {
      return Bytes{std::string(view_of(object))};
    }
    return std::string(view_of(in_utf8(object)));
  }
  // By its digits, a Float finds the decimal or the narrow float that prints as it does.
  if (RB_FLOAT_TYPE_P(object) && std::isfinite(RFLOAT_VALUE(object))) {
    const double number = RFLOAT_VALUE(object);
    const auto digits = Decimal::parse(to_string(Value(number)));
    return digits ? Value(*digits) : Value(number);
  }
  if (is_time(object)) {
    const timespec moment = moment_of(object);
    Timestamp at =
        timestamp_of(moment, moment.tv_nsec % 1000 == 0 ? TimeUnit::micro : TimeUnit::nano);
    const std::chrono::seconds clock(moment.tv_sec + integer_of(call(object, "utc_offset")));
    at.own_day =
        Date{static_cast<std::int32_t>(std::chrono::floor<std::chrono::days>(clock).count())};
    return at;
  }
  auto value = plain_value_of(object);
  if (!value) throw Refusal{rb_eTypeError, "a filter cannot take a " + class_name_of(object)};
  return std::move(*value);
}

void append(ArrayBuilder& builder, const Field& field, VALUE ruby_field, VALUE object) {
  if (NIL_P(object)) {
    if (!field.nullable) refuse("it is not nullable, and cannot be nil");
    return builder.append_null();
  }
  if (!field.type.is_nested()) return append_leaf(builder, field.type, ruby_field, object);
  if (!RB_TYPE_P(object, T_ARRAY) && !RB_TYPE_P(object, T_HASH))
    object = call(ruby_field, "coerce", object);
  if (field.type.id == TypeId::list) {
    expect(object, T_ARRAY, "an Array");
    each_item(object, [&](VALUE item) { append_child(builder, field.type, ruby_field, 0, item); });
  } else if (field.type.id == TypeId::map) {
    append_map(builder, field.type, ruby_field, object);
  } else {
    append_struct(builder, field.type, ruby_field, object);
  }
  builder.end_nested();
}

}  // namespace marquet::ruby
