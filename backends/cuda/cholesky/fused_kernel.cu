#include <cfloat>
#include <cmath>

#include "backends/cuda/cholesky/fused_kernel.hpp"
#include "backends/cuda/runtime/scalars.cuh"

namespace sheaf::impl::cuda {
namespace {

template <class T, int Parts, int Panel, bool WithinWarp, bool Extended>
class Team {
 public:
  using Number = Scalars<T, Parts>;

  // A team past the last matrix, and a thread past the last row, only keep step at the barriers.
  SHEAF_DEVICE Team(const FusedArguments& arguments, int64_t item, int row, char* shared)
      : arguments_(arguments),
        item_(item),
        order_(arguments.order),
        row_(row),
        present_(item < arguments.count && row < order_),
        solutions_(aligned<Number>(shared)),
        triangle_(solutions_ + 2 * kSolvedTogether) {}

  SHEAF_DEVICE void run() {
    if (present_) move_triangle<true>();
    sync();
    int failure = 0;
    if (arguments_.factors) {
      if (Extended && present_ && arguments_.shift.data != nullptr) at(row_, row_).at[0] += *real_at(arguments_.shift);
      failure = factor();
      if (present_ && row_ == 0) arguments_.info[item_] = failure;
      if (present_ && arguments_.stores_factor) move_triangle<false>();
    } else if (present_ && arguments_.info != nullptr) {
      failure = arguments_.info[item_];
    }
    // An inverse in place must not be overtaken by the stores of the factor.
    if (does(CholeskyTask::inverse)) sync();
    if (Extended && present_ && failure != 0) mark_failed();
    present_ = present_ && failure == 0;
    if (Extended && present_ && row_ == 0 && arguments_.log_determinant.data != nullptr) write_log_determinant();
    if (does(CholeskyTask::inverse)) invert();
    for (int64_t first = 0; first < arguments_.rhs_count && !does(CholeskyTask::inverse); first += kSolvedTogether) {
      if (first + 1 == arguments_.rhs_count) {
        solve<1>(first);
      } else {
        solve<kSolvedTogether>(first);
      }
    }
    sync();
  }

 private:
  static constexpr int kLinesInFlight = Panel < 8 || sizeof(Number) == 16 ? 4 : 8;

  static SHEAF_DEVICE void sync() {
    if constexpr (WithinWarp) {
      sync_warp();
    } else {
      sync_block();
    }
  }

  static SHEAF_DEVICE Number times(Number a, T factor) {
    SHEAF_UNROLL
    for (int part = 0; part < Parts; ++part) a.at[part] *= factor;
    return a;
  }

  static SHEAF_DEVICE Number conjugated(Number a, bool indeed = true) {
    if constexpr (Parts == 2) a.at[1] = indeed ? -a.at[1] : a.at[1];
    return a;
  }

  static SHEAF_DEVICE void subtract_product(Number& sum, const Number& a, const Number& b) {
    sum.at[0] -= a.at[0] * b.at[0];
    if constexpr (Parts == 2) {
      sum.at[0] += a.at[1] * b.at[1];
      sum.at[1] -= a.at[0] * b.at[1];
      sum.at[1] -= a.at[1] * b.at[0];
    }
  }

  SHEAF_DEVICE Number& at(int row, int col) const { return triangle_[triangle_elements(row) + col]; }

  SHEAF_DEVICE T* real_at(const BatchView& operand, int64_t col = 0) const {
    return aligned<T>(operand.at(item_, 0, col));
  }

  SHEAF_DEVICE bool does(CholeskyTask task) const { return Extended && arguments_.task == task; }

