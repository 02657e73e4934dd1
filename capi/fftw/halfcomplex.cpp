// The halfcomplex and Hartley transforms along one axis. Each is a real FFT whose half spectrum lies in scratch memory,
// and a "fold" between that and the caller's real array, in which bin k corresponds to the points k and n - k.
#include <algorithm>
#include <cstdlib>
#include <span>

#include "reserve.hpp"
#include "stage.hpp"

namespace sheaf::fftw {
namespace {

// A chunk's spectra stay in cache between the FFT and the fold. Threads need more work to repay waking them.
constexpr int64_t kChunkBytes = 32 << 10, kChunkBytesPerThread = 1 << 20;
// A chunk of columns is at least this wide, so that it uses whole cache lines and vectors.
constexpr int64_t kNarrowestChunkBytes = 128;

// A dimension of the fold. Both strides count scalars.
struct FoldDimension {
  int64_t length, real_stride, bin_stride;
};

template <class Real, RealKind Kind>
struct Fold {
  // Folds `count` bins that have both a real and an imaginary part.
  [[gnu::always_inline]] static void pairs(Real* __restrict bin, int64_t bin_stride, Real* __restrict low,
                                           int64_t low_stride, Real* __restrict high, int64_t high_stride,
                                           int64_t count) {
    for (int64_t index = 0; index < count; ++index) {
      Real &re = bin[index * bin_stride], &im = bin[index * bin_stride + 1];
      if constexpr (Kind == RealKind::hc2r) {
        re = low[index * low_stride];
        im = high[index * high_stride];
      } else {
        low[index * low_stride] = Kind == RealKind::dht ? re - im : re;
        high[index * high_stride] = Kind == RealKind::dht ? re + im : im;
      }
    }
  }

  // Bin 0 is real, and so is bin n/2 of an even length.
  static void real_bins(const FoldDimension& axis, Real* bins, Real* points) {
    const auto fold = [](Real* bin, Real& point) {
      if constexpr (Kind == RealKind::hc2r) {
        bin[0] = point;
        bin[1] = 0;
      } else {
        point = bin[0];
      }
    };
    fold(bins, *points);
    const int64_t middle = axis.length / 2;
    if (axis.length % 2 == 0) fold(bins + middle * axis.bin_stride, points[middle * axis.real_stride]);
  }

  static void line(const FoldDimension& axis, Real* bins, Real* points) {
    const auto [length, stride, bin_stride] = axis;
    real_bins(axis, bins, points);
    // The compiler makes vector code of the call whose strides are constants.
    if (stride == 1 && bin_stride == 2) {
      pairs(bins + 2, 2, points + 1, 1, points + length - 1, -1, (length - 1) / 2);
    } else {
      pairs(bins + bin_stride, bin_stride, points + stride, stride, points + (length - 1) * stride, -stride,
            (length - 1) / 2);
    }
  }

  // Neighbouring lines, which `across` steps through, are closer together than the points of each.
  static void columns(const FoldDimension& axis, const FoldDimension& across, Real* bins, Real* points) {
    const auto [count, stride, bin_stride] = across;
    for (int64_t column = 0; column < count; ++column)
      real_bins(axis, bins + column * bin_stride, points + column * stride);
    for (int64_t k = 1; 2 * k < axis.length; ++k) {
      Real* row = bins + k * axis.bin_stride;
      Real *low = points + k * axis.real_stride, *high = points + (axis.length - k) * axis.real_stride;
      if (stride == 1 && bin_stride == 2) {
        pairs(row, 2, low, 1, high, 1, count);
      } else {
        pairs(row, bin_stride, low, stride, high, stride, count);
      }
    }
  }

  static void all(const FoldDimension& axis, std::span<const FoldDimension> loops, void* bins, void* points) {
    auto *first_bin = static_cast<Real*>(bins), *first_point = static_cast<Real*>(points);
    if (loops.empty()) return line(axis, first_bin, first_point);
    const FoldDimension& loop = loops.front();
    if (loops.size() == 1 && loop.bin_stride < axis.bin_stride) return columns(axis, loop, first_bin, first_point);
    for (int64_t index = 0; index < loop.length; ++index) {
      all(axis, loops.subspan(1), first_bin + index * loop.bin_stride, first_point + index * loop.real_stride);
    }
  }
};

using FoldFunction = decltype(&Fold<float, RealKind::r2hc>::all);

template <class Real>
FoldFunction fold_of(RealKind kind) {
  if (kind == RealKind::r2hc) return Fold<Real, RealKind::r2hc>::all;
  return kind == RealKind::hc2r ? Fold<Real, RealKind::hc2r>::all : Fold<Real, RealKind::dht>::all;
}

// The stride of the side that is folded. The FFT reads or writes the other.
int64_t Dimension::*folded_stride(const Problem& problem) {
  return problem.axes[0].kind == RealKind::hc2r ? &Dimension::in_stride : &Dimension::out_stride;
}

// The transform of as many lines as the scratch memory holds. Its loops are sorted by falling stride.
class Chunk {
 public:
  Chunk(const Planner& planner, Problem problem)
      : is_inverse_(problem.axes[0].kind == RealKind::hc2r),
        fold_(problem.precision == SHEAF_F32 ? fold_of<float>(problem.axes[0].kind)
                                             : fold_of<double>(problem.axes[0].kind)),
        loops_(problem.loops.size()) {
    // The spectra are dense, with their dimensions in the order of the folded side's. They take that side's place.
    const auto stride = folded_stride(problem);
    int64_t bins = 1;
    const auto place = [&](Dimension& dimension, int64_t extent) {
      const FoldDimension placed{dimension.length, dimension.*stride, 2 * bins};
      dimension.*stride = bins;
      bins *= extent;
      return placed;
    };
    Dimension& axis = problem.axes[0];
    size_t outer = loops_.size();
    for (; outer > 0 && std::abs(problem.loops[outer - 1].*stride) < std::abs(axis.*stride); --outer) {
      loops_[outer - 1] = place(problem.loops[outer - 1], problem.loops[outer - 1].length);
    }
    axis_ = place(axis, axis.length / 2 + 1);
    for (; outer > 0; --outer) loops_[outer - 1] = place(problem.loops[outer - 1], problem.loops[outer - 1].length);
    scratch_bytes_ = 2 * bins * problem.scalar_bytes();

    problem.transform = is_inverse_ ? Transform::complex_to_real : Transform::real_to_complex;
    problem.in_place = false;
    problem.destroy_input = is_inverse_;
    fft_ = plan_direct(planner, problem);
  }

