#include "tests/support/cases.hpp"

#include <algorithm>
#include <cmath>

#include "tests/support/text.hpp"

namespace sheaf::test {

const int64_t* or_null(const Extents& extents) { return extents.empty() ? nullptr : extents.data(); }

double size_of(const Extents& shape, const Extents& strides) {
  double count = 1, span = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const double extent = std::max(static_cast<double>(shape[axis]), 1.0);
    count *= extent;
    if (!strides.empty()) span += std::abs(static_cast<double>(strides[axis])) * (extent - 1);
  }
  return std::max(count, span);
}

std::string list(const Extents& extents) {
  std::string result;
  for (const int64_t extent : extents) result += (result.empty() ? "" : ", ") + std::to_string(extent);
  return "{" + result + "}";
}

Extents listed_axes(int64_t rank, int32_t axis_count, const Extents& axes) {
  Extents result;
  for (int listed = 0; listed < axis_count; ++listed) {
    const int64_t axis = axes.empty() ? listed - axis_count : axes[listed];
    result.push_back(axis < 0 ? axis + rank : axis);
  }
  return result;
}

namespace {

Extents real_side_strides(const FftCase& fft, Extents shape) {
  if ((fft.flags & SHEAF_IN_PLACE) != 0) shape.back() = 2 * (shape.back() / 2 + 1);
  return dense_strides(shape);
}

using test::size_of;

double size_of(const sheaf_matrix_batch& batch) {
  const double item = size_of({batch.rows, batch.cols}, {batch.row_stride, batch.col_stride});
  return std::max(size_of(shape_of(batch), strides_of(batch)), item * static_cast<double>(batch.count));
}

std::string fields(const sheaf_matrix_batch& batch) {
  return list({batch.dtype, batch.addressing, batch.count, batch.rows, batch.cols, batch.batch_stride, batch.row_stride,
               batch.col_stride});
}

std::string fields(Shift shift) { return shift ? std::to_string(*shift) : "{}"; }

std::string fields(const std::optional<sheaf_scalar>& scalar) {
  return scalar ? text("sheaf_scalar{", scalar->re, ", ", scalar->im, "}") : "{}";
}

// Each case prints as the initialiser that repeats it.
std::string fields(const FftCase& fft) {
  return text("FftCase{.kind = ", fft.kind, ", .precision = ", fft.precision, ", .flags = ", fft.flags,
              ", .shape = ", list(fft.shape), ", .axis_count = ", fft.axis_count, ", .axes = ", list(fft.axes),
              ", .lengths = ", list(fft.lengths), ", .in_strides = ", list(fft.in_strides),
              ", .out_strides = ", list(fft.out_strides), ", .scaling = ", fft.scaling, ", .scale = ", fft.scale,
              ", .shift = ", fields(fft.shift), ", .misalignment = ", fft.misalignment,
              ", .part_distance = ", fft.part_distance, ", .crosses_parts = ", fft.crosses_parts,
              ", .poisoned = ", fft.poisoned, ", .seed = ", fft.seed, "}");
}

std::string fields(const MatrixCase& matrix) {
  std::string sources;
  for (const Source& source : matrix.sources) {
    sources += text("{", fields(source.matrices), ", ", source.op, ", ", fields(source.scalar), ", ",
                    fields(source.shift), ", ", source.null, "}, ");
  }
  return text("MatrixCase{.flags = ", matrix.flags, ", .sources = {", sources, "}, .out = ", fields(matrix.out),
              ", .misalignment = ", matrix.misalignment, ", .extreme_values = ", matrix.extreme_values,
              ", .seed = ", matrix.seed, "}");
}

std::string fields(const CholeskyCase& cholesky) {
  const char* const calls[] = {"factor", "solve", "factor_solve", "factor_then_solve", "posdef"};
  return text("CholeskyCase{.flags = ", cholesky.flags, ", .triangle = ", cholesky.triangle,
              ", .a = ", fields(cholesky.a), ", .b = ", fields(cholesky.b),
              ", .call = CholeskyCall::", calls[static_cast<int>(cholesky.call)], ", .null_info = ", cholesky.null_info,
              ", .failing_percent = ", cholesky.failing_percent, ", .poisoned = ", cholesky.poisoned,
              ", .ill_conditioned = ", cholesky.ill_conditioned, ", .exponent = ", cholesky.exponent,
              ", .misalignment = ", cholesky.misalignment, ", .seed = ", cholesky.seed,
              ", .shift = ", fields(cholesky.shift), ", .mean = ", fields(cholesky.mean),
              ", .log_determinant = ", fields(cholesky.log_determinant),
              ", .quadratic_form = ", fields(cholesky.quadratic_form), ", .inverse = ", fields(cholesky.inverse),
              ", .inverse_over_a = ", cholesky.inverse_over_a, ", .graded = ", cholesky.graded, "}");
}

std::string fields(const TriangularCase& solve) {
  return text("TriangularCase{.flags = ", solve.flags, ", .side = ", solve.side, ", .triangle = ", solve.triangle,
              ", .op = ", solve.op, ", .diagonal = ", solve.diagonal, ", .a = ", fields(solve.a),
              ", .b = ", fields(solve.b), ", .failing_percent = ", fields(Shift(solve.failing_percent)),
              ", .ill_conditioned = ", solve.ill_conditioned, ", .exponent = ", solve.exponent,
              ", .misalignment = ", solve.misalignment, ", .seed = ", solve.seed, "}");
}

std::string fields(const ProductCase& product) {
  return text("ProductCase{.flags = ", product.flags, ", .op_a = ", product.op_a, ", .op_b = ", product.op_b,
              ", .triangle_a = ", product.triangle_a, ", .triangle_c = ", product.triangle_c,
              ", .a = ", fields(product.a), ", .b = ", fields(product.b), ", .c = ", fields(product.c),
              ", .alpha = ", fields(product.alpha), ", .beta = ", fields(product.beta),
              ", .failing_percent = ", fields(Shift(product.failing_percent)), ", .b_is_a = ", product.b_is_a,
              ", .misalignment = ", product.misalignment, ", .seed = ", product.seed, "}");
}

std::string fields(const SpectralCase auto& spectral) { return spectral.fields(); }

// What `ask` makes of a spectral case; nothing for any other.
template <class Result, class Ask>
std::optional<Result> ask_spectral(const Case& test_case, const Ask& ask) {
  const auto if_spectral = [&]<class Alternative>(const Alternative& alternative) -> std::optional<Result> {
    if constexpr (SpectralCase<Alternative>) return ask(alternative);
    return std::nullopt;
  };
  return std::visit(if_spectral, test_case);
}

}  // namespace

