// The loops that packing-inl.hpp declares. Each layout is cut into the largest pieces that one transposition can move.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/cholesky/core/packing.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backends/cpu/cholesky/core/packing-inl.hpp"
#include "backends/cpu/cholesky/core/transposes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {
namespace {

template <class F, Direction Way>
struct Mover {
  using T = typename F::T;

  static HWY_INLINE void move_triangles(const Groups<F>& g, int64_t order) {
    if (g.adjacent > 0) move_adjacent(g, order, order, 1, false);
    if (g.adjacent == g.count) return;
    if (g.row.matrix != kParts && g.col.matrix != kParts) return move_scattered(g, order, order, 1, false);
    move_triangle_lines(g, order);
  }

  static HWY_INLINE void move_rectangles(const Groups<F>& g, int64_t rows, int64_t cols, bool conjugate) {
    if (g.adjacent > 0) move_adjacent(g, rows, cols, 0, conjugate);
    if (g.adjacent == g.count) return;
    if (g.row.matrix == kParts) {
      const bool dense = g.col.matrix == rows * g.row.matrix && g.col.scratch == rows * g.row.scratch;
      return move_lines(g, dense ? rows * cols : rows, g.row, dense ? 1 : cols, g.col, conjugate);
    }
    if (g.col.matrix == kParts) return move_lines(g, cols, g.col, rows, g.row, conjugate);
    move_scattered(g, rows, cols, 0, conjugate);
  }

 private:
  static constexpr int kParts = F::kParts;
  static constexpr int kWidth = Piece<F>::kMostElements;

  // A place in the matrices of one group.
  struct Cursor {
    T* items[F::kItems];
    int64_t at;
    T* values;
    int64_t step;  // between the values of a piece
    typename Piece<F>::V sign;

    template <int Elements>
    HWY_INLINE void move() const {
      Piece<F>::template move<Way, Elements>([&](int item) { return items[item] + at; }, values, step, sign);
    }

    HWY_INLINE void advance(Steps by) {
      at = opaque(at + by.matrix);
      values = opaque(values + by.scratch);
    }
  };

  // Calls body(cursor) for each group that is not adjacent.
  template <class Body>
  static HWY_INLINE void for_each_group(const Groups<F>& g, Steps first, int64_t step, bool conjugate,
                                        const Body& body) {
    const auto sign = Piece<F>::sign_for(conjugate);
    T* const* const end = g.matrices + g.count * F::kItems;
    const int64_t stride = g.scratch_stride;
    T* values = g.scratch + g.adjacent * stride;
    for (T* const* group = g.matrices + g.adjacent * F::kItems; group < end; group += F::kItems, values += stride) {
      Cursor cursor{{}, opaque(first.matrix), opaque(values + first.scratch), step, sign};
      SHEAF_UNROLLED for (int item = 0; item < F::kItems; ++item) cursor.items[item] = group[item];
      body(cursor);
    }
  }

  // Moves a triangle line by line, from the shortest on. Whole pieces start at the straight edge, and a shorter one
  // ends on the diagonal.
  static HWY_NOINLINE void move_triangle_lines(const Groups<F>& g, int64_t order) {
    const bool columns = g.row.matrix == kParts;
    const Steps first = Steps{g.offset, 0} + (columns ? g.row * (order - kWidth) + g.col * (order - 1) : Steps{});
    const Steps line = columns ? g.col * -1 : g.row;
    const Steps piece = columns ? g.row * -kWidth : g.col * kWidth;
    const Steps skip = columns ? g.row : Steps{};
    for_each_group(g, first, columns ? g.row.scratch : g.col.scratch, false,
                   [&](Cursor start) HWY_ATTR SHEAF_ALWAYS_INLINE {
                     for (int64_t length = 1; length <= order; length = opaque(length + 1), start.advance(line)) {
                       Cursor cursor = start;
                       int64_t left = length;
                       for (; left >= kWidth; left = opaque(left - kWidth), cursor.advance(piece))
                         cursor.template move<kWidth>();
                       if (left == 0) continue;
                       with_fixed<kWidth - 1>(left, [&](auto elements) HWY_ATTR SHEAF_ALWAYS_INLINE {
                         cursor.advance(skip * (kWidth - elements));
                         cursor.template move<elements>();
                       });
                     }
                   });
  }

