#include "arrow/iso8601.hpp"

#include <charconv>
#include <limits>
#include <utility>

namespace marquet {
namespace {

template <typename T>
bool fits_in(Int128 value) {
  return value >= std::numeric_limits<T>::min() && value <= std::numeric_limits<T>::max();
}

/// Reads from the front of some text. After a failure it is left anywhere.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : at_(text.data()), end_(at_ + text.size()) {}

  bool done() const { return at_ == end_; }
  bool at_digit() const { return at_ != end_ && *at_ >= '0' && *at_ <= '9'; }

  bool take(char wanted) {
    if (at_ == end_ || *at_ != wanted) return false;
    ++at_;
    return true;
  }

  /// 1 or -1, or 0 if there is no sign.
  int sign() { return take('+') ? 1 : (take('-') ? -1 : 0); }

  bool two_digits(int& value, int max) {
    if (end_ - at_ < 2) return false;
    const auto tens = static_cast<unsigned>(at_[0] - '0');
    const auto ones = static_cast<unsigned>(at_[1] - '0');
    if (tens > 9 || ones > 9) return false;
    at_ += 2;
    value = static_cast<int>(tens * 10 + ones);
    return value <= max;
  }

  template <typename T>
  bool digits(T& value, int fewest, int most) {
    int count = 0;
    for (value = 0; count < most && at_digit(); ++count) value = value * 10 + (*at_++ - '0');
    return count >= fewest;
  }

  /// A fraction of a second, if one is here. Digits past the ninth must be zeros.
  bool fraction(std::int64_t& nanoseconds) {
    nanoseconds = 0;
    if (!take('.')) return true;
    if (!at_digit()) return false;
    int count = 0;
    for (; count < 9 && at_digit(); ++count) nanoseconds = nanoseconds * 10 + (*at_++ - '0');
    for (; count < 9; ++count) nanoseconds *= 10;
    while (take('0')) continue;
    return !at_digit();
  }

  bool date(std::int64_t& days) {
    CivilDate civil;
    const int year_sign = sign();
    if (!digits(civil.year, 4, year_sign == 0 ? 4 : 10)) return false;
    if (year_sign < 0) civil.year = -civil.year;
    if (!take('-') || !two_digits(civil.month, 12) || civil.month == 0) return false;
    if (!take('-') || !two_digits(civil.day, days_in_month(civil.year, civil.month))) return false;
    days = days_from_civil(civil);
    return civil.day != 0;
  }

  bool time(std::int64_t& seconds, std::int64_t& nanoseconds) {
    int hour = 0;
    int minute = 0;
    int second = 0;
    nanoseconds = 0;
    if (!two_digits(hour, 23) || !take(':') || !two_digits(minute, 59)) return false;
    if (take(':') && (!two_digits(second, 59) || !fraction(nanoseconds))) return false;
    seconds = (hour * 60 + minute) * 60 + second;
    return true;
  }

  bool zone(std::int64_t& seconds_east) {
    seconds_east = 0;
    take(' ');
    if (take('Z') || take('z')) return true;
    if (take('U')) return take('T') && take('C');
    const int direction = sign();
    int hours = 0;
    int minutes = 0;
    if (direction == 0 || !two_digits(hours, 23)) return false;
    if ((take(':') || !done()) && !two_digits(minutes, 59)) return false;
    seconds_east = std::int64_t{direction} * (hours * 60 + minutes) * 60;
    return true;
  }