sheaf_fft_desc FftCase::descriptor() const {
  return {.struct_size = sizeof(sheaf_fft_desc),
          .flags = flags,
          .kind = kind,
          .precision = precision,
          .rank = static_cast<int32_t>(shape.size()),
          .axis_count = axis_count,
          .shape = or_null(shape),
          .axes = or_null(axes),
          .lengths = or_null(lengths),
          .in_strides = or_null(in_strides),
          .out_strides = or_null(out_strides),
          .scaling = scaling,
          .scale = scale};
}

Extents FftCase::transformed_axes() const { return listed_axes(std::ssize(shape), axis_count, axes); }

Extents FftCase::logical_lengths() const {
  if (!lengths.empty()) return {lengths.begin(), lengths.begin() + axis_count};
  Extents result;
  for (const int64_t axis : transformed_axes()) result.push_back(shape[axis]);
  return result;
}

Extents FftCase::out_shape() const {
  const Extents listed = transformed_axes(), logical = logical_lengths();
  Extents result = shape;
  for (int index = 0; index < axis_count; ++index) result[listed[index]] = logical[index];
  if (kind == SHEAF_FFT_REAL_FORWARD) result[listed.back()] = logical.back() / 2 + 1;
  return result;
}

Extents FftCase::strides_in() const {
  if (!in_strides.empty()) return in_strides;
  return kind == SHEAF_FFT_REAL_FORWARD ? real_side_strides(*this, shape) : dense_strides(shape);
}

