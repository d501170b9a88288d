#pragma once

// Include this before any Highway header.
//
// Kernels are built for AVX2, SSE4 and NEON, and as plain C++ for every other CPU. Their tables
// assume vectors of at most 256 bits, a size that is known when compiling.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_AVX3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)

// Whether the target being compiled has vector instructions. A kernel runs its vector loop under
// this, and finishes with a plain loop that the fallback target uses for all values.
#define MARQUET_HAS_VECTORS (HWY_TARGET < HWY_EMU128)