  // Line by line, with neighbouring threads on the elements that are closer in memory.
  template <bool Loads>
  SHEAF_DEVICE void move_triangle() const {
    const BatchView& a = arguments_.a;
    const bool by_rows = (a.col < 0 ? -a.col : a.col) < (a.row < 0 ? -a.row : a.row);
    const int64_t line_stride = by_rows ? a.row : a.col;
    char* first = a.at(item_) + row_ * (by_rows ? a.col : a.row);
    const int end = by_rows ? order_ : row_ + 1;
    const auto element = [&](int line) -> Number& { return by_rows ? at(line, row_) : at(row_, line); };
    SHEAF_NO_UNROLL
    for (int start = 0; start < end; start += kLinesInFlight) {
      const auto is_mine = [&](int line) { return line < end && (!by_rows || line >= row_); };
      Number loaded[kLinesInFlight]{};
      SHEAF_UNROLL
      for (int step = 0; step < kLinesInFlight; ++step) {
        const int line = start + step;
        if (Loads && is_mine(line)) loaded[step] = load_scalars<T, Parts>(first + line * line_stride);
        if (!Loads && is_mine(line)) store_scalars(first + line * line_stride, element(line));
      }
      SHEAF_UNROLL
      for (int step = 0; step < kLinesInFlight; ++step) {
        if (Loads && is_mine(start + step)) element(start + step) = loaded[step];
      }
    }
  }

  SHEAF_DEVICE void subtract_earlier_columns(int first, Number (&panel)[Panel]) const {
    for (int col = 0; col < first; ++col) {
      const Number own = at(row_, col);
      SHEAF_UNROLL
      for (int step = 0; step < Panel; ++step) subtract_product(panel[step], own, conjugated(at(first + step, col)));
    }
  }

  // Each column is shared before it is scaled, so that one barrier serves the pivot and the column. What is read of
  // the padding, or computed beyond the diagonal, is never stored.
  SHEAF_DEVICE void factor_panel(int first, int& failure) const {
    const bool takes_part = present_ && row_ >= first;
    Number panel[Panel]{};
    SHEAF_UNROLL
    for (int step = 0; step < Panel; ++step) {
      if (takes_part && first + step <= row_) panel[step] = at(row_, first + step);
    }
    if (!WithinWarp && takes_part) subtract_earlier_columns(first, panel);

    T own_pivot = 0;
    SHEAF_UNROLL
    for (int step = 0; step < Panel; ++step) {
      const int col = first + step;
      if (col >= order_) break;
      if (takes_part && row_ >= col) at(row_, col) = panel[step];
      sync();
      const T pivot = at(col, col).at[0];
      if (failure == 0 && !(pivot > 0 && pivot <= (sizeof(T) == 4 ? T{FLT_MAX} : static_cast<T>(DBL_MAX))))
        failure = col + 1;
      if (row_ == col) own_pivot = pivot;
      if (!WithinWarp && !takes_part) continue;
      const T scale = reciprocal_sqrt(pivot);
      panel[step] = times(panel[step], scale);
      const Number multiplier = times(panel[step], scale);
      SHEAF_UNROLL
      for (int later = step + 1; later < Panel; ++later) {
        if (later % 8 == 0 && first + later >= order_) break;
        subtract_product(panel[later], multiplier, conjugated(at(first + later, col)));
      }
    }

    sync();
    SHEAF_UNROLL
    for (int step = 0; step < Panel; ++step) {
      if (takes_part && first + step < row_) at(row_, first + step) = panel[step];
    }
    if (takes_part && row_ < first + Panel) at(row_, row_) = {{std::sqrt(own_pivot)}};
    sync();
  }

  // Every thread learns the result. After a failure the team carries on with whatever it has.
  SHEAF_DEVICE int factor() const {
    int failure = 0;
    if constexpr (WithinWarp) {
      factor_panel(0, failure);
    } else {
      for (int first = 0; first < order_; first += Panel) factor_panel(first, failure);
    }
    return failure;
  }

  // Of this thread's element of the diagonal.
  SHEAF_DEVICE Number diagonal_reciprocal() const {
    if (!present_ || (Extended && arguments_.diagonal == Diagonal::unit)) return {{1}};
    if constexpr (Extended && Parts == 2) {
      if (arguments_.diagonal == Diagonal::complex) {
        const auto reciprocal = impl::Number<T, true>{at(row_, row_).at[0], at(row_, row_).at[1]}.reciprocal();
        return {{reciprocal.re, reciprocal.im}};
      }
    }
    return {{1 / at(row_, row_).at[0]}};
  }

  static SHEAF_DEVICE Number scaled(const Number& x, const Number& reciprocal) {
    if constexpr (!Extended || Parts == 1) return times(x, reciprocal.at[0]);
    Number product{};
    subtract_product(product, x, times(reciprocal, -1));
    return product;
  }