Extents FftCase::strides_out() const {
  if (!out_strides.empty()) return out_strides;
  return kind == SHEAF_FFT_REAL_INVERSE ? real_side_strides(*this, out_shape()) : dense_strides(out_shape());
}

FftCase dense_fft(int32_t kind, int32_t precision, const Extents& logical_shape, int32_t axis_count) {
  FftCase fft{.kind = kind, .precision = precision, .shape = logical_shape, .axis_count = axis_count};
  if (kind == SHEAF_FFT_REAL_INVERSE) {
    fft.lengths = fft.logical_lengths();
    fft.shape.back() = fft.shape.back() / 2 + 1;
  }
  return fft;
}

FftCase in_place(FftCase fft) {
  fft.flags |= SHEAF_IN_PLACE;
  fft.shift = 0;
  return fft;
}

MatrixCase transposition(int32_t dtype, int64_t count, int64_t rows, int64_t cols) {
  return {.sources = {{sheaf_row_major(dtype, count, rows, cols), SHEAF_OP_TRANSPOSE}},
          .out = sheaf_row_major(dtype, count, cols, rows)};
}

MatrixCase in_place(MatrixCase matrix) {
  matrix.flags |= SHEAF_IN_PLACE;
  matrix.sources[0].shift = 0;
  return matrix;
}

sheaf_copy_desc MatrixCase::copy_descriptor() const {
  return {sizeof(sheaf_copy_desc), flags, sources[0].op, 0, sources[0].matrices, out};
}

sheaf_add_desc MatrixCase::add_descriptor() const {
  return {sizeof(sheaf_add_desc), flags, sources[0].op, sources[1].op, sources[0].matrices, sources[1].matrices, out};
}

sheaf_cholesky_desc CholeskyCase::descriptor() const { return {sizeof(sheaf_cholesky_desc), flags, triangle, 0, a, b}; }

CholeskyCase systems(int32_t dtype, int64_t count, int64_t n, int64_t columns) {
  return {.a = sheaf_row_major(dtype, count, n, n), .b = sheaf_row_major(dtype, count, n, columns)};
}

sheaf_posdef_desc CholeskyCase::posdef_descriptor() const {
  return {sizeof(sheaf_posdef_desc), flags, triangle, 0, a, b, shift, mean, log_determinant, quadratic_form, inverse};
}

CholeskyCase gaussian_densities(int32_t dtype, int64_t count, int64_t n, int64_t columns) {
  const int32_t real = Format::of(dtype).precision;
  return {.flags = SHEAF_KEEP_MATRIX,
          .a = sheaf_row_major(dtype, count, n, n),
          .b = sheaf_col_major(dtype, count, n, columns),
          .call = CholeskyCall::posdef,
          .mean = sheaf_row_major(dtype, count, n, 1),
          .log_determinant = sheaf_row_major(real, count, 1, 1),
          .quadratic_form = sheaf_row_major(real, count, 1, columns)};
}

CholeskyCase inverses(int32_t dtype, int64_t count, int64_t n) {
  const sheaf_matrix_batch squares = sheaf_row_major(dtype, count, n, n);
  return {.flags = SHEAF_KEEP_MATRIX | SHEAF_BOTH_TRIANGLES,
          .a = squares,
          .call = CholeskyCall::posdef,
          .inverse = squares};
}

Extents shape_of(const sheaf_matrix_batch& batch) { return {batch.count, batch.rows, batch.cols}; }

