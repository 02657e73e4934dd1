// FFTW and Sheaf's interface to it have the same names, so a test opens each privately and looks the names up.
#pragma once

#include <dlfcn.h>
#include <fftw3.h>

#include <stdexcept>
#include <string>
#include <type_traits>

#include "tests/support/catch.hpp"
#if SHEAF_CATCH2_MAJOR >= 3
#include <catch2/catch_template_test_macros.hpp>
#endif

namespace sheaf::test {

enum class Maker { sheaf, fftw };

template <class Real>
void* symbol_of(Maker maker, const char* name) {
  constexpr bool kSingle = std::is_same_v<Real, float>;
  // FFTW's library of threads brings the main one with it.
  const char* real_fftw = kSingle ? "libfftw3f_threads.so.3" : "libfftw3_threads.so.3";
  void* library = dlopen(maker == Maker::sheaf ? SHEAF_FFTW3_PATH : real_fftw, RTLD_NOW | RTLD_LOCAL);
  void* symbol =
      library != nullptr ? dlsym(library, ((kSingle ? "fftwf_" : "fftw_") + std::string(name)).c_str()) : nullptr;
  if (symbol == nullptr) throw std::runtime_error(dlerror());
  return symbol;
}

template <class Real, class Single, class Double>
using ForPrecision = std::conditional_t<std::is_same_v<Real, float>, Single, Double>;

template <class Real>
using PlanOf = ForPrecision<Real, fftwf_plan, fftw_plan>;

// An array that passes for a real or a complex one.
template <class Real>
struct AnyArray {
  using Complex = Real[2];
  Real* data;
  operator Real*() const { return data; }
  operator Complex*() const { return reinterpret_cast<Complex*>(data); }
};

}  // namespace sheaf::test

// The function of that name, as fftw3.h declares it for the type `Real` that is in scope.
#define FFTW(maker, name)                                                                               \
  reinterpret_cast<::sheaf::test::ForPrecision<Real, decltype(&fftwf_##name), decltype(&fftw_##name)>>( \
      ::sheaf::test::symbol_of<Real>(maker, #name))
#define SHEAF(name) FFTW(::sheaf::test::Maker::sheaf, name)