  static SHEAF_DEVICE T norm(const Number& x) {
    return x.at[0] * x.at[0] + (Parts == 2 ? x.at[Parts - 1] * x.at[Parts - 1] : 0);
  }

  // Row after row becomes final and is shared. Two places take turns, so that one barrier a row is enough. Each thread
  // adds the squares of the rows that it uses to `norms`.
  template <int Count, bool Forward>
  SHEAF_DEVICE void substitute(Number (&x)[Count], const Number& reciprocal, T (&norms)[Count]) const {
    struct alignas(Count == 1 ? sizeof(Number) : 16) Row {
      Number at[Count];
    };
    SHEAF_NO_UNROLL
    for (int step = 0; step < order_; ++step) {
      const int done = Forward ? step : order_ - 1 - step;
      Row& shared = *aligned<Row>(solutions_ + (done & 1) * kSolvedTogether);
      if (row_ == done) {
        Row row;
        SHEAF_UNROLL
        for (int rhs = 0; rhs < Count; ++rhs) row.at[rhs] = x[rhs] = scaled(x[rhs], reciprocal);
        shared = row;
      }
      sync();
      if (!present_ || (Forward ? row_ <= done : row_ >= done)) continue;
      const Number factor = Forward ? at(row_, done) : conjugated(at(done, row_));
      const Row row = shared;
      SHEAF_UNROLL
      for (int rhs = 0; rhs < Count; ++rhs) {
        subtract_product(x[rhs], factor, row.at[rhs]);
        if constexpr (Extended && Forward) norms[rhs] += norm(row.at[rhs]);
      }
    }
  }

  template <int Count>
  SHEAF_DEVICE void solve(int64_t first) const {
    const BatchView& b = arguments_.b;
    const int64_t columns = present_ ? arguments_.rhs_count - first : 0;
    char* own = present_ ? b.at(item_, row_, first) : nullptr;
    Number mean{};
    if (Extended && present_ && arguments_.mean.data != nullptr)
      mean = load_scalars<T, Parts>(arguments_.mean.at(item_, row_));
    Number x[Count]{};
    SHEAF_UNROLL
    for (int rhs = 0; rhs < Count; ++rhs) {
      if (rhs < columns) x[rhs] = load_scalars<T, Parts>(own + rhs * b.col);
      if constexpr (Extended) subtract_product(x[rhs], mean, {{1}});
      x[rhs] = conjugated(x[rhs], arguments_.conjugate);
    }
    const Number reciprocal = diagonal_reciprocal();
    const bool goes_back = !does(CholeskyTask::forward) && !does(CholeskyTask::quadratic_form);
    T norms[Count]{};
    if (!does(CholeskyTask::backward)) substitute<Count, true>(x, reciprocal, norms);
    if (goes_back) substitute<Count, false>(x, conjugated(reciprocal), norms);
    SHEAF_UNROLL
    for (int rhs = 0; rhs < Count; ++rhs) {
      if (rhs >= columns) break;
      if (!does(CholeskyTask::quadratic_form)) {
        store_scalars(own + rhs * b.col, conjugated(x[rhs], arguments_.conjugate));
      } else if (row_ == order_ - 1) {
        *real_at(arguments_.quadratic_form, first + rhs) = norms[rhs] + norm(x[rhs]);
      }
    }
  }

  // The product of the diagonal is kept as a fraction and an exponent, so that it needs one logarithm and cannot
  // overflow.
  SHEAF_DEVICE void write_log_determinant() const {
    constexpr T kLog2 = static_cast<T>(0.693147180559945309);
    T fraction = 1;
    int exponent = 0;
    SHEAF_NO_UNROLL
    for (int i = 0; i < order_; ++i) {
      int more = 0;
      fraction = std::frexp(fraction * std::fabs(at(i, i).at[0]), &more);
      exponent += more;
    }
    *real_at(arguments_.log_determinant) = 2 * (std::log(fraction) + static_cast<T>(exponent) * kLog2);
  }

  SHEAF_DEVICE void store_inverse(int row, int col, const Number& value) const {
    store_scalars(arguments_.b.at(item_, row, col), value);
    if (arguments_.mirrors && row != col) store_scalars(arguments_.b.at(item_, col, row), conjugated(value));
  }

