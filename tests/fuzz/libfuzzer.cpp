#include <cstdio>
#include <cstdlib>

#include "tests/fuzz/fuzz.hpp"

using namespace sheaf::test;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const HandlePtr handle = open_handle();
  Random random({data, size});
  const Verdict verdict =
      (random.chance(25) ? random.pick({fuzz_blas, fuzz_linear_blas}) : fuzz_descriptor)(handle.get(), random);
  if (verdict.fault.empty()) return 0;
  std::fprintf(stderr, "%s\n", verdict.fault.c_str());
  std::abort();
}
