// The element-wise steps of backends/common/elementwise/, on vectors.

#include "backends/cpu/elementwise/kernels.hpp"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/elementwise/kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/elementwise/vector_pack-inl.hpp"
#include "backends/cpu/simd/isa.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {
namespace {

template <class T>
class EachInSlice {
  using Vectors = steps::VectorPack<T>;
  using Scalars = steps::ScalarPack<T, HWY_NATIVE_FMA != 0>;
  static constexpr int64_t kWidth = Vectors::kWidth;

 public:
  HWY_INLINE explicit EachInSlice(Slice slice) : slice_(slice) {}

  // The last vector overlaps its neighbour.
  template <class Body>
  HWY_INLINE void operator()(int64_t begin, int64_t end, const Body& body) const {
    narrow(begin, end);
    if (end - begin < kWidth) return by_scalars(begin, end, body);
    for (const int64_t last = end - kWidth; begin < end; begin += kWidth) body(Vectors(), begin < last ? begin : last);
  }

  template <class Body>
  HWY_INLINE void once(int64_t begin, int64_t end, const Body& body) const {
    narrow(begin, end);
    for (; begin + kWidth <= end; begin += kWidth) body(Vectors(), begin);
    by_scalars(begin, end, body);
  }

  template <class Body>
  HWY_INLINE void singly(int64_t begin, int64_t end, const Body& body) const {
    narrow(begin, end);
    by_scalars(begin, end, body);
  }

 private:
  HWY_INLINE void narrow(int64_t& begin, int64_t& end) const {
    if (HWY_LIKELY(slice_.count == 1)) return;
    const int64_t part = round_up(ceil_div(end - begin, slice_.count), kWidth);
    begin += slice_.index * part;
    end = begin + part < end ? begin + part : end;
  }

  template <class Body>
  static HWY_INLINE void by_scalars(int64_t begin, int64_t end, const Body& body) {
    for (; begin < end; ++begin) {
      // These loops are short or strided, so vectorising them would only lengthen the build.
      asm("" : "+r"(begin));
      body(Scalars(), begin);
    }
  }

  Slice slice_;
};

template <class T, class Step>
HWY_NOINLINE void run_lines(const Step& step, const StepOperands& given, int64_t first, int64_t last, Slice slice) {
  const StepOperands operands = given;
  for (; first < last; ++first) steps::run_line<T>(step, operands, first, EachInSlice<T>(slice));
}

}  // namespace

void run_step(const ElementwiseProblem& problem, const StepOperands& operands, int64_t first, int64_t last,
              Slice slice) {
  std::visit(
      [&](const auto& step) {
        problem.real == Real::f32 ? run_lines<float>(step, operands, first, last, slice)
                                  : run_lines<double>(step, operands, first, last, slice);
      },
      problem.step);
}

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
sheaf::impl::cpu::StepKernel sheaf::impl::cpu::step_kernel(int isa) { return SHEAF_FOR_ISA(isa, run_step); }
#endif
