// Moves elements between matrices and scratch memory in which each number of a value comes from another matrix.

#if defined(SHEAF_CHOLESKY_PACKING_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_CHOLESKY_PACKING_INL
#undef SHEAF_CHOLESKY_PACKING_INL
#else
#define SHEAF_CHOLESKY_PACKING_INL
#endif

#include <hwy/highway.h>

#include <cstdint>

#include "backends/cpu/cholesky/core/register_tiles-inl.hpp"
#include "backends/cpu/cholesky/core/transposes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {

// Groups of F::kItems matrices, each group with scratch memory of its own. A matrix may fill several places of a group.
template <class F>
struct Groups {
  using T = typename F::T;

  // In reals.
  struct Steps {
    int64_t matrix, scratch;

    SHEAF_INLINE Steps operator+(Steps other) const { return {matrix + other.matrix, scratch + other.scratch}; }
    SHEAF_INLINE Steps operator*(int64_t count) const { return {matrix * count, scratch * count}; }
  };

  T* const* matrices;
  int64_t offset;  // from each of those to its first element
  int64_t count;
  int64_t adjacent;  // in so many leading groups, each matrix starts one element after the one before
  T* scratch;
  int64_t scratch_stride;
  Steps row, col;

  template <Direction Way>
  SHEAF_INLINE void move_triangles(int64_t order) const {
    if (adjacent > 0) move_adjacent<Way>(order, order, 1, false);
    if (adjacent == count) return;
    if (row.matrix != kParts && col.matrix != kParts) return move_scattered<Way>(order, order, 1, false);
    if constexpr (kLargestBanded > 0) {
      if (order <= kLargestBanded) return move_bands<Way>(order);
    }
    move_triangle_lines<Way>(order);
  }

  template <Direction Way>
  SHEAF_INLINE void move_rectangles(int64_t rows, int64_t cols, bool conjugate) const {
    if (adjacent > 0) move_adjacent<Way>(rows, cols, 0, conjugate);
    if (adjacent == count) return;
    if (row.matrix == kParts) {
      const bool dense = col.matrix == rows * row.matrix && col.scratch == rows * row.scratch;
      return move_lines<Way>(dense ? rows * cols : rows, row, dense ? 1 : cols, col, conjugate);
    }
    if (col.matrix == kParts) return move_lines<Way>(cols, col, rows, row, conjugate);
    move_scattered<Way>(rows, cols, 0, conjugate);
  }

 private:
  static constexpr int kParts = F::kParts;
  static constexpr int kWidth = Piece<F>::kMostElements;

  // Bands take fewer loops, but come back to each cache line. With a batch stride of 4 KiB it is gone by then.
  static constexpr int kLargestBanded = kHasFusedMultiplyAdd ? 27 : 0;

  // A place in the matrices of one group.
  template <Direction Way>
  struct Cursor {
    T* items[F::kItems];
    int64_t at;
    T* values;
    int64_t step;  // between the values of a piece
    typename Piece<F>::V sign;

    template <int Elements>
    SHEAF_INLINE void move() const {
      Piece<F>::template move<Way, Elements>([&](int item) { return items[item] + at; }, values, step, sign);
    }

    SHEAF_INLINE void advance(Steps by) {
      at = pinned(at + by.matrix);
      values = pinned(values + by.scratch);
    }
  };

  // Calls body(cursor) for each group that is not adjacent.
  template <Direction Way, class Body>
  SHEAF_INLINE void for_each_group(Steps first, int64_t step, bool conjugate, const Body& body) const {
    const auto sign = Piece<F>::sign_for(conjugate);
    T* const* const end = matrices + count * F::kItems;
    const int64_t stride = scratch_stride;
    T* values = scratch + adjacent * stride;
    for (T* const* group = matrices + adjacent * F::kItems; group < end; group += F::kItems, values += stride) {
      Cursor<Way> cursor{{}, pinned(first.matrix), pinned(values + first.scratch), step, sign};
      SHEAF_UNROLLED for (int item = 0; item < F::kItems; ++item) cursor.items[item] = group[item];
      body(cursor);
    }
  }

