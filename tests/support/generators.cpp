#include "tests/support/generators.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace sheaf::test {
namespace {

// The larger of two, so that a case tends to use its allowance.
int64_t ample_size(Random& random, int64_t most) {
  const int64_t first = any_size(random, most);
  return std::max(first, any_size(random, most));
}

int64_t span_of(const Extents& shape, const Extents& strides) {
  int64_t span = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    span += std::abs(strides[axis]) * std::max<int64_t>(shape[axis] - 1, 0);
  }
  return span;
}

void choose_fft_layout(Random& random, FftCase& fft) {
  const bool real = fft.kind == SHEAF_FFT_REAL_FORWARD || fft.kind == SHEAF_FFT_REAL_INVERSE;
  const Extents out_shape = fft.out_shape();
  if (random.chance(30)) fft = in_place(fft);
  if (random.chance(10)) fft.shift = fft.shift ? Shift{} : random.pick<int64_t>({0, 1, -2, random.between(-99, 99)});
  const bool pads_by_default = (fft.flags & (SHEAF_IN_PLACE | SHEAF_CROP_OR_PAD)) == SHEAF_IN_PLACE &&
                               fft.transformed_axes().back() + 1 == std::ssize(fft.shape);
  const bool needs_strides = real && !pads_by_default && (fft.shift || (fft.flags & SHEAF_IN_PLACE) != 0);
  const bool splits = random.chance(15);
  if (splits) fft.flags |= SHEAF_SPLIT_COMPLEX;
  if (!needs_strides && random.chance(50)) return;

  fft.in_strides = random_strides(random, fft.shape);
  fft.out_strides = random_strides(random, out_shape);
  if (fft.shape == out_shape && random.chance(60)) {
    fft.out_strides = fft.in_strides;
  } else if (random.chance(10)) {
    loosen(random, fft.in_strides, fft.flags);
    return;
  }
  if (splits && random.chance(30)) {
    fft.part_distance = 1;
    for (int64_t& stride : fft.in_strides) stride *= 2;
    for (int64_t& stride : fft.out_strides) stride *= 2;
  }
  fft.crosses_parts = splits && random.chance(15);
}

void choose_overlap(Random& random, MatrixCase& matrix, Source& source) {
  sheaf_matrix_batch &in = source.matrices, &out = matrix.out;
  const bool same_shape = in.rows == out.rows && in.cols == out.cols;
  if (same_shape && random.chance(60)) {
    in.addressing = out.addressing;
    set_strides(in, {out.batch_stride, out.row_stride, out.col_stride});
  }
  if (in.addressing == SHEAF_STRIDED && out.addressing == SHEAF_STRIDED) {
    const int64_t span = span_of(shape_of(out), strides_of(out));
    source.shift = random.chance(70) ? 0 : random.pick<int64_t>({1, -2, out.cols, random.between(-span, span)});
    if (source.shift == 0 && random.chance(80)) matrix.flags |= SHEAF_IN_PLACE;
    return;
  }
  matrix.flags |= SHEAF_IN_PLACE;
  source.shift = random.between(0, 1);
  if (in.addressing == out.addressing) return;
  // A strided side must leave each item room for both layouts, and for no third.
  if (matrix.sources.size() > 1) return source.shift.reset();
  sheaf_matrix_batch& strided = in.addressing == SHEAF_STRIDED ? in : out;
  const Extents within = random_strides(random, {strided.rows, strided.cols});
  set_strides(strided, {0, within[0], within[1]});
  const auto bytes = [](const sheaf_matrix_batch& batch) {
    return span_of(shape_of(batch), strides_of(batch)) * Format::of(batch.dtype).bytes();
  };
  strided.batch_stride = ((bytes(in) + bytes(out)) / Format::of(strided.dtype).bytes() / 4 + 1) * 4;
}

}  // namespace

int64_t any_size(Random& random, int64_t most) {
  most = std::max<int64_t>(most, 1);
  const int64_t least = int64_t{1} << random.between(0, static_cast<int>(std::bit_width<uint64_t>(most)) - 1);
  return random.between(least, std::min(2 * least - 1, most));
}

