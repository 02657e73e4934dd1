#include "backends/common/cholesky/estimate.hpp"
#include "backends/common/cholesky/operation.hpp"
#include "capi/blas/groups.hpp"
#include "capi/blas/operands.hpp"
#include "capi/guard.hpp"
#include "capi/handle.hpp"

using namespace sheaf::impl;
using namespace sheaf::impl::blas;

namespace {

struct System {
  int32_t uplo;
  int64_t n, nrhs;
  Steps a, b;

  CholeskyRequest request(const Format& format, CholeskyCall kind) const {
    CholeskyRequest request;
    request.upper = is_upper("uplo", uplo);
    request.factor_name = kA.data;
    request.can_write_a = kind != CholeskyCall::solve;
    request.has_b = kind != CholeskyCall::factor;
    checked_size("n", n);
    checked_size("nrhs", nrhs);
    check_span_of_info("batch_size", "", format.count);
    check_operand(request.a, request.can_write_a ? Use::written : Use::read, format, kA, n, n, a, request.upper);
    if (request.has_b) check_operand(request.b, Use::written, format, kB, n, nrhs, b);
    return request;
  }
  GroupKey key() const { return {uplo, n, nrhs, a.ld, b.ld}; }
};

inline Format checked_format(int32_t dtype, int32_t layout) {
  refuse_16_bit_type("dtype", "", dtype);
  return {dtype, layout};
}

CholeskyOperands operands_of(const void* a, const void* b, const int32_t* info) {
  return {const_cast<void*>(a), const_cast<void*>(b), const_cast<int32_t*>(info)};
}

sheaf_status run_strided(const sheaf_handle* handle, int32_t dtype, int32_t layout, CholeskyCall kind,
                         const System& system, int64_t batch_size, const CholeskyOperands& arguments, void* stream) {
  return guarded([&] {
    const Backend& backend = *required("handle", handle).backend;
    const Settings settings = handle->settings();
    const CholeskyRequest request = system.request(checked_format(dtype, layout).strided(batch_size), kind);
    run_once(backend, settings, request, kind, arguments, stream);
  });
}

// The narrowest vectors stand for a small group, which fills few lanes of wider ones.
constexpr int kVectorBytes = 16;

void run_groups(const Groups& groups, const Settings& settings, const std::vector<CholeskyRequest>& requests,
                CholeskyCall kind, const CholeskyOperands& arguments, void* stream) {
  std::vector<double> nanoseconds;
  bool uses_a = false;  // an array that no group needs may be anything
  bool uses_b = false;
  for (const CholeskyRequest& request : requests) {
    nanoseconds.push_back(estimated_nanoseconds(request.problem(kind), kVectorBytes));
    uses_a |= !(kind == CholeskyCall::solve ? request.b : request.a).empty();
    uses_b |= !request.b.empty();
  }
  if (!uses_a && arguments.info == nullptr) return;
  // Before anything is allocated for each matrix, which could fail first and hide the mistake.
  if (uses_a) check_pointer(groups.backend(), kA.data, arguments.a, alignof(void*));
  if (uses_b) check_pointer(groups.backend(), kB.data, arguments.b, alignof(void*));
  if (uses_b && arguments.a == arguments.b) {
    refuse("a and b are both ", arguments.a, ", but must share no element");
  }
  Entries<void*> a(groups, kA.data, uses_a ? arguments.a : nullptr);
  Entries<void*> b(groups, kB.data, uses_b ? arguments.b : nullptr);
  with_info(groups.backend(), groups.matrix_count(), kind != CholeskyCall::solve, arguments.info, stream,
            [&](int32_t* given_info) {
              Entries<int32_t> info(groups, "info", given_info);
              run_buckets(groups, settings, nanoseconds, stream, [&](size_t index, const Planner& planner) {
                const Bucket& bucket = groups.buckets()[index];
                return plan_call(planner, requests[index], kind, {a.of(bucket), b.of(bucket), info.of(bucket)});
              });
              if (kind != CholeskyCall::solve) info.write_back();
            });
}

struct SystemArrays {
  const int32_t* uplo;
  const int64_t *n, *nrhs, *lda, *ldb;
};

sheaf_status run_grouped(const sheaf_handle* handle, int32_t dtype, int32_t layout, CholeskyCall kind,
                         const SystemArrays& arrays, int64_t group_count, const int64_t* group_size,
                         const CholeskyOperands& arguments, void* stream) {
  return guarded([&] {
    const Backend& backend = *required("handle", handle).backend;
    const Settings settings = handle->settings();
    const Format format = checked_format(dtype, layout);
    const bool has_b = kind != CholeskyCall::factor;
    const std::span<const int64_t> sizes =
        checked_group_sizes(group_count, group_size, {{"uplo", arrays.uplo}, {"n", arrays.n}, {"lda", arrays.lda}});
    if (has_b) check_group_arrays(group_count, {{"nrhs", arrays.nrhs}, {"ldb", arrays.ldb}});
    const auto system_of = [&](int64_t g) {
      return System{
          arrays.uplo[g], arrays.n[g], has_b ? arrays.nrhs[g] : 0, {arrays.lda[g]}, {has_b ? arrays.ldb[g] : 0}};
    };
    const auto request_of = [&](const Bucket& bucket) {
      return system_of(bucket.group).request(format.pointed_to(bucket.count), kind);
    };
    if (group_count == 1) {
      return run_once(backend, settings, request_of({0, sizes[0], 0}), kind, arguments, stream);
    }
    const DeviceScope scope(backend);
    const Groups groups(backend, sizes, [&](int64_t group) { return system_of(group).key(); });
    run_groups(groups, settings, groups.map(request_of), kind, arguments, stream);
  });
}

}  // namespace

