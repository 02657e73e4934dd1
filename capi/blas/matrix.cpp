#include <bit>

#include "backends/common/matrix/operation.hpp"
#include "capi/blas/groups.hpp"
#include "capi/blas/operands.hpp"
#include "capi/guard.hpp"
#include "capi/handle.hpp"

using namespace sheaf::impl;
using namespace sheaf::impl::blas;

namespace {

constexpr Names kOldAB{"ab", "lda", "stride", "inca"}, kNewAB{"ab", "ldb", "stride", "incb"};

using Scalars = std::array<sheaf_scalar, 2>;

Scalars scalars_of(const MatrixArguments& arguments, int64_t group) {
  const auto of = [&](const sheaf_scalar* scalars) { return scalars != nullptr ? scalars[group] : kOne; };
  return {of(arguments.alpha[0]), of(arguments.alpha[1])};
}

// `rows` and `cols` are as stored. A source that is scaled by zero is never read, so its steps may be anything.
void add_source(MatrixRequest& request, const Format& format, const Names& names, CheckedOp op, int64_t rows,
                int64_t cols, const Steps& steps, sheaf_scalar scalar) {
  MatrixRequest::Source& source = request.sources.emplace_back();
  if (is_zero(scalar)) [[unlikely]] {
    source.name = names.data;
    source.type = format.type;
    return;
  }
  check_operand(source, Use::read, format, names, rows, cols, steps, op.transposes);
  source.conjugate = format.type.complex && op.conjugates;
}

// A is m x n.
struct Copy {
  int32_t trans;
  int64_t m, n;
  Steps a, b;
  bool in_place = false;

  MatrixRequest request(const Format& format, const Scalars& scalars) const {
    const CheckedOp op("trans", trans);
    checked_size("m", m);
    checked_size("n", n);
    MatrixRequest request;
    add_source(request, format, in_place ? kOldAB : kA, op, m, n, a, scalars[0]);
    check_operand(request.out, Use::written, format, in_place ? kNewAB : kB, op.transposes ? n : m,
                  op.transposes ? m : n, b);
    return request;
  }
  GroupKey key() const { return {trans, m, n, a.ld, b.ld}; }
};

// C is m x n.
struct Add {
  int32_t transa, transb;
  int64_t m, n;
  Steps a, b, c;