int64_t fft_length(Random& random, int64_t most) {
  const int64_t wanted = ample_size(random, most);
  if (random.chance(35)) return wanted;
  if (random.chance(55)) return static_cast<int64_t>(std::bit_floor<uint64_t>(wanted));
  int64_t length = 1;
  for (int factor = 2; length * factor <= wanted; factor = random.pick({2, 2, 2, 3, 3, 5, 5, 7, 11, 13})) {
    length *= random.chance(50) ? factor : 1;
  }
  return length;
}

void choose_fft_shape(Random& random, int64_t most, FftCase& fft) {
  fft.axis_count = random.pick({1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5});
  const int rank = fft.axis_count + random.pick({0, 1, 1, 1, 1, 2, 3});
  if (random.chance(35)) {
    fft.axes = element_offsets({rank}, {1});
    random.shuffle(fft.axes);
    fft.axes.resize(fft.axis_count);
    for (int64_t& axis : fft.axes) axis -= random.chance(30) ? rank : 0;
  }
  fft.shape.assign(rank, -1);
  const Extents axes = fft.transformed_axes();
  for (int listed = 0; listed < fft.axis_count; ++listed) {
    const double share = std::pow(static_cast<double>(most), 1.0 / (fft.axis_count - listed));
    const auto allowance = static_cast<int64_t>(share * (listed + 1 < fft.axis_count ? 2 : 1));
    most /= fft.shape[axes[listed]] = fft_length(random, allowance);
  }
  for (int64_t& extent : fft.shape) {
    if (extent < 0) most /= std::max<int64_t>(extent = batch_size(random, most), 1);
  }
  const bool crops = random.chance(15);
  if (crops || fft.kind == SHEAF_FFT_REAL_INVERSE || random.chance(20)) fft.lengths = fft.logical_lengths();
  if (fft.kind == SHEAF_FFT_REAL_INVERSE) fft.shape[axes.back()] = fft.lengths.back() / 2 + 1;
  if (!crops) return;
  fft.flags |= SHEAF_CROP_OR_PAD;
  for (const int64_t axis : axes) {
    if (random.chance(70)) fft.shape[axis] = random.between(1, fft.shape[axis] * 3 / 2 + 1);
  }
}

int64_t batch_size(Random& random, int64_t most) { return random.chance(1) ? 0 : ample_size(random, most); }

void loosen(Random& random, Extents& strides, uint32_t& flags) {
  int64_t& stride = strides[random.index(strides.size())];
  stride = random.chance(50) ? 0 : stride / 2 + 1;
  if (stride == 0) flags |= SHEAF_BROADCAST;
}

sheaf_matrix_batch random_batch(Random& random, int32_t dtype, int64_t count, int64_t rows, int64_t cols) {
  sheaf_matrix_batch batch =
      random.chance(50) ? sheaf_row_major(dtype, count, rows, cols) : sheaf_col_major(dtype, count, rows, cols);
  if (random.chance(50)) set_strides(batch, random_strides(random, shape_of(batch)));
  if (random.chance(15)) {
    const Extents strides = random_strides(random, {rows, cols});
    batch.addressing = SHEAF_POINTER_ARRAY;
    set_strides(batch, {random.between(-1, 1), strides[0], strides[1]});
  }
  return batch;
}

std::optional<sheaf_scalar> random_scalar(Random& random, bool complex) {
  if (random.chance(40)) return std::nullopt;
  const double re = random.pick({1.0, 0.0, -1.0, 0.5, 2.7, -0.3});
  return sheaf_scalar{re, complex && random.chance(40) ? random.pick({1.0, -1.9}) : 0};
}

Extents random_strides(Random& random, const Extents& shape) {
  if (random.chance(25)) return dense_strides(shape);
  Extents order = element_offsets({std::ssize(shape)}, {1});
  if (random.chance(60)) random.shuffle(order);
  Extents strides(shape.size());
  int64_t span = random.chance(15) ? random.between(2, 3) : 1;
  for (size_t place = order.size(); place-- > 0;) {
    const int64_t axis = order[place];
    strides[axis] = random.chance(10) ? -span : span;
    span *= std::max<int64_t>(shape[axis], 1);
    if (random.chance(25)) span += random.between(1, std::min<int64_t>(span, 17));
    if (shape[axis] == 1 && random.chance(30)) strides[axis] = random.pick({0, 1, -7});
  }
  return strides;
}

