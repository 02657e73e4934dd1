// cholesky.lapack hands matrices that outgrow the caches to OpenBLAS.

#include <string>

#include "backends/cpu/cholesky/core/traps.hpp"
#include "backends/cpu/cholesky/core/views.hpp"
#include "backends/cpu/cholesky/crossovers.hpp"
#include "backends/cpu/cholesky/implementations.hpp"
#include "backends/cpu/cholesky/lapack/openblas.hpp"

namespace sheaf::impl::cpu {
namespace {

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
    const char* diagonal = calls.problem.diagonal == Diagonal::unit ? "U" : "N";
    for (const CholeskyTask step : {CholeskyTask::forward, CholeskyTask::backward}) {
      if (calls.problem.task != CholeskyTask::solve && calls.problem.task != step) continue;
      const char* op = plain_first == (step == CholeskyTask::forward) ? plain : adjoint;
      if (calls.b.transposed) {
        calls.routines.trsm("R", triangle, op, diagonal, &rhs_count, &order, one, a, &calls.a.pitch, b, &calls.b.pitch);
      } else if (rhs_count > 1 || Complex) {  // the complex trsv reads past the end of its vector
        calls.routines.trsm("L", triangle, op, diagonal, &order, &rhs_count, one, a, &calls.a.pitch, b, &calls.b.pitch);
      } else {
        calls.routines.trsv(triangle, op, diagonal, &order, a, &calls.a.pitch, b, &unit_stride);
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
        share_(library.share(planner, work_of(calls.problem, machine_of(planner), calls.problem.count))) {
    if (calls.problem.type.complex && !calls.problem.factors() && calls.problem.diagonal == Diagonal::real) {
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
    library_.for_each_item(share_, problem.count,
                           [&](int64_t index) { entry_for<LapackItem>(problem.type)(calls_, operands, index); });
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
  if (!problem.is_plain() && (!problem.is_triangular_solve() || problem.log_determinant)) return kNotPlain;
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
