// Opens OpenBLAS at first use, and keeps it from ending or hanging the process.
#pragma once

#include <cstdint>
#include <optional>

#include "backends/common/element.hpp"
#include "backends/common/layout.hpp"
#include "backends/common/work_share.hpp"

namespace sheaf::impl::cpu {

// A matrix as Fortran sees it: column-major, and so the transpose of ours if that is row-major.
struct FortranLayout {
  bool transposed;
  int pitch;
};

// Empty if the matrix has no unit stride, or is more than OpenBLAS can index.
std::optional<FortranLayout> fortran_layout(int64_t rows, int64_t cols, const BatchStrides& strides);

// OpenBLAS's own Fortran entry points: LAPACKE would bind whichever LAPACK the system or the host selected.
class OpenBlas {
 public:
  struct Routines {
    void (*potrf)(const char* triangle, const int* order, void* a, const int* pitch, int* info);
    void (*trsv)(const char* triangle, const char* op, const char* diagonal, const int* order, const void* a,
                 const int* pitch, void* x, const int* stride);
    void (*trsm)(const char* side, const char* triangle, const char* op, const char* diagonal, const int* rows,
                 const int* cols, const void* alpha, const void* a, const int* a_pitch, void* b, const int* b_pitch);
    void (*gemm)(const char* op_a, const char* op_b, const int* rows, const int* cols, const int* depth,
                 const void* alpha, const void* a, const int* a_pitch, const void* b, const int* b_pitch,
                 const void* beta, void* c, const int* c_pitch);
  };

  // Null, with the reason in `missing`, if the library cannot be used.
  static const OpenBlas* open(const char** missing);

  // Also null if a dense matrix of that size is more than it can index.
  static const OpenBlas* open_for(int64_t rows, int64_t cols);

  // How many threads would work on `count` items: its own, or else those of Sheaf's that may call it at once.
  int64_t threads_for(int64_t count, int offered) const;

  // A share of that work between no more threads than may call it at once.
  WorkShare share(const Planner& planner, const Work& work) const;

  // The only way to call the routines: call(index) does so for one item. Throws SHEAF_OUT_OF_MEMORY where OpenBLAS
  // would end the process, or retry for ever.
  void for_each_item(const WorkShare& share, int64_t count, FunctionRef<void(int64_t)> call) const;

  const Routines& routines(ElementType type) const { return routines_[type.complex][type.real == Real::f64]; }

 private:
  OpenBlas();
  int threads() const { return threads_(); }  // the host's setting
  void wait_for_threads(int count) const;

  Routines routines_[2][2]{};
  int (*threads_)() = nullptr;
  int (*on_threads_)(int count, void (*task)(void*), void* argument, int argument_step) = nullptr;
  int most_callers_ = 1;
};

}  // namespace sheaf::impl::cpu
