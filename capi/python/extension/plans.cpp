#include "plans.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <vector>

namespace sheaf::python {
namespace {

using List = const std::vector<int64_t>&;
// The type, count, rows, columns and three strides of a batch. All zero leaves the batch out.
using Batch = const std::array<int64_t, 7>&;
using Operands = void* const*;

int32_t size_of(List list) { return static_cast<int32_t>(list.size()); }

sheaf_matrix_batch described(Batch batch) {
  const auto [dtype, count, rows, cols, batch_stride, row_stride, col_stride] = batch;
  return {static_cast<int32_t>(dtype), SHEAF_STRIDED, count, rows, cols, batch_stride, row_stride, col_stride};
}

template <class Descriptor>
Plan planned(const Handle& handle, sheaf_status (*create)(sheaf_handle*, const Descriptor*, sheaf_plan**),
             Descriptor desc, Plan::Execute execute) {
  desc.struct_size = sizeof desc;
  sheaf_plan* plan = nullptr;
  const WithoutGil others_run;
  check(create(handle.handle.get(), &desc, &plan));
  return {{plan, sheaf_plan_destroy}, std::move(execute)};
}

void make_handle(Handle* self, int32_t backend, int32_t device, int32_t threads, bool reproducible) {
  sheaf_handle* made = nullptr;
  check(sheaf_handle_create(backend, device, &made));
  Handle handle{{made, sheaf_handle_destroy}};
  check(sheaf_handle_set_threads(made, threads));
  check(sheaf_handle_set_reproducible(made, reproducible ? 1 : 0));
  new (self) Handle(std::move(handle));
}

// The FFT's descriptor and the DCT's have the same fields.
template <class Descriptor, auto create, auto execute>
Plan plan_transform(const Handle& handle, uint32_t flags, int32_t kind, int32_t precision, List shape, List axes,
                    List lengths, List in_strides, List out_strides, int32_t scaling) {
  return planned(handle, create,
                 Descriptor{.flags = flags,
                            .kind = kind,
                            .precision = precision,
                            .rank = size_of(shape),
                            .axis_count = size_of(axes),
                            .shape = shape.data(),
                            .axes = axes.data(),
                            .lengths = lengths.data(),
                            .in_strides = in_strides.data(),
                            .out_strides = out_strides.data(),
                            .scaling = scaling},
                 [](auto* plan, Operands data, auto* launch) { return execute(plan, data[0], data[1], launch); });
}

Plan plan_copy(const Handle& handle, uint32_t flags, int32_t a_dtype, int32_t b_dtype, int32_t op, List shape,
               List a_strides, List b_strides, double alpha) {
  return planned(handle, sheaf_array_copy_plan_create,
                 {0, flags, a_dtype, b_dtype, op, size_of(shape), shape.data(), a_strides.data(), b_strides.data()},
                 [scalar = sheaf_scalar{alpha, 0}](auto* plan, Operands data, auto* launch) {
                   return sheaf_copy_execute(plan, &scalar, data[0], data[1], launch);
                 });
}

Plan plan_add(const Handle& handle, uint32_t flags, double alpha, double beta, Batch a, Batch b, Batch c) {
  return planned(
      handle, sheaf_add_plan_create, {.flags = flags, .a = described(a), .b = described(b), .c = described(c)},
      [on_a = sheaf_scalar{alpha, 0}, on_b = sheaf_scalar{beta, 0}](auto* plan, Operands data, auto* launch) {
        return sheaf_add_execute(plan, &on_a, data[0], &on_b, data[1], data[2], launch);
      });
}

Plan plan_convolution(const Handle& handle, uint32_t flags, int32_t mode, int32_t dtype, List shape, List kernel_shape,
                      List axes, List in_strides, List kernel_strides, List out_strides) {
  return planned(handle, sheaf_convolution_plan_create,
                 {0, flags, mode, dtype, size_of(shape), size_of(axes), shape.data(), kernel_shape.data(), axes.data(),
                  in_strides.data(), kernel_strides.data(), out_strides.data()},
                 [](auto* plan, Operands data, auto* launch) {
                   return sheaf_convolution_execute(plan, data[0], data[1], data[2], launch);
                 });
}

Plan plan_stft(const Handle& handle, uint32_t flags, int32_t kind, int32_t precision, List shape, List signal_strides,
               List spectra_strides, int64_t window_length, int64_t hop, int64_t fft_length) {
  return planned(handle, sheaf_stft_plan_create,
                 {0, flags, kind, precision, size_of(shape), 0, shape.data(), signal_strides.data(),
                  spectra_strides.data(), window_length, hop, fft_length},
                 [](auto* plan, Operands data, auto* launch) {
                   return sheaf_stft_execute(plan, data[0], data[1], data[2], launch);
                 });
}

Plan plan_posdef(const Handle& handle, uint32_t flags, int32_t triangle, Batch a, Batch b, Batch shift, Batch mean,
                 Batch log_determinant, Batch quadratic_form, Batch inverse) {
  return planned(handle, sheaf_posdef_plan_create,
                 {0, flags, triangle, 0, described(a), described(b), described(shift), described(mean),
                  described(log_determinant), described(quadratic_form), described(inverse)},
                 [](auto* plan, Operands data, auto* launch) {
                   const sheaf_posdef_data all{sizeof all, 0,       data[0], data[1], data[2],
                                               data[3],    data[4], data[5], data[6], static_cast<int32_t*>(data[7])};
                   return sheaf_posdef_execute(plan, &all, launch);
                 });
}

Plan plan_triangular(const Handle& handle, uint32_t flags, int32_t triangle, int32_t op, int32_t diagonal, Batch a,
                     Batch b) {
  return planned(handle, sheaf_triangular_plan_create,
                 {0, flags, SHEAF_LEFT, triangle, op, diagonal, described(a), described(b)},
                 [](auto* plan, Operands data, auto* launch) {
                   return sheaf_triangular_solve(plan, data[0], data[1], nullptr, launch);
                 });
}

// C = op(A)*B.
Plan plan_product(const Handle& handle, uint32_t flags, int32_t op_a, int32_t triangle_c, Batch a, Batch b, Batch c) {
  return planned(handle, sheaf_product_plan_create,
                 {0, flags, op_a, SHEAF_OP_NONE, 0, triangle_c, described(a), described(b), described(c)},
                 [](auto* plan, Operands data, auto* launch) {
                   const sheaf_scalar zero{0, 0};
                   return sheaf_product_execute(plan, nullptr, data[0], data[1], &zero, data[2], nullptr, launch);
                 });
}

int64_t fast_length(int32_t kind, int64_t n) {
  const int64_t length = sheaf_fast_length(kind, n);
  if (length == 0) throw LibraryError(SHEAF_INVALID_ARGUMENT);
  return length;
}

}  // namespace

void bind_plans(nb::module_& module) {
  nb::class_<Plan>(module, "Plan").def_prop_ro("workspace_bytes", [](const Plan& plan) {
    return sheaf_plan_workspace_bytes(plan.plan.get());
  });
  nb::class_<Handle>(module, "Handle")
      .def("__init__", make_handle)
      .def("fft", plan_transform<sheaf_fft_desc, sheaf_fft_plan_create, sheaf_fft_execute>)
      .def("dct", plan_transform<sheaf_dct_desc, sheaf_dct_plan_create, sheaf_dct_execute>)
      .def("copy", plan_copy)
      .def("add", plan_add)
      .def("convolution", plan_convolution)
      .def("stft", plan_stft)
      .def("posdef", plan_posdef)
      .def("triangular", plan_triangular)
      .def("product", plan_product);
  module.def("fast_length", fast_length);
  module.def("version", sheaf_version);
}

}  // namespace sheaf::python
