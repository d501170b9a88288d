#pragma once

// Include this before any Highway header.
//
// Kernels are built for AVX2, SSE4 and NEON, and as plain C++ for every other CPU. Their tables
// assume vectors of at most 256 bits, a size that is known when compiling.
// The bit above NEON's is NEON without AES, in releases that have it.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_NEON << 1 | HWY_EMU128 | HWY_SCALAR))

// Whether the target being compiled has vector instructions. A kernel runs its vector loop under
// this, and finishes with a plain loop that the fallback target uses for all values.
#define MARQUET_HAS_VECTORS (HWY_TARGET < HWY_EMU128)