Case random_fft(Random& random, int64_t most) {
  FftCase fft{
      .kind = random.pick({SHEAF_FFT_FORWARD, SHEAF_FFT_INVERSE, SHEAF_FFT_REAL_FORWARD, SHEAF_FFT_REAL_INVERSE}),
      .precision = random.chance(15) ? random.pick({SHEAF_F16, SHEAF_BF16}) : random.pick({SHEAF_F32, SHEAF_F64}),
      .flags = random.chance(10) ? uint32_t{SHEAF_DESTROY_INPUT} : 0,
      .scaling = random.chance(50) ? SHEAF_SCALE_NONE
                                   : random.pick({SHEAF_SCALE_BY_SIZE, SHEAF_SCALE_BY_SQRT_SIZE, SHEAF_SCALE_CUSTOM}),
      .misalignment = random.chance(30) ? random.between(1, 9) : 0,
      .poisoned = random.chance(10),
      .seed = static_cast<uint64_t>(random.between(0, 255))};
  if (fft.scaling == SHEAF_SCALE_CUSTOM) fft.scale = random.pick({1.0, -1.0, 0.3, 2.5, 3e-30});
  choose_fft_shape(random, most, fft);
  choose_fft_layout(random, fft);
  return fft;
}

FftCase constant_lines(Random& random, int32_t kind, int32_t precision, int64_t count, int64_t length) {
  FftCase fft = dense_fft(kind, precision, {count, length});
  while (count-- > 0) fft.values.insert(fft.values.end(), fft.shape[1], 1 + random.uniform() / 2);
  return fft;
}

Case random_matrix(Random& random, int64_t most) {
  const bool complex = random.chance(35);
  const auto any_type = [&] {
    return complex ? random.pick({SHEAF_COMPLEX_F32, SHEAF_COMPLEX_F64})
                   : random.pick({SHEAF_F32, SHEAF_F32, SHEAF_F64, SHEAF_F64, SHEAF_F16, SHEAF_BF16});
  };
  int64_t rows = batch_size(random, 2 * static_cast<int64_t>(std::sqrt(most)));
  int64_t cols = random.chance(25) ? rows : batch_size(random, most / std::max<int64_t>(rows, 1));
  if (random.chance(50)) std::swap(rows, cols);
  const int64_t count = batch_size(random, most / std::max<int64_t>(rows * cols, 1));
  MatrixCase matrix{.sources = std::vector<Source>(random.chance(35) ? 2 : 1),
                    .out = random_batch(random, any_type(), count, rows, cols),
                    .misalignment = random.chance(30) ? random.between(1, 9) : 0,
                    .extreme_values = random.chance(50),
                    .seed = static_cast<uint64_t>(random.between(0, 255))};
  for (Source& source : matrix.sources) {
    source.op = random.pick({SHEAF_OP_NONE, SHEAF_OP_TRANSPOSE, SHEAF_OP_CONJ_TRANSPOSE, SHEAF_OP_CONJUGATE});
    const int32_t dtype = matrix.sources.size() == 1 && random.chance(30) ? any_type() : matrix.out.dtype;
    source.matrices =
        random_batch(random, dtype, count, source.transposes() ? cols : rows, source.transposes() ? rows : cols);
    source.scalar = random_scalar(random, complex);
    source.null = source.scalar && source.scalar->re == 0 && source.scalar->im == 0 && random.chance(50);
    if (random.chance(10)) {
      Extents strides = strides_of(source.matrices);
      loosen(random, strides, matrix.flags);
      set_strides(source.matrices, strides);
    }
    if (random.chance(30)) choose_overlap(random, matrix, source);
  }
  if (random.chance(5)) matrix.flags |= SHEAF_IN_PLACE;
  return matrix;
}

