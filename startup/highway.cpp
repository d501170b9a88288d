// Highway 1.0.3 measures the CPU's timer for 5 ms whenever its library is loaded. Of that library,
// dispatch needs only these two functions.

#include <hwy/highway.h>

#include <cstdint>

#if HWY_ARCH_X86_64 && HWY_MAJOR == 1 && HWY_MINOR == 0 && HWY_PATCH <= 3

namespace hwy {

std::int64_t SupportedTargets() {
  __builtin_cpu_init();
  // What Highway compiles each target for. Every CPU with the rest of AVX2's has F16C too.
  const bool has_sse4 = __builtin_cpu_supports("aes") && __builtin_cpu_supports("pclmul") &&
                        __builtin_cpu_supports("sse4.2");
  const bool has_avx2 = has_sse4 && __builtin_cpu_supports("avx2") &&
                        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
                        __builtin_cpu_supports("fma");
  return HWY_STATIC_TARGET | (has_sse4 ? HWY_SSE4 : 0) | (has_avx2 ? HWY_AVX2 : 0);
}

ChosenTarget& GetChosenTarget() {
  static ChosenTarget chosen;
  return chosen;
}

}  // namespace hwy

#endif
