#include "values.hpp"

#include <array>
#include <chrono>
#include <cstring>

namespace marquet::python {
namespace {

namespace chrono = std::chrono;

constexpr std::int64_t seconds_per_day = 86'400;
constexpr std::int64_t nanos_per_second = 1'000'000'000;
constexpr std::int64_t first_day =
    chrono::sys_days(chrono::year(1) / 1 / 1).time_since_epoch().count();
constexpr std::int64_t last_day =
    chrono::sys_days(chrono::year(9999) / 12 / 31).time_since_epoch().count();

/// What is used of the module `datetime`, whose own C interface is no part of the stable ABI.
struct Times {
  static nb::object named(const char* name) { return checked(PyUnicode_InternFromString(name)); }

  nb::object datetime = imported("datetime", "datetime");
  nb::object date = imported("datetime", "date");
  nb::object time = imported("datetime", "time");
  nb::object timedelta = imported("datetime", "timedelta");
  nb::object utc = imported("datetime", "UTC");

  nb::object year = named("year");
  nb::object month = named("month");
  nb::object day = named("day");
  nb::object hour = named("hour");
  nb::object minute = named("minute");
  nb::object second = named("second");
  nb::object microsecond = named("microsecond");
  nb::object tzinfo = named("tzinfo");
  nb::object utcoffset = named("utcoffset");
  nb::object days = named("days");
  nb::object seconds = named("seconds");
  nb::object microseconds = named("microseconds");
};

const Times* times = nullptr;  // Never destroyed, since it may outlive the interpreter.
const Registration values_registration([](nb::module_&) { times = new Times; });

bool is_a(nb::handle value, nb::handle type) {
  return PyObject_TypeCheck(value.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
}

std::int64_t part_of(nb::handle value, nb::handle name) {
  return nb::cast<std::int64_t>(nb::getattr(value, name));
}

/// Dates and times are made from the bytes that their pickles hold, at half the cost of their
/// parts.
template <typename... Parts>
nb::bytes state_of(Parts... parts) {
  const std::array<char, sizeof...(Parts)> state = {static_cast<char>(parts)...};
  return nb::bytes(state.data(), state.size());
}

std::int64_t units_per_second(TimeUnit unit) {
  constexpr std::int64_t units[] = {1, 1'000, 1'000'000, nanos_per_second};
  return units[static_cast<std::size_t>(unit)];
}

/// A count of time, in the parts that Python keeps. Only `days` may be negative.
struct TimeParts {
  TimeParts(std::int64_t count, TimeUnit unit) {
    const std::int64_t per_second = units_per_second(unit);
    const std::int64_t per_day = per_second * seconds_per_day;
    const bool borrows = count % per_day < 0;
    const std::int64_t rest = count % per_day + (borrows ? per_day : 0);
    const std::int64_t fraction = rest % per_second * (nanos_per_second / per_second);
    days = count / per_day - (borrows ? 1 : 0);
    seconds = static_cast<int>(rest / per_second);
    micros = static_cast<int>(fraction / 1000);
    nanos = static_cast<int>(fraction % 1000);
  }

  nb::object keeping_nanos(nb::object value) const {
    if (nanos == 0) return value;
    return call(imported("marquet._times", "with_nanoseconds"), value, nb::int_(nanos));
  }

  std::int64_t days;
  int seconds;
  int micros;
  int nanos;
};

[[noreturn]] void refuse_range(const Value& value) {
  throw Error(ErrorKind::unsupported,
              to_string(value) + " is out of the range of Python's types (read it as Arrow data)");
}

struct Civil {
  int year;
  int month;
  int day;
};

Civil civil_date(std::int64_t days, const Value& value) {
  if (days < first_day || days > last_day) refuse_range(value);
  const chrono::year_month_day date{chrono::sys_days(chrono::days(days))};
  return {int{date.year()}, static_cast<int>(unsigned{date.month()}),
          static_cast<int>(unsigned{date.day()})};
}

nb::object from_time(const Time& time) {
  const TimeParts parts(time.nanoseconds, TimeUnit::nano);
  if (parts.days != 0) refuse_range(time);
  return parts.keeping_nanos(call(times->time, nb::int_(parts.seconds / 3600),
                                  nb::int_(parts.seconds / 60 % 60), nb::int_(parts.seconds % 60),
                                  nb::int_(parts.micros)));
}

nb::object from_duration(const Duration& duration) {
  constexpr std::int64_t most_days = 999'999'999;
  const TimeParts parts(duration.count, duration.unit);
  if (parts.days < -most_days || parts.days > most_days) refuse_range(duration);
  return parts.keeping_nanos(call(times->timedelta, nb::int_(parts.days), nb::int_(parts.seconds),
                                  nb::int_(parts.micros)));
}

std::int64_t integer_attribute(nb::handle value, const char* name) {
  return to_integer(nb::getattr(value, name, nb::int_(0)), name);
}

std::int64_t days_of(nb::handle date) {
  const std::int64_t year = part_of(date, times->year);  // That of pandas may be any.
  if (year < int{chrono::year::min()} || year > int{chrono::year::max()}) {
    throw Error(ErrorKind::invalid_argument, "a time is out of range");
  }
  const chrono::sys_days day = chrono::year(static_cast<int>(year)) /
                               static_cast<int>(part_of(date, times->month)) /
                               static_cast<int>(part_of(date, times->day));
  return day.time_since_epoch().count();
}

std::int64_t second_of_day(nb::handle time) {
  return part_of(time, times->hour) * 3600 + part_of(time, times->minute) * 60 +
         part_of(time, times->second);
}

std::int64_t whole_seconds(nb::handle delta) {
  return part_of(delta, times->days) * seconds_per_day + part_of(delta, times->seconds);
}

// In the coarsest unit that is exact, which reaches the furthest.
Duration join_time(std::int64_t seconds, std::int64_t nanos) {
  Duration time{.unit = nanos == 0 ? TimeUnit::second : TimeUnit::micro};
  if (nanos % 1000 != 0) time.unit = TimeUnit::nano;
  const std::int64_t per_second = units_per_second(time.unit);
  __extension__ const __int128 count =
      static_cast<__int128>(seconds) * per_second + nanos / (nanos_per_second / per_second);
  time.count = static_cast<std::int64_t>(count);
  if (time.count != count) throw Error(ErrorKind::invalid_argument, "a time is out of range");
  return time;
}

Duration to_duration(nb::handle delta) {
  const bool is_subclass = !delta.type().is(times->timedelta);
  return join_time(whole_seconds(delta),
                   part_of(delta, times->microseconds) * 1000 +
                       (is_subclass ? integer_attribute(delta, "nanoseconds") : 0));
}

Value to_timestamp(nb::handle value) {
  PyObject* time = value.ptr();
  const bool is_subclass = !value.type().is(times->datetime);
  // The NaT of pandas differs from itself.
  if (is_subclass && checked(PyObject_RichCompare(time, time, Py_NE)).ptr() == Py_True) return {};
  std::int64_t seconds = days_of(value) * seconds_per_day + second_of_day(value);
  std::int64_t nanos = part_of(value, times->microsecond) * 1000 +
                       (is_subclass ? integer_attribute(value, "nanosecond") : 0);
  const nb::object zone = nb::getattr(value, times->tzinfo);
  const nb::object offset = zone.is_none() ? zone : call(nb::getattr(value, times->utcoffset));
  if (!offset.is_none() && !zone.is(times->utc)) {
    seconds -= whole_seconds(offset);
    nanos -= part_of(offset, times->microseconds) * 1000;
  }
  const Duration since = join_time(seconds, nanos);
  if (since.unit != TimeUnit::second) return Timestamp{since.count, since.unit, !offset.is_none()};
  return Timestamp{since.count * 1'000'000, TimeUnit::micro, !offset.is_none()};
}

Value to_time(nb::handle value) {
  if (!nb::getattr(value, times->tzinfo).is_none()) refuse_type("a time of day", "naive", value);
  return Time{second_of_day(value) * nanos_per_second + part_of(value, times->microsecond) * 1000 +
              (value.type().is(times->time) ? 0 : integer_attribute(value, "nanosecond"))};
}

// By way of text, which no decimal context rounds.
Value to_decimal(nb::handle value) {
  const std::string text = to_text(nb::str(value), "a number");
  if (const auto number = Decimal::parse(text)) return *number;
  if (text.ends_with("NaN") || text.ends_with("Infinity"))
    return nb::cast<double>(nb::float_(value));
  throw Error(ErrorKind::invalid_argument, quote(text) + " has more than 76 digits");
}

Value to_whole_number(nb::handle value) {
  int overflow = 0;
  const std::int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (overflow == 0) return number;
  return to_decimal(checked(PyNumber_Long(value.ptr())));
}

Value to_rarer_value(nb::handle value) {
  if (PyObject_IsInstance(value.ptr(), imported("decimal", "Decimal").ptr()) == 1) {
    return to_decimal(value);
  }
  if (PyByteArray_Check(value.ptr()) || PyMemoryView_Check(value.ptr())) {
    return Bytes{std::string(to_buffer(value, "a value").text())};
  }
  if (PyObject_IsInstance(value.ptr(), imported("uuid", "UUID").ptr()) == 1) {
    return Bytes{std::string(to_buffer(value.attr("bytes"), "a UUID").text()), true};
  }
  return to_value(call(imported("marquet._values", "plain_value"), value));
}

}  // namespace

std::string to_text(nb::handle text, std::string_view what) {
  if (!PyUnicode_Check(text.ptr())) refuse_type(what, "a str", text);
  PyObject* encoded = PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape");
  if (encoded == nullptr) {
    PyErr_Clear();
    throw Error(ErrorKind::invalid_argument, std::string(what) + " is not valid Unicode");
  }
  const auto bytes = nb::steal<nb::bytes>(encoded);
  return {bytes.c_str(), bytes.size()};
}

nb::object from_text(std::string_view text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

std::int64_t to_integer(nb::handle number, std::string_view what) {
  if (PyIndex_Check(number.ptr()) == 0 || PyBool_Check(number.ptr())) {
    refuse_type(what, "an int", number);
  }
  const Value value = to_whole_number(checked(PyNumber_Index(number.ptr())));
  if (const auto* integer = value.get<std::int64_t>()) return *integer;
  throw Error(ErrorKind::invalid_argument, std::string(what) + " is out of range");
}

std::uint64_t to_count(nb::handle number, std::string_view what) {
  const std::int64_t count = to_integer(number, what);
  if (count < 0)
    throw Error(ErrorKind::invalid_argument, std::string(what) + " cannot be negative");
  return static_cast<std::uint64_t>(count);
}

Buffer to_buffer(nb::handle bytes, std::string_view what) {
  if (PyObject_CheckBuffer(bytes.ptr()) == 0) refuse_type(what, "bytes", bytes);
  const auto frozen = nb::borrow<nb::bytes>(checked(PyBytes_FromObject(bytes.ptr())));
  return {as_bytes({frozen.c_str(), frozen.size()}), Reference(frozen).owner()};
}

nb::object from_bytes(std::string_view bytes) { return nb::bytes(bytes.data(), bytes.size()); }

bool has_iter(nb::handle value) {
  return PyType_GetSlot(Py_TYPE(value.ptr()), Py_tp_iter) != nullptr;
}

nb::tuple items_of(nb::handle items, std::string_view what) {
  PyObject* object = items.ptr();
  if (PyList_CheckExact(object)) return nb::borrow<nb::tuple>(checked(PyList_AsTuple(object)));
  const bool is_iterable = has_iter(items) || PySequence_Check(object) != 0;
  if (!is_iterable || PyUnicode_Check(object) || PyBytes_Check(object) || PyDict_Check(object)) {
    refuse_type(what, "a list", items);
  }
  return nb::borrow<nb::tuple>(call(reinterpret_cast<PyObject*>(&PyTuple_Type), items));
}

nb::dict from_key_values(const KeyValues& entries) {
  nb::dict result;
  for (const auto& [key, value] : entries) result[from_text(key)] = from_text(value);
  return result;
}

Value to_value(nb::handle value) {
  PyObject* object = value.ptr();
  if (value.is_none()) return {};
  if (PyBool_Check(object)) return object == Py_True;
  if (PyLong_Check(object)) return to_whole_number(value);
  if (PyUnicode_Check(object)) return to_text(value, "a value");
  if (PyBytes_Check(object)) {
    const auto bytes = nb::borrow<nb::bytes>(value);
    return Bytes{{bytes.c_str(), bytes.size()}};
  }
  if (PyFloat_Check(object)) return PyFloat_AsDouble(object);
  if (is_a(value, times->datetime)) return to_timestamp(value);
  if (is_a(value, times->date)) return Date{static_cast<std::int32_t>(days_of(value))};
  if (is_a(value, times->time)) return to_time(value);
  if (is_a(value, times->timedelta)) return to_duration(value);
  return to_rarer_value(value);
}

ValueMaker::ValueMaker(const DataType& type) : id_(type.id), zone_(nb::none()) {
  if (id_ == TypeId::decimal) class_ = imported("decimal", "Decimal");
  if (id_ == TypeId::uuid) class_ = imported("uuid", "UUID");
  if (id_ == TypeId::timestamp && !type.timezone.empty()) {
    zone_ = call(imported("marquet._times", "zone_named"), from_text(type.timezone));
  }
}

nb::object ValueMaker::operator()(const Value& value) const {
  if (const auto* number = value.get<std::int64_t>()) return nb::int_(*number);
  if (const auto* number = value.get<double>()) return nb::float_(*number);
  if (const auto* text = value.get<std::string>()) return from_text(*text);
  if (const auto* flag = value.get<bool>()) return nb::bool_(*flag);
  if (const auto* timestamp = value.get<Timestamp>()) return from_timestamp(*timestamp);
  if (const auto* date = value.get<Date>()) {
    const Civil civil = civil_date(date->days, value);
    return call(times->date, state_of(civil.year >> 8, civil.year, civil.month, civil.day));
  }
  if (const auto* bytes = value.get<Bytes>()) return from_binary(bytes->data);
  if (const auto* number = value.get<std::uint64_t>()) return nb::int_(*number);
  if (const auto* time = value.get<Time>()) return from_time(*time);
  if (const auto* duration = value.get<Duration>()) return from_duration(*duration);
  if (value.is_null()) return nb::none();
  return call(id_ == TypeId::decimal ? class_ : imported("decimal", "Decimal"),
              from_text(to_string(value)));
}

nb::object ValueMaker::from_binary(const std::string& bytes) const {
  const nb::object binary = from_bytes(bytes);
  if (id_ == TypeId::uuid && bytes.size() == 16) return call(class_, nb::none(), binary);
  if (id_ == TypeId::interval) return call(imported("marquet._values", "unpack_interval"), binary);
  return binary;
}

nb::object ValueMaker::from_timestamp(const Timestamp& timestamp) const {
  const TimeParts parts(timestamp.count, timestamp.unit);
  const Civil civil = civil_date(parts.days, timestamp);
  const nb::bytes state =
      state_of(civil.year >> 8, civil.year, civil.month, civil.day, parts.seconds / 3600,
               parts.seconds / 60 % 60, parts.seconds % 60, parts.micros >> 16, parts.micros >> 8,
               parts.micros);
  nb::object time = call(times->datetime, state, zone_.is_none() ? zone_ : times->utc);
  // The first and last days may not exist in the zone, and then stay in UTC.
  const bool is_inside = parts.days > first_day && parts.days < last_day;
  if (!zone_.is_none() && !zone_.is(times->utc) && is_inside) {
    time = call(time.attr("astimezone"), zone_);
  }
  return parts.keeping_nanos(std::move(time));
}

}  // namespace marquet::python