  MatrixRequest request(const Format& format, const Scalars& scalars) const {
    checked_size("m", m);
    checked_size("n", n);
    MatrixRequest request;
    const CheckedOp op_a("transa", transa), op_b("transb", transb);
    add_source(request, format, kA, op_a, op_a.transposes ? n : m, op_a.transposes ? m : n, a, scalars[0]);
    add_source(request, format, kB, op_b, op_b.transposes ? n : m, op_b.transposes ? m : n, b, scalars[1]);
    check_operand(request.out, Use::written, format, kC, m, n, c);
    return request;
  }
  GroupKey key() const { return {transa, transb, m, n, a.ld, b.ld, c.ld}; }
};

template <class Shape>
sheaf_status run_strided(const sheaf_handle* handle, int32_t dtype, int32_t layout, const Shape& shape,
                         int64_t batch_size, const MatrixArguments& arguments, void* stream) {
  return guarded([&] {
    const Backend& backend = *required("handle", handle).backend;
    const Settings settings = handle->settings();
    const Format format = Format(dtype, layout).strided(batch_size);
    run_once(backend, settings, shape.request(format, scalars_of(arguments, 0)), arguments, stream);
  });
}

GroupKey with_scalars(GroupKey key, const MatrixArguments& arguments, int64_t group) {
  auto word = key.rbegin();
  for (const sheaf_scalar scalar : scalars_of(arguments, group)) {
    *word++ = std::bit_cast<int64_t>(scalar.re);
    *word++ = std::bit_cast<int64_t>(scalar.im);
  }
  return key;
}

// `arguments` holds the arrays of scalars and of pointers.
void run_groups(const Groups& groups, const Settings& settings, const std::vector<MatrixRequest>& requests,
                const MatrixArguments& arguments, void* stream) {
  std::vector<double> nanoseconds;
  std::array<const char*, 3> names{};
  std::array<const void*, 3> used{};  // an array that no group needs may be anything
  for (size_t index = 0; index < requests.size(); ++index) {
    const CheckedBatch& out = requests[index].out;
    nanoseconds.push_back(out.empty() ? 0
                                      : 0.06 * static_cast<double>(out.count * out.rows * out.cols) * out.type.bytes());
    if (out.empty()) continue;
    nanoseconds.back() += 10 * static_cast<double>(out.count);
    names[2] = out.name;
    used[2] = arguments.out;
    const Scalars scalars = scalars_of(arguments, groups.buckets()[index].group);
    for (int source = 0; source < requests[index].sources.size(); ++source) {
      names[source] = requests[index].sources[source].name;
      if (!is_zero(scalars[source]) && arguments.in[source] != arguments.out) used[source] = arguments.in[source];
    }
  }
  Entries<void*> in[] = {{groups, names[0], used[0]}, {groups, names[1], used[1]}};
  Entries<void*> out(groups, names[2], used[2]);
  run_buckets(groups, settings, nanoseconds, stream, [&](size_t index, const Planner& planner) {
    const Bucket& bucket = groups.buckets()[index];
    const auto [alpha, beta] = scalars_of(arguments, bucket.group);
    const auto source = [&](int which) { return (arguments.in[which] == arguments.out ? out : in[which]).of(bucket); };
    return plan_call(planner, requests[index], {{&alpha, &beta}, {source(0), source(1)}, out.of(bucket)});
  });
}

template <class ShapeOf>
sheaf_status run_grouped(const sheaf_handle* handle, int32_t dtype, int32_t layout,
                         std::initializer_list<GroupArray> arrays, const ShapeOf& shape_of, int64_t group_count,
                         const int64_t* group_size, const MatrixArguments& arguments, void* stream) {
  return guarded([&] {
    const Backend& backend = *required("handle", handle).backend;
    const Settings settings = handle->settings();
    const Format format(dtype, layout);
    const std::span<const int64_t> sizes = checked_group_sizes(group_count, group_size, arrays);
    const auto request_of = [&](const Bucket& bucket) {
      return shape_of(bucket.group).request(format.pointed_to(bucket.count), scalars_of(arguments, bucket.group));
    };
    if (group_count == 1) return run_once(backend, settings, request_of({0, sizes[0], 0}), arguments, stream);
    const DeviceScope scope(backend);
    const Groups groups(backend, sizes,
                        [&](int64_t group) { return with_scalars(shape_of(group).key(), arguments, group); });
    run_groups(groups, settings, groups.map(request_of), arguments, stream);
  });
}

}  // namespace

sheaf_status sheaf_omatcopy(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t trans, int64_t m, int64_t n,
                            const sheaf_scalar* alpha, const void* a, int64_t lda, void* b, int64_t ldb, void* stream) {
  return run_strided(handle, dtype, layout, Copy{trans, m, n, {lda}, {ldb}}, 1, {{alpha}, {a}, b}, stream);
}

sheaf_status sheaf_omatcopy2(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t trans, int64_t m, int64_t n,
                             const sheaf_scalar* alpha, const void* a, int64_t lda, int64_t inca, void* b, int64_t ldb,
                             int64_t incb, void* stream) {
  return run_strided(handle, dtype, layout, Copy{trans, m, n, {lda, 0, inca}, {ldb, 0, incb}}, 1, {{alpha}, {a}, b},
                     stream);
}

sheaf_status sheaf_imatcopy(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t trans, int64_t m, int64_t n,
                            const sheaf_scalar* alpha, void* ab, int64_t lda, int64_t ldb, void* stream) {
  return run_strided(handle, dtype, layout, Copy{trans, m, n, {lda}, {ldb}, true}, 1, {{alpha}, {ab}, ab}, stream);
}

sheaf_status sheaf_omatadd(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t transa, int32_t transb,
                           int64_t m, int64_t n, const sheaf_scalar* alpha, const void* a, int64_t lda,
                           const sheaf_scalar* beta, const void* b, int64_t ldb, void* c, int64_t ldc, void* stream) {
  return run_strided(handle, dtype, layout, Add{transa, transb, m, n, {lda}, {ldb}, {ldc}}, 1,
                     {{alpha, beta}, {a, b}, c}, stream);
}