Case random_cholesky(Random& random, int64_t most) {
  const int32_t dtype = random.pick({SHEAF_F32, SHEAF_F64, SHEAF_COMPLEX_F32, SHEAF_COMPLEX_F64});
  const int64_t n = batch_size(random, static_cast<int64_t>(std::sqrt(most)));
  const int64_t columns = random.chance(40) ? 1 : batch_size(random, 40);
  const int64_t count = batch_size(random, most / std::max<int64_t>(n * std::max(n, columns), 1));
  // The scalings of LAPACK's own tests.
  const int extreme = Format::of(dtype).precision == SHEAF_F32 ? 102 : 970;
  CholeskyCase cholesky{
      .triangle = random.pick({SHEAF_LOWER, SHEAF_UPPER}),
      .a = random_batch(random, dtype, count, n, n),
      .b = random_batch(random, dtype, count, n, columns),
      .call = random.pick({CholeskyCall::factor_solve, CholeskyCall::factor_solve, CholeskyCall::factor,
                           CholeskyCall::solve, CholeskyCall::factor_then_solve}),
      .null_info = random.chance(15),
      .failing_percent = random.pick({0, 0, 0, 5, 30, 100}),
      .poisoned = random.chance(40),
      .ill_conditioned = random.chance(20),
      .exponent = random.chance(20) ? random.pick({-extreme, extreme}) : 0,
      .misalignment = random.chance(30) ? random.between(1, 9) : 0,
      .seed = static_cast<uint64_t>(random.between(0, 255))};
  if (cholesky.call == CholeskyCall::factor && random.chance(70)) cholesky.b = {};
  if (cholesky.call == CholeskyCall::factor_then_solve && cholesky.failing_percent > 0) cholesky.null_info = false;
  if (cholesky.call == CholeskyCall::factor_solve && random.chance(40)) cholesky.flags |= SHEAF_KEEP_MATRIX;
  if ((cholesky.flags != 0 || cholesky.call == CholeskyCall::solve) && random.chance(30)) {
    cholesky.flags |= SHEAF_BROADCAST;
    cholesky.a.batch_stride = 0;
  }
  return cholesky;
}

std::vector<Case> typical_cases() {
  FftCase padded = dense_fft(SHEAF_FFT_REAL_FORWARD, SHEAF_F16, {90, 200});
  padded.flags = SHEAF_CROP_OR_PAD | SHEAF_SPLIT_COMPLEX;
  padded.lengths = {256};
  MatrixCase sum = transposition(SHEAF_COMPLEX_F32, 3, 90, 100);
  sum.sources.push_back({sum.out, SHEAF_OP_NONE, sheaf_scalar{2, 1}});
  CholeskyCase failing = systems(SHEAF_COMPLEX_F64, 45, 12, 2);
  failing.triangle = SHEAF_UPPER;
  failing.failing_percent = 10;
  CholeskyCase shared = systems(SHEAF_F64, 70, 10, 3);
  shared.flags = SHEAF_KEEP_MATRIX | SHEAF_BROADCAST;
  shared.a.batch_stride = 0;
  std::vector<Case> cases{dense_fft(SHEAF_FFT_FORWARD, SHEAF_F32, {301, 64}),
                          dense_fft(SHEAF_FFT_INVERSE, SHEAF_F64, {5, 1031}),
                          dense_fft(SHEAF_FFT_FORWARD, SHEAF_F32, {32768}),
                          in_place(dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_F64, {7, 40, 60}, 2)),
                          padded,
                          transposition(SHEAF_F64, 1, 200, 301),
                          in_place(transposition(SHEAF_F32, 3, 150, 150)),
                          in_place(transposition(SHEAF_F64, 9, 50, 70)),
                          sum,
                          systems(SHEAF_F32, 501, 8, 1),
                          systems(SHEAF_F64, 3, 70, 2),
                          failing,
                          shared};
  for (const Case& spectral : typical_spectral_cases()) cases.push_back(spectral);
  for (const Case& linear : typical_linear_cases()) cases.push_back(linear);
  std::erase_if(cases, [](const Case& each) { return size_of(each) > static_cast<double>(settings().largest); });
  return cases;
}

}  // namespace sheaf::test
