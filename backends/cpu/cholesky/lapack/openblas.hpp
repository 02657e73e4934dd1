#pragma once

#include <cstdint>

#include "backends/common/element.hpp"

namespace sheaf::impl::cpu {

// OpenBLAS's own Fortran entry points: LAPACKE would bind whichever LAPACK the system or the host selected.
class OpenBlas {
 public:
  struct Routines {
    void (*potrf)(const char* triangle, const int* order, void* a, const int* pitch, int* info);
    void (*trsv)(const char* triangle, const char* op, const char* diagonal, const int* order, const void* a,
                 const int* pitch, void* x, const int* stride);
    void (*trsm)(const char* side, const char* triangle, const char* op, const char* diagonal, const int* rows,
                 const int* cols, const void* alpha, const void* a, const int* a_pitch, void* b, const int* b_pitch);
  };

  // Held around calls. OpenBLAS ends the process when its pool of buffers runs out, so callers may have to wait.
  class Permit {
   public:
    Permit();
    Permit(const Permit&) = delete;
    Permit& operator=(const Permit&) = delete;
    ~Permit();
  };

  // Null, with the reason in `missing`, if the library cannot be used.
  static const OpenBlas* open(const char** missing);

  // Before that many threads call it. Throws SHEAF_OUT_OF_MEMORY where OpenBLAS would end the process, or retry for
  // ever.
  void prepare_for(int callers) const;

  const Routines& routines(ElementType type) const { return routines_[type.complex][type.real == Real::f64]; }
  int threads() const { return threads_(); }  // the host's setting
  int most_callers() const { return most_callers_; }

 private:
  OpenBlas();
  void wait_for_threads(int count) const;

  Routines routines_[2][2]{};
  int (*threads_)() = nullptr;
  int (*on_threads_)(int count, void (*task)(void*), void* argument, int argument_step) = nullptr;
  int most_callers_ = 1;
};

}  // namespace sheaf::impl::cpu