 private:
  const char* at_;
  const char* end_;
};

struct Period {
  Int128 months = 0;
  Int128 days = 0;
  Int128 nanoseconds = 0;
};

bool add_period_part(Scanner& scanner, bool in_time, int direction, Period& period) {
  if (scanner.sign() < 0) direction = -direction;
  Int128 count = 0;
  std::int64_t fraction = 0;
  if (!scanner.digits(count, 1, 19) || !scanner.fraction(fraction)) return false;
  count *= direction;
  if (in_time && scanner.take('S')) {
    period.nanoseconds += count * nanos_per_second + Int128{fraction} * direction;
    return true;
  }
  const auto add = [&](char letter, Int128& total, std::int64_t size) {
    if (!scanner.take(letter)) return false;
    total += count * size;
    return true;
  };
  if (fraction != 0) return false;
  if (in_time) {
    return add('H', period.nanoseconds, 3600 * nanos_per_second) ||
           add('M', period.nanoseconds, 60 * nanos_per_second);
  }
  return add('Y', period.months, 12) || add('M', period.months, 1) || add('W', period.days, 7) ||
         add('D', period.days, 1);
}

std::optional<Period> parse_period(std::string_view text) {
  constexpr int most_parts = 7;
  Scanner scanner(text);
  const int direction = scanner.sign() < 0 ? -1 : 1;
  if (!scanner.take('P')) return std::nullopt;
  Period period;
  bool in_time = false;
  for (int part = 0; part < most_parts; ++part) {
    in_time = in_time || scanner.take('T');
    if (!add_period_part(scanner, in_time, direction, period)) break;
    if (scanner.done()) return period;
  }
  return std::nullopt;
}

char* write_padded(char* out, std::uint64_t value, int width) {
  for (int place = width - 1; place >= 0; --place) {
    out[place] = static_cast<char>('0' + value % 10);
    value /= 10;
  }
  return out + width;
}

template <typename T>
char* write_integer(char* out, T value) {
  return std::to_chars(out, out + std::numeric_limits<T>::digits10 + 2, value).ptr;
}

char* write_fraction(char* out, std::uint64_t nanoseconds) {
  if (nanoseconds == 0) return out;
  *out++ = '.';
  if (nanoseconds % 1'000'000 == 0) return write_padded(out, nanoseconds / 1'000'000, 3);
  if (nanoseconds % 1'000 == 0) return write_padded(out, nanoseconds / 1'000, 6);
  return write_padded(out, nanoseconds, 9);
}

std::uint64_t magnitude(std::int64_t value) {
  const auto bits = static_cast<std::uint64_t>(value);
  return value < 0 ? 0 - bits : bits;
}

/// The size of a duration, such as `1.500S`.
char* write_seconds(char* out, Duration duration) {
  const auto per_second = static_cast<std::uint64_t>(units_per_second(duration.unit));
  const std::uint64_t count = magnitude(duration.count);
  out = write_integer(out, count / per_second);
  out = write_fraction(out, count % per_second * (nanos_per_second / per_second));
  *out++ = 'S';
  return out;
}

}  // namespace

std::optional<std::int64_t> ParsedTimestamp::count_in(TimeUnit unit) const noexcept {
  Int128 count = Int128{seconds} * units_per_second(unit);
  if (nanoseconds != 0) {
    if (nanoseconds % nanos_per_unit(unit) != 0) return std::nullopt;
    count += nanoseconds / nanos_per_unit(unit);
  }
  if (!fits_in<std::int64_t>(count)) return std::nullopt;
  return static_cast<std::int64_t>(count);
}

std::optional<std::int32_t> parse_date(std::string_view text) noexcept {
  Scanner scanner(text);
  std::int64_t days = 0;
  if (!scanner.date(days) || !scanner.done() || !std::in_range<std::int32_t>(days)) {
    return std::nullopt;
  }
  return static_cast<std::int32_t>(days);
}

std::optional<std::int64_t> parse_time(std::string_view text) noexcept {
  Scanner scanner(text);
  std::int64_t seconds = 0;
  std::int64_t nanoseconds = 0;
  if (!scanner.time(seconds, nanoseconds) || !scanner.done()) return std::nullopt;
  return seconds * nanos_per_second + nanoseconds;
}

