#pragma once

#include <cstdint>
#include <ctime>
#include <optional>

#include "marquet/schema.hpp"

// Ruby counts time in seconds and nanoseconds, and days from the start of the Julian period.
namespace marquet::ruby {

inline constexpr std::int64_t julian_day_of_1970 = 2'440'588;

inline std::int64_t per_second(TimeUnit unit) {
  constexpr std::int64_t counts[] = {1, 1'000, 1'000'000, 1'000'000'000};
  return counts[static_cast<int>(unit)];
}

inline timespec to_timespec(std::int64_t count, TimeUnit unit) {
  const std::int64_t rest = count % per_second(unit);
  const std::int64_t borrowed = rest < 0 ? 1 : 0;
  return {count / per_second(unit) - borrowed,
          (rest + borrowed * per_second(unit)) * (per_second(TimeUnit::nano) / per_second(unit))};
}

/// Rounds down. Nothing if the count overflows.
inline std::optional<std::int64_t> to_count(timespec moment, TimeUnit unit) {
  __extension__ using Wide = __int128;
  const Wide count = Wide{moment.tv_sec} * per_second(unit) +
                     moment.tv_nsec / (per_second(TimeUnit::nano) / per_second(unit));
  const auto narrow = static_cast<std::int64_t>(count);
  return narrow == count ? std::optional(narrow) : std::nullopt;
}

}  // namespace marquet::ruby
