// cholesky.lapack hands matrices that outgrow the caches to OpenBLAS.

#include <algorithm>
#include <optional>
#include <string>

#include "backends/cpu/cholesky/core/traps.hpp"
#include "backends/cpu/cholesky/core/views.hpp"
#include "backends/cpu/cholesky/crossovers.hpp"
#include "backends/cpu/cholesky/implementations.hpp"
#include "backends/cpu/cholesky/lapack/openblas.hpp"

namespace sheaf::impl::cpu {
namespace {

// A matrix as Fortran sees it: column-major, and so the transpose of ours if that is row-major.
struct FortranLayout {
  bool transposed;
  int pitch;
};

std::optional<FortranLayout> fortran_layout(int64_t rows, int64_t cols, const BatchStrides& strides) {
  const auto pitch = [](int64_t length, int64_t step, int64_t lines, int64_t line_step) -> int64_t {
    if (lines <= 1) line_step = length;
    const bool fits = OpenBlas::can_index(magnitude(line_step), lines);
    return (length == 1 || step == 1) && line_step >= length && fits ? line_step : 0;
  };
  if (const int64_t found = pitch(rows, strides.row, cols, strides.col)) return {{false, static_cast<int>(found)}};
  if (const int64_t found = pitch(cols, strides.col, rows, strides.row)) return {{true, static_cast<int>(found)}};
  return std::nullopt;
}

struct Calls {
  const OpenBlas::Routines& routines;
  CholeskyProblem problem;
  FortranLayout a, b;
};

template <class T, bool Complex>
struct LapackItem {
  static constexpr int kParts = Complex ? 2 : 1;

  static void run(const Calls& calls, const CholeskyOperands& operands, int64_t index) {
    const CholeskyProblem& problem = calls.problem;
    const View<T> a = Batch<T, kParts>{operands.a, problem.a}.matrix(index);
    if (problem.factors()) operands.info[index] = factor(calls, a);
    if (problem.rhs_count == 0 || (operands.info != nullptr && operands.info[index] != 0)) return;
    solve(calls, a.origin, Batch<T, kParts>{operands.b, problem.b}.item(index));
  }
  static constexpr auto kEntry = run;

  static int32_t factor(const Calls& calls, View<T> a) {
    const auto order = static_cast<int>(calls.problem.order);
    int info = 0;
    calls.routines.potrf(calls.a.transposed ? "U" : "L", &order, a.origin, &calls.a.pitch, &info);
    // OpenBLAS goes on past a pivot that is NaN or infinite.
    const int32_t unreported = first_bad_pivot(a.origin, a.row + a.col, info > 0 ? info - 1 : order);
    return unreported != 0 ? unreported : info;
  }

  static void solve(const Calls& calls, const T* a, T* b) {
    const auto order = static_cast<int>(calls.problem.order);
    const auto rhs_count = static_cast<int>(calls.problem.rhs_count);
    const char* triangle = calls.a.transposed ? "U" : "L";
    // Each transposition conjugates a Hermitian matrix. "R" is OpenBLAS's conjugation without transposition.
    const bool conjugate = Complex && (calls.a.transposed != calls.b.transposed) != calls.problem.conjugate;
    const char* plain = conjugate ? "R" : "N";
    const char* adjoint = conjugate || !Complex ? "T" : "C";
    const bool plain_first = calls.a.transposed == calls.b.transposed;
    const T one[2] = {1, 0};
    const int unit_stride = 1;
    for (const char* op : {plain_first ? plain : adjoint, plain_first ? adjoint : plain}) {
      if (calls.b.transposed) {
        calls.routines.trsm("R", triangle, op, "N", &rhs_count, &order, one, a, &calls.a.pitch, b, &calls.b.pitch);
      } else if (rhs_count > 1 || Complex) {  // the complex trsv reads past the end of its vector
        calls.routines.trsm("L", triangle, op, "N", &order, &rhs_count, one, a, &calls.a.pitch, b, &calls.b.pitch);
      } else {
        calls.routines.trsv(triangle, op, "N", &order, a, &calls.a.pitch, b, &unit_stride);
      }
    }
  }
};

// OpenBLAS would use the imaginary parts on a given factor's diagonal.
template <class T, bool Complex>
struct DiagonalsAreReal {
  static bool check(const CholeskyProblem& problem, const CholeskyOperands& operands) {
    for (int64_t index = 0; Complex && index < problem.count; ++index) {
      if (operands.info != nullptr && operands.info[index] != 0) continue;
      const View<T> l = Batch<T, 2>{operands.a, problem.a}.matrix(index);
      for (int64_t j = 0; j < problem.order; ++j) {
        if (l.at(j, j)[1] != 0) return false;
      }
    }
    return true;
  }
  static constexpr auto kEntry = check;
};

class LapackPlan final : public CholeskyPlan {
 public:
  LapackPlan(const OpenBlas& library, const Calls& calls, const Planner& planner)
      : library_(library),
        calls_(calls),
        share_(planner.with_threads(std::min(planner.threads(), library.most_callers())),
               work_of(calls.problem, machine_of(planner), calls.problem.count)) {
    if (calls.problem.type.complex && !calls.problem.factors()) {
      own_solve_ = make_blocked_cholesky(calls.problem, planner);
      reserve_workspace(own_solve_->workspace_bytes());
    }
  }

  void execute(const CholeskyOperands& operands, const Context& context) const override {
    const CholeskyProblem& problem = calls_.problem;
    if (own_solve_) {
      const TrapsHeld held;
      if (!entry_for<DiagonalsAreReal>(problem.type)(problem, operands)) return own_solve_->execute(operands, context);
    }
    // Threads of ours around threads of OpenBLAS would oversubscribe the cores.
    const WorkShare share = library_.threads() > 1 ? WorkShare() : share_;
    library_.prepare_for(share.workers());
    share.run(problem.count, [&](int64_t first, int64_t last, int /*worker*/) {
      const TrapsHeld held;
      for (int64_t index = first; index < last; ++index) {
        const OpenBlas::Permit permit;
        entry_for<LapackItem>(problem.type)(calls_, operands, index);
      }
    });
  }

 private:
  std::string details() const override { return "OpenBLAS"; }

  const OpenBlas& library_;
  Calls calls_;
  WorkShare share_;
  PlanPtr<CholeskyProblem> own_solve_;
};

}  // namespace

Attempt<CholeskyProblem> plan_lapack_cholesky(const CholeskyProblem& problem, const Planner& planner) {
  if (!problem.is_plain()) return kNotPlain;
  if (problem.factors() && !problem.stores_factor()) return Decline{"LAPACK overwrites the matrix"};
  const auto a = fortran_layout(problem.order, problem.order, problem.a);
  const auto b = problem.rhs_count == 0 ? a : fortran_layout(problem.order, problem.rhs_count, problem.b);
  if (!a || !b) return Decline{"LAPACK needs one unit stride, and offsets that fit in 32 bits"};
  const char* missing = nullptr;
  const OpenBlas* library = OpenBlas::open(&missing);
  if (library == nullptr) return Decline{missing};
  return planner.make<LapackPlan>(*library, Calls{library->routines(problem.type), problem, *a, *b}, planner);
}

}  // namespace sheaf::impl::cpu
