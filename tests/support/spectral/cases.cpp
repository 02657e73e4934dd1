#include <algorithm>

#include "tests/support/cases.hpp"
#include "tests/support/text.hpp"

namespace sheaf::test {
namespace {

// Each case prints as the initialiser that repeats it.
std::string array_fields(const ArrayCase& array) {
  const auto shift = [](Shift given) { return given ? std::to_string(*given) : "{}"; };
  return text(", .array = {.flags = ", array.flags, ", .shape = ", list(array.shape),
              ", .in_strides = ", list(array.in_strides), ", .out_strides = ", list(array.out_strides),
              ", .shift = ", shift(array.shift), ", .second_shift = ", shift(array.second_shift),
              ", .misalignment = ", array.misalignment, ", .poisoned = ", array.poisoned, ", .seed = ", array.seed,
              "}");
}

}  // namespace

sheaf_dct_desc DctCase::descriptor() const {
  return {.struct_size = sizeof(sheaf_dct_desc),
          .flags = array.flags,
          .kind = kind,
          .precision = precision,
          .rank = static_cast<int32_t>(array.shape.size()),
          .axis_count = axis_count,
          .shape = or_null(array.shape),
          .axes = or_null(axes),
          .lengths = or_null(lengths),
          .in_strides = or_null(array.in_strides),
          .out_strides = or_null(array.out_strides),
          .scaling = scaling,
          .scale = scale,
          .kinds = kinds.empty() ? nullptr : kinds.data()};
}

sheaf_status DctCase::create(sheaf_handle* handle, sheaf_plan** plan) const {
  const sheaf_dct_desc desc = descriptor();
  return sheaf_dct_plan_create(handle, &desc, plan);
}

Extents DctCase::out_shape() const {
  Extents result = array.shape;
  const Extents listed = listed_axes(std::ssize(result), axis_count, axes);
  for (int index = 0; index < axis_count && !lengths.empty(); ++index) result[listed[index]] = lengths[index];
  return result;
}

double DctCase::size() const {
  return std::max(size_of(array.shape, array.in_strides), size_of(out_shape(), array.out_strides));
}

std::string DctCase::fields() const {
  return text("DctCase{.kind = ", kind, ", .precision = ", precision, array_fields(array),
              ", .axis_count = ", axis_count, ", .axes = ", list(axes), ", .lengths = ", list(lengths),
              ", .kinds = ", list({kinds.begin(), kinds.end()}), ", .scaling = ", scaling, ", .scale = ", scale, "}");
}

sheaf_convolution_desc ConvolutionCase::descriptor() const {
  return {.struct_size = sizeof(sheaf_convolution_desc),
          .flags = array.flags,
          .mode = mode,
          .dtype = dtype,
          .rank = static_cast<int32_t>(array.shape.size()),
          .axis_count = axis_count,
          .shape = or_null(array.shape),
          .kernel_shape = or_null(kernel_shape),
          .axes = or_null(axes),
          .in_strides = or_null(array.in_strides),
          .kernel_strides = or_null(kernel_strides),
          .out_strides = or_null(array.out_strides)};
}

sheaf_status ConvolutionCase::create(sheaf_handle* handle, sheaf_plan** plan) const {
  const sheaf_convolution_desc desc = descriptor();
  return sheaf_convolution_plan_create(handle, &desc, plan);
}

Extents ConvolutionCase::stored_kernel_shape() const {
  Extents result = kernel_shape;
  int64_t& halved = result[listed_axes(std::ssize(result), axis_count, axes).back()];
  if (has_spectrum() && !Format::of(dtype).complex) halved = halved / 2 + 1;
  return result;
}

Extents ConvolutionCase::out_shape() const {
  Extents result = array.shape;
  for (size_t axis = 0; axis < result.size(); ++axis) {
    if (result[axis] == 1) result[axis] = kernel_shape[axis];
  }
  for (const int64_t axis : listed_axes(std::ssize(result), axis_count, axes)) {
    const int64_t n = array.shape[axis], m = kernel_shape[axis];
    result[axis] = mode == SHEAF_CONVOLVE_FULL ? n + m - 1 : mode == SHEAF_CONVOLVE_VALID ? std::abs(n - m) + 1 : n;
  }
  return result;
}

double ConvolutionCase::size() const {
  return std::max({size_of(array.shape, array.in_strides), size_of(kernel_shape, kernel_strides),
                   size_of(out_shape(), array.out_strides)});
}

std::string ConvolutionCase::fields() const {
  return text("ConvolutionCase{.mode = ", mode, ", .dtype = ", dtype, array_fields(array),
              ", .kernel_shape = ", list(kernel_shape), ", .axis_count = ", axis_count, ", .axes = ", list(axes),
              ", .kernel_strides = ", list(kernel_strides), "}");
}

sheaf_stft_desc StftCase::descriptor() const {
  return {.struct_size = sizeof(sheaf_stft_desc),
          .flags = array.flags,
          .kind = kind,
          .precision = precision,
          .rank = static_cast<int32_t>(array.shape.size()),
          .shape = or_null(array.shape),
          .signal_strides = or_null(is_inverse() ? array.out_strides : array.in_strides),
          .spectra_strides = or_null(is_inverse() ? array.in_strides : array.out_strides),
          .window_length = window_length,
          .hop = hop,
          .fft_length = fft_length};
}

sheaf_status StftCase::create(sheaf_handle* handle, sheaf_plan** plan) const {
  const sheaf_stft_desc desc = descriptor();
  return sheaf_stft_plan_create(handle, &desc, plan);
}

Extents StftCase::spectra_shape() const {
  Extents result = array.shape;
  result.back() = 1 + (result.back() - window_length + 2 * lead()) / hop;
  result.push_back(points() / 2 + 1);
  return result;
}

double StftCase::size() const {
  return std::max(size_of(in_shape(), array.in_strides), size_of(out_shape(), array.out_strides));
}

std::string StftCase::fields() const {
  return text("StftCase{.kind = ", kind, ", .precision = ", precision, array_fields(array),
              ", .window_length = ", window_length, ", .hop = ", hop, ", .fft_length = ", fft_length, "}");
}

}  // namespace sheaf::test