sheaf_status sheaf_potrf_batch(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t uplo, int64_t n, void* a,
                               int64_t lda, int64_t stride_a, int64_t batch_size, int32_t* info, void* stream) {
  return run_strided(handle, dtype, layout, CholeskyCall::factor, {uplo, n, 0, {lda, stride_a}, {0}}, batch_size,
                     {a, nullptr, info}, stream);
}

sheaf_status sheaf_potrs_batch(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t uplo, int64_t n,
                               int64_t nrhs, const void* a, int64_t lda, int64_t stride_a, void* b, int64_t ldb,
                               int64_t stride_b, int64_t batch_size, const int32_t* info, void* stream) {
  return run_strided(handle, dtype, layout, CholeskyCall::solve, {uplo, n, nrhs, {lda, stride_a}, {ldb, stride_b}},
                     batch_size, operands_of(a, b, info), stream);
}

sheaf_status sheaf_posv_batch(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t uplo, int64_t n,
                              int64_t nrhs, void* a, int64_t lda, int64_t stride_a, void* b, int64_t ldb,
                              int64_t stride_b, int64_t batch_size, int32_t* info, void* stream) {
  return run_strided(handle, dtype, layout, CholeskyCall::factor_solve,
                     {uplo, n, nrhs, {lda, stride_a}, {ldb, stride_b}}, batch_size, {a, b, info}, stream);
}

sheaf_status sheaf_potrf_grouped(sheaf_handle* handle, int32_t dtype, int32_t layout, const int32_t* uplo,
                                 const int64_t* n, const void* a, const int64_t* lda, int64_t group_count,
                                 const int64_t* group_size, int32_t* info, void* stream) {
  return run_grouped(handle, dtype, layout, CholeskyCall::factor, {uplo, n, nullptr, lda, nullptr}, group_count,
                     group_size, operands_of(a, nullptr, info), stream);
}

sheaf_status sheaf_potrs_grouped(sheaf_handle* handle, int32_t dtype, int32_t layout, const int32_t* uplo,
                                 const int64_t* n, const int64_t* nrhs, const void* a, const int64_t* lda,
                                 const void* b, const int64_t* ldb, int64_t group_count, const int64_t* group_size,
                                 const int32_t* info, void* stream) {
  return run_grouped(handle, dtype, layout, CholeskyCall::solve, {uplo, n, nrhs, lda, ldb}, group_count, group_size,
                     operands_of(a, b, info), stream);
}

sheaf_status sheaf_posv_grouped(sheaf_handle* handle, int32_t dtype, int32_t layout, const int32_t* uplo,
                                const int64_t* n, const int64_t* nrhs, const void* a, const int64_t* lda, const void* b,
                                const int64_t* ldb, int64_t group_count, const int64_t* group_size, int32_t* info,
                                void* stream) {
  return run_grouped(handle, dtype, layout, CholeskyCall::factor_solve, {uplo, n, nrhs, lda, ldb}, group_count,
                     group_size, operands_of(a, b, info), stream);
}
