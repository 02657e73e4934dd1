// Keeps a failed factorization from disturbing the host's floating-point state.
#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace sheaf::impl::cpu {

// While one lives, this thread's arithmetic neither traps nor leaves exception flags behind. A matrix that is not
// positive definite may then run into NaN beside its neighbours: `info` reports it, and the host sees nothing else.
class TrapsHeld {
 public:
  TrapsHeld(const TrapsHeld&) = delete;
  TrapsHeld& operator=(const TrapsHeld&) = delete;

#ifdef __x86_64__
  // feholdexcept would also save the x87 state, which takes longer than a small factorization.
  TrapsHeld() : saved_(_mm_getcsr()) {
    if ((saved_ & _MM_MASK_MASK) != _MM_MASK_MASK) _mm_setcsr(saved_ | _MM_MASK_MASK);
  }
  ~TrapsHeld() { _mm_setcsr(saved_); }  // reading it first would cost more

 private:
  unsigned saved_;
#else
  TrapsHeld() { feholdexcept(&saved_); }
  ~TrapsHeld() { fesetenv(&saved_); }

 private:
  fenv_t saved_{};
#endif
};

}  // namespace sheaf::impl::cpu
