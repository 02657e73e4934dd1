#pragma once

#include <Eigen/Core>
#include <string>

// What the two modules with Eigen share. Each is compiled with -march=native, and is a module so that the linker cannot
// give its copy of an inline function to the rest of the tool.

// NOLINTNEXTLINE(misc-definitions-in-headers): one file of each module includes this
extern "C" [[gnu::visibility("default")]] const char sheaf_bench_processor_features[] =
    ""
#ifdef __AVX__
    " avx"
#endif
#ifdef __AVX2__
    " avx2 fma bmi2"
#endif
#ifdef __AVX512F__
    " avx512f avx512vl avx512dq avx512bw"
#endif
#ifdef __AVX512VBMI2__
    " avx512vbmi avx512_vbmi2"
#endif
#ifdef __ARM_FEATURE_SVE
    " sve"
#endif
    ;

namespace bench {

inline std::string eigen_version() {
  return std::to_string(EIGEN_WORLD_VERSION) + "." + std::to_string(EIGEN_MAJOR_VERSION) + "." +
         std::to_string(EIGEN_MINOR_VERSION) + " with -march=native";
}

}  // namespace bench