  int64_t scratch_bytes() const { return scratch_bytes_; }
  std::string describe() const {
    return is_inverse_ ? "unfold, then " + fft_->describe() : fft_->describe() + ", then fold";
  }

  void run(void* in, void* out, void* scratch) const {
    if (is_inverse_) {
      fold_(axis_, loops_, scratch, in);
      fft_->run({{scratch}, {out}});
    } else {
      fft_->run({{in}, {scratch}});
      fold_(axis_, loops_, scratch, out);
    }
  }

 private:
  bool is_inverse_;
  FoldFunction fold_;
  FoldDimension axis_{};
  std::vector<FoldDimension> loops_;
  int64_t scratch_bytes_;
  StagePtr fft_;
};

// Cuts the outermost loop into chunks of `step` items, and a shorter one if some are left.
class HalfcomplexStage final : public Stage {
 public:
  HalfcomplexStage(const Planner& planner, const Problem& problem, int64_t step)
      : full_(planner, with_items(problem, step)), scratch_(full_.scratch_bytes()) {
    if (problem.loops.empty()) return;
    const Dimension& outer = problem.loops[0];
    full_count_ = outer.length / step;
    in_step_ = step * outer.in_stride * problem.scalar_bytes();
    out_step_ = step * outer.out_stride * problem.scalar_bytes();
    if (outer.length % step != 0) rest_ = std::make_unique<Chunk>(planner, with_items(problem, outer.length % step));
  }

  void run(const Arrays& arrays) const override {
    scratch_.lend([&](std::byte* scratch) {
      const auto run_chunk = [&](const Chunk& chunk, int64_t index) {
        chunk.run(static_cast<std::byte*>(arrays.in[0]) + index * in_step_,
                  static_cast<std::byte*>(arrays.out[0]) + index * out_step_, scratch);
      };
      for (int64_t index = 0; index < full_count_; ++index) run_chunk(full_, index);
      if (rest_) run_chunk(*rest_, full_count_);
    });
  }

  std::string describe() const override { return full_.describe(); }

 private:
  static Problem with_items(Problem problem, int64_t items) {
    if (!problem.loops.empty()) problem.loops[0].length = items;
    return problem;
  }

  Chunk full_;
  std::unique_ptr<Chunk> rest_;
  Reserve scratch_;
  int64_t full_count_ = 1, in_step_ = 0, out_step_ = 0;
};

// How many items of the outermost loop make a chunk.
int64_t chunk_items(const Problem& problem, int threads) {
  if (problem.loops.empty()) return 1;
  const Dimension& outer = problem.loops[0];
  int64_t item_bytes = problem.scalar_bytes();
  bool moves = false;
  for (const Dimension& each : problem.output_dimensions()) {
    item_bytes *= each.length;
    moves |= each.in_stride != each.out_stride;
  }
  // In place and with other strides, one chunk's output could reach the input of a later one.
  if (problem.in_place && moves) return outer.length;
  item_bytes /= outer.length;
  const int64_t that_fit = (threads > 1 ? threads * kChunkBytesPerThread : kChunkBytes) / item_bytes;
  const int64_t narrowest = kNarrowestChunkBytes / (std::abs(outer.out_stride) * problem.scalar_bytes());
  const int64_t least = std::max<int64_t>(narrowest, 1);
  return std::min(std::max(that_fit / least * least, least), outer.length);
}

}  // namespace

StagePtr plan_halfcomplex(const Planner& planner, const Problem& problem) {
  Problem sorted = problem;
  std::sort(sorted.loops.begin(), sorted.loops.end(), [stride = folded_stride(problem)](const auto& a, const auto& b) {
    return std::abs(a.*stride) > std::abs(b.*stride);
  });
  return std::make_unique<HalfcomplexStage>(planner, sorted, chunk_items(sorted, planner.threads));
}

}  // namespace sheaf::fftw