  // A band crosses the contiguous lines of a triangle and is one piece wide. It starts on the diagonal, with a stair of
  // shorter pieces: from the top left if rows are contiguous, and from the bottom right if columns are.
  template <Direction Way>
  SHEAF_WHOLE void move_bands(int64_t order) const {
    const bool columns = row.matrix == kParts;
    const Steps diagonal = row + col;
    const Steps first = Steps{offset, 0} + diagonal * (columns ? order - 1 : 0);
    const Steps stair = columns ? diagonal * -1 : row;
    const Steps line = columns ? col * -1 : row;
    const Steps band = diagonal * (columns ? -kWidth : kWidth);
    for_each_group<Way>(first, columns ? row.scratch : col.scratch, false, [&](Cursor<Way> start) SHEAF_INLINED {
      for (int64_t lines = order;; start.advance(band)) {
        Cursor<Way> cursor = start;
        cursor.template move<1>();
        if (lines == 1) break;
        cursor.advance(stair);
        if constexpr (kWidth == 4) {
          cursor.template move<2>();
          if (lines == 2) break;
          cursor.advance(stair);
          cursor.template move<3>();
          if (lines == 3) break;
          cursor.advance(stair);
        }
        lines = pinned(lines - kWidth);
        for (int64_t left = lines; left >= 0; --left, cursor.advance(line)) cursor.template move<kWidth>();
        if (lines == 0) break;
      }
    });
  }

  // From the shortest line on. Whole pieces start at the straight edge, and a shorter one ends on the diagonal.
  template <Direction Way>
  SHEAF_WHOLE void move_triangle_lines(int64_t order) const {
    const bool columns = row.matrix == kParts;
    const Steps first = Steps{offset, 0} + (columns ? row * (order - kWidth) + col * (order - 1) : Steps{});
    const Steps line = columns ? col * -1 : row;
    const Steps piece = columns ? row * -kWidth : col * kWidth;
    const Steps skip = columns ? row : Steps{};
    for_each_group<Way>(first, columns ? row.scratch : col.scratch, false, [&](Cursor<Way> start) SHEAF_INLINED {
      for (int64_t length = 1; length <= order; length = pinned(length + 1), start.advance(line)) {
        Cursor<Way> cursor = start;
        int64_t left = length;
        for (; left >= kWidth; left = pinned(left - kWidth), cursor.advance(piece)) cursor.template move<kWidth>();
        if (left == 0) continue;
        with_fixed<kWidth - 1>(left, [&](auto elements) SHEAF_INLINED {
          cursor.advance(skip * (kWidth - elements));
          cursor.template move<elements>();
        });
      }
    });
  }

  template <Direction Way>
  SHEAF_INLINE void move_lines(int64_t length, Steps along, int64_t lines, Steps across, bool conjugate) const {
    const int64_t whole = length / kWidth;
    if (whole > 0) move_pieces<Way, kWidth>({offset, 0}, whole, along, lines, across, conjugate);
    if (length % kWidth == 0) return;
    with_fixed<kWidth - 1>(length % kWidth, [&](auto elements) SHEAF_INLINED {
      move_pieces<Way, elements>(Steps{offset, 0} + along * (whole * kWidth), 1, along, lines, across, conjugate);
    });
  }

  template <Direction Way, int Elements>
  SHEAF_WHOLE void move_pieces(Steps first, int64_t pieces, Steps along, int64_t lines, Steps across,
                               bool conjugate) const {
    // Two loops that each may turn only once cost more than the pieces of a tiny matrix.
    const bool one_line = lines == 1;
    const int64_t inner = one_line ? pieces : lines;
    const Steps step = one_line ? along * Elements : across;
    for (int64_t outer = one_line ? 1 : pieces; outer > 0; --outer, first = first + along * Elements) {
      for_each_group<Way>(first, along.scratch, conjugate, [&](Cursor<Way> cursor) SHEAF_INLINED {
        int64_t left = inner;
        do {
          cursor.template move<Elements>();
          cursor.advance(step);
        } while (--left > 0);
      });
    }
  }

  // In these two, column j starts at row j * slope.

  template <Direction Way>
  SHEAF_WHOLE void move_scattered(int64_t rows, int64_t cols, int64_t slope, bool conjugate) const {
    for (int64_t j = 0; j < cols; ++j) {
      move_pieces<Way, 1>(Steps{offset, 0} + (col + row * slope) * j, rows - j * slope, row, 1, {}, conjugate);
    }
  }

  template <Direction Way>
  SHEAF_WHOLE void move_adjacent(int64_t rows, int64_t cols, int64_t slope, bool conjugate) const {
    const auto sign = Piece<F>::sign_for(conjugate);
    const Groups groups = *this;
    const View numbers{matrices[0] + offset, row.matrix, col.matrix};
    const View values{scratch, row.scratch, col.scratch};
    for (int64_t j = 0; j < cols; ++j) {
      for (int64_t i = j * slope; i < rows; ++i) {
        for (int64_t group = 0; group < groups.adjacent; ++group) {
          Piece<F>::template move_adjacent<Way>(numbers.at(i, j) + group * F::kSize,
                                                values.at(i, j) + group * groups.scratch_stride, sign);
        }
      }
    }
  }
};

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
