#include <cmath>

#include "backends/common/arithmetic.hpp"
#include "backends/cuda/elementwise/step_kernel.hpp"
#include "backends/cuda/runtime/scalars.cuh"

namespace sheaf::impl::cuda {
namespace steps {

#define SHEAF_STEP SHEAF_DEVICE
#include "backends/common/elementwise/steps-inl.hpp"

// The indices of one of a line's threads.
template <class T>
struct EachOfThread {
  template <class Body>
  SHEAF_DEVICE void operator()(int64_t begin, int64_t end, const Body& body) const {
    for (int64_t index = begin + thread; index < end; index += threads) body(ScalarPack<T, true>(), index);
  }
  template <class Body>
  SHEAF_DEVICE void once(int64_t begin, int64_t end, const Body& body) const {
    (*this)(begin, end, body);
  }
  template <class Body>
  SHEAF_DEVICE void singly(int64_t begin, int64_t end, const Body& body) const {
    (*this)(begin, end, body);
  }

  int64_t thread, threads;
};

template <class Step, class T>
struct StepBody : ThreadEach<StepArguments<Step>> {
  static SHEAF_DEVICE void run(const StepArguments<Step>& arguments) {
    const int64_t threads = arguments.line_threads;
    for_each_in_grid(arguments.step.lines(arguments.operands) * threads, [&](int64_t line) {
      const int64_t thread = take_digit(line, threads);
      run_line<T>(arguments.step, arguments.operands, line, EachOfThread<T>{thread, threads});
    });
  }
};

}  // namespace steps

template <class Step>
Kernel<StepArguments<Step>> step_kernel(Real real) {
  return real == Real::f32 ? kernel_of<steps::StepBody<Step, float>>() : kernel_of<steps::StepBody<Step, double>>();
}

template Kernel<StepArguments<LineMap>> step_kernel(Real);
template Kernel<StepArguments<CutTiles>> step_kernel(Real);
template Kernel<StepArguments<PasteTiles>> step_kernel(Real);
template Kernel<StepArguments<MultiplySpectra>> step_kernel(Real);
template Kernel<StepArguments<OverlapAdd>> step_kernel(Real);

}  // namespace sheaf::impl::cuda