Extents strides_of(const sheaf_matrix_batch& batch) {
  return {batch.addressing == SHEAF_POINTER_ARRAY ? 0 : batch.batch_stride, batch.row_stride, batch.col_stride};
}

void set_strides(sheaf_matrix_batch& batch, const Extents& strides) {
  batch.batch_stride = strides[0];
  batch.row_stride = strides[1];
  batch.col_stride = strides[2];
}

sheaf_status create_plan(sheaf_handle* handle, const Case& test_case, sheaf_plan** plan) {
  const auto create = [&](const auto& spectral) { return spectral.create(handle, plan); };
  if (const auto status = ask_spectral<sheaf_status>(test_case, create)) return *status;
  if (const auto* fft = std::get_if<FftCase>(&test_case)) {
    const sheaf_fft_desc desc = fft->descriptor();
    return sheaf_fft_plan_create(handle, &desc, plan);
  }
  if (const auto* solve = std::get_if<TriangularCase>(&test_case)) {
    const sheaf_triangular_desc desc = solve->descriptor();
    return sheaf_triangular_plan_create(handle, &desc, plan);
  }
  if (const auto* product = std::get_if<ProductCase>(&test_case)) {
    const sheaf_product_desc desc = product->descriptor();
    return sheaf_product_plan_create(handle, &desc, plan);
  }
  if (const auto* cholesky = std::get_if<CholeskyCase>(&test_case)) {
    const sheaf_posdef_desc posdef = cholesky->posdef_descriptor();
    if (cholesky->call == CholeskyCall::posdef) return sheaf_posdef_plan_create(handle, &posdef, plan);
    const sheaf_cholesky_desc desc = cholesky->descriptor();
    return sheaf_cholesky_plan_create(handle, &desc, plan);
  }
  const auto& matrix = std::get<MatrixCase>(test_case);
  if (matrix.sources.size() == 1) {
    const sheaf_copy_desc desc = matrix.copy_descriptor();
    return sheaf_copy_plan_create(handle, &desc, plan);
  }
  const sheaf_add_desc desc = matrix.add_descriptor();
  return sheaf_add_plan_create(handle, &desc, plan);
}

PlanPtr plan_of(sheaf_handle* handle, const Case& test_case) {
  sheaf_plan* plan = nullptr;
  must(create_plan(handle, test_case, &plan));
  return PlanPtr(plan);
}

const char* operation_of(const Case& test_case) {
  const char* const names[] = {"fft.",     "matrix.", "cholesky.",    "cholesky.",
                               "product.", "dct.",    "convolution.", "stft."};
  return names[test_case.index()];
}

double size_of(const Case& test_case) {
  if (const auto size = ask_spectral<double>(test_case, [](const auto& spectral) { return spectral.size(); }))
    return *size;
  if (const auto* fft = std::get_if<FftCase>(&test_case)) {
    return std::max(size_of(fft->shape, fft->in_strides), size_of(fft->out_shape(), fft->out_strides));
  }
  if (const auto* cholesky = std::get_if<CholeskyCase>(&test_case)) {
    return std::max({size_of(cholesky->a), size_of(cholesky->b), size_of(cholesky->shift), size_of(cholesky->mean),
                     size_of(cholesky->log_determinant), size_of(cholesky->quadratic_form),
                     size_of(cholesky->inverse)});
  }
  if (const auto* solve = std::get_if<TriangularCase>(&test_case))
    return std::max(size_of(solve->a), size_of(solve->b));
  if (const auto* product = std::get_if<ProductCase>(&test_case)) {
    return std::max({size_of(product->a), size_of(product->b), size_of(product->c)});
  }
  const auto& matrix = std::get<MatrixCase>(test_case);
  double size = size_of(matrix.out);
  for (const Source& source : matrix.sources) size = std::max(size, size_of(source.matrices));
  return size;
}

std::string to_text(const Case& test_case) {
  return std::visit([](const auto& alternative) { return fields(alternative); }, test_case);
}

}  // namespace sheaf::test