std::optional<ParsedTimestamp> parse_timestamp(std::string_view text) noexcept {
  Scanner scanner(text);
  std::int64_t days = 0;
  if (!scanner.date(days)) return std::nullopt;
  if (scanner.done()) return ParsedTimestamp{.seconds = days * seconds_per_day};

  std::int64_t seconds = 0;
  std::int64_t nanoseconds = 0;
  if (!scanner.take('T') && !scanner.take(' ') && !scanner.take('t')) return std::nullopt;
  if (!scanner.time(seconds, nanoseconds)) return std::nullopt;

  const bool has_zone = !scanner.done();
  std::int64_t seconds_east = 0;
  if (has_zone && (!scanner.zone(seconds_east) || !scanner.done())) return std::nullopt;
  return ParsedTimestamp{.seconds = days * seconds_per_day + seconds - seconds_east,
                         .nanoseconds = static_cast<std::int32_t>(nanoseconds),
                         .has_time = true,
                         .has_zone = has_zone};
}

std::optional<Int128> parse_duration(std::string_view text) noexcept {
  const auto period = parse_period(text);
  if (!period || period->months != 0) return std::nullopt;
  return period->days * nanos_per_day + period->nanoseconds;
}

std::optional<MonthsDaysNanos> parse_interval(std::string_view text) noexcept {
  const auto period = parse_period(text);
  if (!period || !fits_in<std::int32_t>(period->months) || !fits_in<std::int32_t>(period->days) ||
      !fits_in<std::int64_t>(period->nanoseconds)) {
    return std::nullopt;
  }
  return MonthsDaysNanos{static_cast<std::int32_t>(period->months),
                         static_cast<std::int32_t>(period->days),
                         static_cast<std::int64_t>(period->nanoseconds)};
}

char* write_date(char* out, std::int64_t days) noexcept {
  const CivilDate date = civil_from_days(days);
  if (date.year < 0 || date.year > 9999) *out++ = date.year < 0 ? '-' : '+';
  const std::uint64_t year = magnitude(date.year);
  out = year > 9999 ? write_integer(out, year) : write_padded(out, year, 4);
  *out++ = '-';
  out = write_padded(out, static_cast<std::uint64_t>(date.month), 2);
  *out++ = '-';
  return write_padded(out, static_cast<std::uint64_t>(date.day), 2);
}

char* write_time(char* out, std::int64_t nanoseconds) noexcept {
  // A file may hold a time that is outside the day. It is shown as it is.
  if (nanoseconds < 0) *out++ = '-';
  const std::uint64_t seconds = magnitude(nanoseconds) / nanos_per_second;
  const std::uint64_t hours = seconds / 3600;
  out = hours > 99 ? write_integer(out, hours) : write_padded(out, hours, 2);
  *out++ = ':';
  out = write_padded(out, seconds / 60 % 60, 2);
  *out++ = ':';
  out = write_padded(out, seconds % 60, 2);
  return write_fraction(out, magnitude(nanoseconds) % nanos_per_second);
}

char* write_timestamp(char* out, Timestamp timestamp, char separator) noexcept {
  const std::int64_t per_day = units_per_second(timestamp.unit) * seconds_per_day;
  out = write_date(out, floor_divide(timestamp.count, per_day));
  *out++ = separator;
  out = write_time(out, floor_modulo(timestamp.count, per_day) * nanos_per_unit(timestamp.unit));
  if (timestamp.utc) *out++ = 'Z';
  return out;
}

char* write_duration(char* out, Duration duration) noexcept {
  if (duration.count < 0) *out++ = '-';
  *out++ = 'P';
  *out++ = 'T';
  return write_seconds(out, duration);
}

char* write_interval(char* out, MonthsDaysNanos interval) noexcept {
  *out++ = 'P';
  out = write_integer(out, interval.months);
  *out++ = 'M';
  out = write_integer(out, interval.days);
  *out++ = 'D';
  *out++ = 'T';
  if (interval.nanoseconds < 0) *out++ = '-';
  return write_seconds(out, {interval.nanoseconds, TimeUnit::nano});
}

}  // namespace marquet
