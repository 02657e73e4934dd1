// A line as a matrix: transforms down its columns, twiddles, and transforms along its rows, which may have any length,
// give the spectrum, transposed. Real data needs only half of the rows: their bins include the mirror images of the
// rest.

#include "backends/common/error.hpp"
#include "backends/cpu/fft/lines/lines.hpp"
#include "backends/cpu/fft/plan/loops.hpp"
#include "backends/cpu/fft/steps/copy.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

class RowsPlanner {
 public:
  RowsPlanner(Builder& builder, const Lines& lines, int64_t points, bool real)
      : builder_(builder),
        lines_(lines),
        real_(real),
        points_(points),
        rows_(real ? points / 2 + 1 : points),
        columns_(lines.length / points),
        pitch_(uncongested(round_up(columns_, builder.sets[0].lanes) * builder.element_bytes)),
        chain_(std::make_unique<Chain>(lines.items, 1)),
        plain_(chain_->reserve(rows_ * pitch_)),
        turned_(chain_->reserve(rows_ * pitch_)) {}

  StepPtr plan() {
    // First, since it may be refused for its memory.
    StepPtr rows = along_rows();
    if (lines_.inverse) {
      move_spectrum(kIn);
      chain_->add(plain_, turned_, std::move(rows));
      chain_->add(turned_, plain_, twiddle());
      chain_->add(plain_, kOut, down_columns());
    } else {
      chain_->add(kIn, plain_, down_columns());
      chain_->add(plain_, turned_, twiddle());
      chain_->add(turned_, plain_, std::move(rows));
      move_spectrum(kOut);
    }
    chain_->label = text("rows of ", columns_, " (", chain_->label, ")");
    return std::move(chain_);
  }

 private:
  StepPtr part(FftKind kind, const FftAxis& axis, const Loop& loop, double scale) const {
    Task task{{.scale = scale, .threads = lines_.threads}, kind, builder_.real, builder_.real};
    task.axes = {axis};
    task.loops = {loop};
    return plan_task(builder_, task);
  }

  StepPtr down_columns() const {
    const int64_t bin = builder_.element_bytes;
    const int64_t point = real_ ? bin / 2 : bin;
    if (lines_.inverse)
      return part(real_ ? FftKind::real_inverse : FftKind::inverse, {points_, rows_, pitch_, columns_ * point},
                  {columns_, bin, point}, 1);
    return part(real_ ? FftKind::real_forward : FftKind::forward, {points_, points_, columns_ * point, pitch_},
                {columns_, point, bin}, 1);
  }

  StepPtr along_rows() const {
    const int64_t bytes = builder_.element_bytes;
    return part(lines_.inverse ? FftKind::inverse : FftKind::forward, {columns_, columns_, bytes, bytes},
                {rows_, pitch_, pitch_}, lines_.scale);
  }

  StepPtr twiddle() const {
    auto chain = std::make_unique<Chain>(Loop{1, 0, 0}, 1);
    const Roots roots(lines_.length, lines_.inverse);
    for (int64_t row = 0; row < rows_; ++row) {
      const std::byte* table = builder_.table(columns_, [&](const auto& append) {
        for (int64_t column = 0; column < columns_; ++column) append(roots[row * column]);
      });
      chain->add(kIn + row * pitch_, kOut + row * pitch_,
                 kernel_step(builder_.sets[0].multiply, {.length = columns_, .table = table},
                             columns_ * builder_.element_bytes));
    }
    return chain;
  }

  // Row k, column q is bin k + points·q. Past the middle column, a real line has it as the mirror image of a bin.
  void move_spectrum(Place spectrum) {
    const int64_t bytes = builder_.element_bytes;
    const int64_t middle = columns_ / 2;
    const auto move = [&](int64_t first_row, int64_t rows, int64_t first_column, int64_t columns) {
      const bool mirrored = first_column > middle;
      const int64_t bin = first_row + points_ * first_column;
      const int64_t step = mirrored ? -bytes : bytes;
      Place from = spectrum + (mirrored ? lines_.length - bin : bin) * bytes;
      Place to = plain_ + first_row * pitch_ + first_column * bytes;
      std::vector<Loop> loops{{rows, step, pitch_}, {columns, points_ * step, bytes}};
      if (!lines_.inverse) {
        std::swap(from, to);
        for (Loop& loop : loops) std::swap(loop.in_step, loop.out_step);
      }
      const ElementType type{builder_.real, true};
      StepPtr copy = plan_copy(builder_, {1, 0, 0}, loops, type, type, lines_.threads, 1, mirrored);
      copy->label.clear();
      chain_->add(from, to, std::move(copy));
    };
    if (!real_) return move(0, rows_, 0, columns_);
    move(0, rows_, 0, middle + 1);
    // The first row's mirror images are its own bins again, which a forward transform has written.
    const int64_t first_row = lines_.inverse ? 0 : 1;
    move(first_row, rows_ - first_row, middle + 1, middle);
    // The first bin is real, whatever rounding or the caller left there.
    const Place first_bin = lines_.inverse ? plain_ : spectrum;
    chain_->add(first_bin, first_bin + bytes / 2, zeroing(0, bytes / 2));
  }

  Builder& builder_;
  const Lines& lines_;
  const bool real_;
  const int64_t points_, rows_, columns_, pitch_;
  std::unique_ptr<Chain> chain_;
  const Place plain_, turned_;
};

}  // namespace

StepPtr plan_four_step(Builder& builder, const Lines& lines, int64_t points, bool real) {
  return RowsPlanner(builder, lines, points, real).plan();
}

}  // namespace sheaf::impl::cpu::fft
