// Opens OpenBLAS at first use, and keeps it from ending or hanging the process.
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

  // Also null if a dense matrix of that size is more than it can index.
  static const OpenBlas* open_for(int64_t rows, int64_t cols);
  static bool can_index(int64_t pitch, int64_t lines);

  // Call this before that many threads call the library. Throws SHEAF_OUT_OF_MEMORY where OpenBLAS would end the
  // process, or retry for ever.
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