sheaf_status sheaf_omatcopy_batch(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t trans, int64_t m,
                                  int64_t n, const sheaf_scalar* alpha, const void* a, int64_t lda, int64_t stride_a,
                                  void* b, int64_t ldb, int64_t stride_b, int64_t batch_size, void* stream) {
  return run_strided(handle, dtype, layout, Copy{trans, m, n, {lda, stride_a}, {ldb, stride_b}}, batch_size,
                     {{alpha}, {a}, b}, stream);
}

sheaf_status sheaf_imatcopy_batch(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t trans, int64_t m,
                                  int64_t n, const sheaf_scalar* alpha, void* ab, int64_t lda, int64_t ldb,
                                  int64_t stride, int64_t batch_size, void* stream) {
  return run_strided(handle, dtype, layout, Copy{trans, m, n, {lda, stride}, {ldb, stride}, true}, batch_size,
                     {{alpha}, {ab}, ab}, stream);
}

sheaf_status sheaf_omatadd_batch(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t transa, int32_t transb,
                                 int64_t m, int64_t n, const sheaf_scalar* alpha, const void* a, int64_t lda,
                                 int64_t stride_a, const sheaf_scalar* beta, const void* b, int64_t ldb,
                                 int64_t stride_b, void* c, int64_t ldc, int64_t stride_c, int64_t batch_size,
                                 void* stream) {
  return run_strided(handle, dtype, layout,
                     Add{transa, transb, m, n, {lda, stride_a}, {ldb, stride_b}, {ldc, stride_c}}, batch_size,
                     {{alpha, beta}, {a, b}, c}, stream);
}

sheaf_status sheaf_omatcopy_grouped(sheaf_handle* handle, int32_t dtype, int32_t layout, const int32_t* trans,
                                    const int64_t* m, const int64_t* n, const sheaf_scalar* alpha, const void* a,
                                    const int64_t* lda, const void* b, const int64_t* ldb, int64_t group_count,
                                    const int64_t* group_size, void* stream) {
  const auto shape_of = [&](int64_t g) { return Copy{trans[g], m[g], n[g], {lda[g]}, {ldb[g]}}; };
  return run_grouped(handle, dtype, layout, {{"trans", trans}, {"m", m}, {"n", n}, {"lda", lda}, {"ldb", ldb}},
                     shape_of, group_count, group_size, {{alpha}, {a}, const_cast<void*>(b)}, stream);
}

sheaf_status sheaf_imatcopy_grouped(sheaf_handle* handle, int32_t dtype, int32_t layout, const int32_t* trans,
                                    const int64_t* m, const int64_t* n, const sheaf_scalar* alpha, const void* ab,
                                    const int64_t* lda, const int64_t* ldb, int64_t group_count,
                                    const int64_t* group_size, void* stream) {
  const auto shape_of = [&](int64_t g) { return Copy{trans[g], m[g], n[g], {lda[g]}, {ldb[g]}, true}; };
  return run_grouped(handle, dtype, layout, {{"trans", trans}, {"m", m}, {"n", n}, {"lda", lda}, {"ldb", ldb}},
                     shape_of, group_count, group_size, {{alpha}, {ab}, const_cast<void*>(ab)}, stream);
}

sheaf_status sheaf_omatadd_grouped(sheaf_handle* handle, int32_t dtype, int32_t layout, const int32_t* transa,
                                   const int32_t* transb, const int64_t* m, const int64_t* n, const sheaf_scalar* alpha,
                                   const void* a, const int64_t* lda, const sheaf_scalar* beta, const void* b,
                                   const int64_t* ldb, const void* c, const int64_t* ldc, int64_t group_count,
                                   const int64_t* group_size, void* stream) {
  const auto shape_of = [&](int64_t g) { return Add{transa[g], transb[g], m[g], n[g], {lda[g]}, {ldb[g]}, {ldc[g]}}; };
  return run_grouped(
      handle, dtype, layout,
      {{"transa", transa}, {"transb", transb}, {"m", m}, {"n", n}, {"lda", lda}, {"ldb", ldb}, {"ldc", ldc}}, shape_of,
      group_count, group_size, {{alpha, beta}, {a, b}, const_cast<void*>(c)}, stream);
}