  static HWY_INLINE void move_lines(const Groups<F>& g, int64_t length, Steps along, int64_t lines, Steps across,
                                    bool conjugate) {
    const int64_t whole = length / kWidth;
    if (whole > 0) move_pieces<kWidth>(g, {g.offset, 0}, whole, along, lines, across, conjugate);
    if (length % kWidth == 0) return;
    with_fixed<kWidth - 1>(length % kWidth, [&](auto elements) HWY_ATTR SHEAF_ALWAYS_INLINE {
      move_pieces<elements>(g, Steps{g.offset, 0} + along * (whole * kWidth), 1, along, lines, across, conjugate);
    });
  }

  template <int Elements>
  static HWY_NOINLINE void move_pieces(const Groups<F>& g, Steps first, int64_t pieces, Steps along, int64_t lines,
                                       Steps across, bool conjugate) {
    // Two loops that each may turn only once cost more than the pieces of a tiny matrix.
    const bool one_line = lines == 1;
    const int64_t inner = one_line ? pieces : lines;
    const Steps step = one_line ? along * Elements : across;
    for (int64_t outer = one_line ? 1 : pieces; outer > 0; --outer, first = first + along * Elements) {
      for_each_group(g, first, along.scratch, conjugate, [&](Cursor cursor) HWY_ATTR SHEAF_ALWAYS_INLINE {
        int64_t left = inner;
        do {
          cursor.template move<Elements>();
          cursor.advance(step);
        } while (--left > 0);
      });
    }
  }

  // In these two, column j starts at row j * slope: 1 gives a triangle, and 0 a rectangle.

  static HWY_NOINLINE void move_scattered(const Groups<F>& g, int64_t rows, int64_t cols, int64_t slope,
                                          bool conjugate) {
    for (int64_t j = 0; j < cols; ++j) {
      move_pieces<1>(g, Steps{g.offset, 0} + (g.col + g.row * slope) * j, rows - j * slope, g.row, 1, {}, conjugate);
    }
  }

  static HWY_NOINLINE void move_adjacent(const Groups<F>& g, int64_t rows, int64_t cols, int64_t slope,
                                         bool conjugate) {
    const auto sign = Piece<F>::sign_for(conjugate);
    const Groups<F> groups = g;  // a copy, which no store can change
    const View numbers{g.matrices[0] + g.offset, g.row.matrix, g.col.matrix};
    const View values{g.scratch, g.row.scratch, g.col.scratch};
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

}  // namespace

template <class F>
void Groups<F>::pack_triangles(int64_t order) const {
  Mover<F, Direction::pack>::move_triangles(*this, order);
}

template <class F>
void Groups<F>::unpack_triangles(int64_t order) const {
  Mover<F, Direction::unpack>::move_triangles(*this, order);
}

template <class F>
void Groups<F>::pack_rectangles(int64_t rows, int64_t cols, bool conjugate) const {
  Mover<F, Direction::pack>::move_rectangles(*this, rows, cols, conjugate);
}

template <class F>
void Groups<F>::unpack_rectangles(int64_t rows, int64_t cols, bool conjugate) const {
  Mover<F, Direction::unpack>::move_rectangles(*this, rows, cols, conjugate);
}

template struct Groups<Lanewise<hn::ScalableTag<float>, false>>;
template struct Groups<Lanewise<hn::ScalableTag<double>, false>>;
template struct Groups<Lanewise<hn::ScalableTag<float>, true>>;
template struct Groups<Lanewise<hn::ScalableTag<double>, true>>;
template struct Groups<Broadcasting<hn::ScalableTag<float>, true>>;
template struct Groups<Broadcasting<hn::ScalableTag<double>, true>>;

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