  // As LAPACK does: W = L⁻¹ replaces L from the last column on, by solving W·L = I, and the inverse is Wᴴ·W.
  SHEAF_DEVICE void invert() const {
    SHEAF_NO_UNROLL
    for (int col = order_ - 1; col >= 0; --col) {
      const bool takes_part = present_ && row_ >= col;
      Number w{{static_cast<T>(row_ == col)}};
      if (takes_part) {
        for (int k = col + 1; k <= row_; ++k) subtract_product(w, at(row_, k), at(k, col));
        w = times(w, 1 / at(col, col).at[0]);
      }
      sync();
      if (takes_part) at(row_, col) = w;
    }
    sync();
    SHEAF_NO_UNROLL
    for (int row = row_; row < order_ && present_; ++row) {
      Number negated{};
      for (int k = row; k < order_; ++k) subtract_product(negated, conjugated(at(k, row)), at(k, row_));
      store_inverse(row, row_, row == row_ ? Number{{-negated.at[0]}} : times(negated, -1));
    }
  }

  // This thread's share of a failed matrix's results.
  SHEAF_DEVICE void mark_failed() const {
    if (row_ == 0 && arguments_.log_determinant.data != nullptr) *real_at(arguments_.log_determinant) = NAN;
    for (int64_t col = row_; col < arguments_.rhs_count && does(CholeskyTask::quadratic_form); col += order_) {
      *real_at(arguments_.quadratic_form, col) = NAN;
    }
    for (int col = 0; col <= row_ && does(CholeskyTask::inverse); ++col) store_inverse(row_, col, {{NAN}});
  }

  const FusedArguments& arguments_;
  int64_t item_;
  int order_, row_;
  bool present_;
  Number *solutions_, *triangle_;
};

template <class T, int Parts, int Panel, bool WithinWarp, bool Extended>
struct FusedBody {
  using Arguments = FusedArguments;
  static constexpr int kPanelRegisters = Panel * Parts * sizeof(T) / 4;
  static constexpr int kMostThreads = WithinWarp ? 128 : kLargestTeam;
  static constexpr int kFewestBlocks = !WithinWarp || kPanelRegisters > 64 ? 2
                                       : kPanelRegisters > 16 || Extended  ? 4
                                                                           : 6;

  static SHEAF_DEVICE void run(const Arguments& arguments) {
    const int teams = WithinWarp ? block_threads() / Panel : 1;
    const int team = WithinWarp ? thread_index() / Panel : 0;
    const int row = WithinWarp ? thread_index() % Panel : thread_index();
    char* shared = shared_memory<char>() + team * arguments.team_bytes;
    for (int64_t first = block_index() * teams; first < arguments.count; first += grid_blocks() * teams) {
      Team<T, Parts, Panel, WithinWarp, Extended>(arguments, first + team, row, shared).run();
    }
  }
};

template <int Panel, bool WithinWarp>
Kernel<FusedArguments> fused_kernel(ElementType type, bool extended) {
  return with_number(type, [&]<class N>(N) {
    constexpr int kParts = N::kComplex ? 2 : 1;
    return extended ? kernel_of<FusedBody<typename N::Part, kParts, Panel, WithinWarp, true>>()
                    : kernel_of<FusedBody<typename N::Part, kParts, Panel, WithinWarp, false>>();
  });
}

template <int TeamThreads>
Kernel<FusedArguments> warp_kernel_from(ElementType type, int team, bool extended) {
  if constexpr (TeamThreads < kWarpThreads) {
    if (team > TeamThreads) return warp_kernel_from<2 * TeamThreads>(type, team, extended);
  }
  return fused_kernel<TeamThreads, true>(type, extended);
}

}  // namespace

Kernel<FusedArguments> warp_cholesky_kernel(ElementType type, int team, bool extended) {
  return warp_kernel_from<kSmallestTeam>(type, team, extended);
}

Kernel<FusedArguments> block_cholesky_kernel(ElementType type, bool extended) {
  return fused_kernel<kBlockPanel, false>(type, extended);
}

}  // namespace sheaf::impl::cuda
