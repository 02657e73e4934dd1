// The BLAS-style calls of sheaf.h, on spans. The element type is that of the output.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sheaf/cholesky.hpp"
#include "sheaf/matrix.hpp"
#include "sheaf/triangular.hpp"

namespace sheaf {

enum class Layout : int32_t { row_major = SHEAF_LAYOUT_ROW_MAJOR, col_major = SHEAF_LAYOUT_COL_MAJOR };

// A grouped call takes one of these for each group, and for each operand the pointers of all groups in a row.
struct CopyGroup {
  Op trans = Op::none;
  int64_t m = 0, n = 0;
  Scalar alpha = 1;
  int64_t lda = 0, ldb = 0, size = 1;
};
struct AddGroup {
  Op transa = Op::none, transb = Op::none;
  int64_t m = 0, n = 0;
  Scalar alpha = 1;
  int64_t lda = 0;
  Scalar beta = 1;
  int64_t ldb = 0, ldc = 0, size = 1;
};
struct CholeskyGroup {
  Triangle uplo = Triangle::lower;
  int64_t n = 0, nrhs = 0, lda = 0, ldb = 0, size = 1;
};

namespace detail {

template <class Range>
using ValueOf = std::remove_pointer_t<decltype(std::data(std::declval<Range&>()))>;
template <class Range>
using PointeeOf = std::remove_pointer_t<std::remove_const_t<ValueOf<Range>>>;

template <class Range>
concept Output = Element<ValueOf<Range>> && std::convertible_to<Range, std::span<ValueOf<Range>>>;
template <class Range>
concept OutputPointers = std::is_pointer_v<std::remove_const_t<ValueOf<Range>>> && Element<PointeeOf<Range>>;

template <class Range>
using Input = std::span<const ValueOf<Range>>;
template <class Range>
using InputPointers = std::span<const PointeeOf<Range>* const>;

template <class Enum>
constexpr int32_t code(Enum value) {
  return static_cast<int32_t>(value);
}

// The matrices of a strided call, after `op`.
struct Extents {
  Layout layout;
  int64_t rows, cols, count = 1;

  Extents with(Op op) const {
    return op == Op::transpose || op == Op::conj_transpose ? Extents{layout, cols, rows, count} : *this;
  }
  Extents read(Op op, Scalar scale) const { return scale.is_zero() ? Extents{layout, 0, 0} : with(op); }

  // Negative arguments are left for the library to refuse.
  template <class Range>
  auto* data(const char* name, Range& memory, int64_t ld, int64_t stride = 0, int64_t inc = 1) const {
    if (rows > 0 && cols > 0 && count > 0) {
      // In doubles, which cannot wrap around, and are exact for every size that memory has.
      const auto reach = [](int64_t extent, int64_t step) {
        return static_cast<double>(extent - 1) * static_cast<double>(step);
      };
      const bool by_rows = layout == Layout::row_major;
      const double needed =
          reach(count, stride) + reach(rows, by_rows ? ld : inc) + reach(cols, by_rows ? inc : ld) + 1;
      if (needed > static_cast<double>(std::ssize(memory))) {
        too_short(name, std::size(memory), needed < 0x1p63 ? static_cast<size_t>(needed) : SIZE_MAX);
      }
    }
    return std::data(memory);
  }
};

// The groups of a grouped call, as the C API's arrays.
template <class Group>
class GroupColumns {
 public:
  explicit GroupColumns(std::span<const Group> groups) : groups_(groups) {
    for (const Group& group : groups) {
      if (group.size > 0) matrices_ = group.size > INT64_MAX - matrices_ ? INT64_MAX : matrices_ + group.size;
    }
  }

  int64_t count() const { return std::ssize(groups_); }
  int64_t matrices() const { return matrices_; }

  template <class Field>
  auto operator[](Field Group::*field) const {
    using Entry = std::conditional_t<std::is_enum_v<Field>, int32_t,
                                     std::conditional_t<std::is_integral_v<Field>, int64_t, sheaf_scalar>>;
    std::vector<Entry> column;
    column.reserve(groups_.size());
    for (const Group& group : groups_) column.push_back(static_cast<Entry>(group.*field));
    return column;
  }

  // An empty array passes as null, which the library refuses if it needs the operand.
  template <class Range>
  const void* pointers(const char* name, const Range& array) const {
    if (std::empty(array)) return nullptr;
    if (std::ssize(array) < matrices_) too_short(name, std::size(array), static_cast<size_t>(matrices_));
    return std::data(array);
  }

 private:
  std::span<const Group> groups_;
  int64_t matrices_ = 0;
};

}  // namespace detail

template <detail::Output B>
void omatcopy_batch(const Handle& handle, Layout layout, Op trans, int64_t m, int64_t n, Scalar alpha,
                    detail::Input<B> a, int64_t lda, int64_t stride_a, B&& b, int64_t ldb, int64_t stride_b,
                    int64_t batch_size, void* stream = nullptr) {
  const detail::Extents extents{layout, m, n, batch_size};
  check(sheaf_omatcopy_batch(handle.get(), kDtype<detail::ValueOf<B>>, detail::code(layout), detail::code(trans), m, n,
                             &alpha, extents.read(Op::none, alpha).data("a", a, lda, stride_a), lda, stride_a,
                             extents.with(trans).data("b", b, ldb, stride_b), ldb, stride_b, batch_size, stream));
}

template <detail::Output B>
void omatcopy(const Handle& handle, Layout layout, Op trans, int64_t m, int64_t n, Scalar alpha, detail::Input<B> a,
              int64_t lda, B&& b, int64_t ldb, void* stream = nullptr) {
  omatcopy_batch(handle, layout, trans, m, n, alpha, a, lda, 0, b, ldb, 0, 1, stream);
}

template <detail::Output B>
void omatcopy2(const Handle& handle, Layout layout, Op trans, int64_t m, int64_t n, Scalar alpha, detail::Input<B> a,
               int64_t lda, int64_t inca, B&& b, int64_t ldb, int64_t incb, void* stream = nullptr) {
  const detail::Extents extents{layout, m, n};
  check(sheaf_omatcopy2(handle.get(), kDtype<detail::ValueOf<B>>, detail::code(layout), detail::code(trans), m, n,
                        &alpha, extents.read(Op::none, alpha).data("a", a, lda, 0, inca), lda, inca,
                        extents.with(trans).data("b", b, ldb, 0, incb), ldb, incb, stream));
}

template <detail::Output AB>
void imatcopy_batch(const Handle& handle, Layout layout, Op trans, int64_t m, int64_t n, Scalar alpha, AB&& ab,
                    int64_t lda, int64_t ldb, int64_t stride, int64_t batch_size, void* stream = nullptr) {
  const detail::Extents extents{layout, m, n, batch_size};
  extents.read(Op::none, alpha).data("ab", ab, lda, stride);
  check(sheaf_imatcopy_batch(handle.get(), kDtype<detail::ValueOf<AB>>, detail::code(layout), detail::code(trans), m, n,
                             &alpha, extents.with(trans).data("ab", ab, ldb, stride), lda, ldb, stride, batch_size,
                             stream));
}

template <detail::Output AB>
void imatcopy(const Handle& handle, Layout layout, Op trans, int64_t m, int64_t n, Scalar alpha, AB&& ab, int64_t lda,
              int64_t ldb, void* stream = nullptr) {
  imatcopy_batch(handle, layout, trans, m, n, alpha, ab, lda, ldb, 0, 1, stream);
}

template <detail::Output C>
void omatadd_batch(const Handle& handle, Layout layout, Op transa, Op transb, int64_t m, int64_t n, Scalar alpha,
                   detail::Input<C> a, int64_t lda, int64_t stride_a, Scalar beta, detail::Input<C> b, int64_t ldb,
                   int64_t stride_b, C&& c, int64_t ldc, int64_t stride_c, int64_t batch_size, void* stream = nullptr) {
  const detail::Extents extents{layout, m, n, batch_size};
  check(sheaf_omatadd_batch(handle.get(), kDtype<detail::ValueOf<C>>, detail::code(layout), detail::code(transa),
                            detail::code(transb), m, n, &alpha, extents.read(transa, alpha).data("a", a, lda, stride_a),
                            lda, stride_a, &beta, extents.read(transb, beta).data("b", b, ldb, stride_b), ldb, stride_b,
                            extents.data("c", c, ldc, stride_c), ldc, stride_c, batch_size, stream));
}

template <detail::Output C>
void omatadd(const Handle& handle, Layout layout, Op transa, Op transb, int64_t m, int64_t n, Scalar alpha,
             detail::Input<C> a, int64_t lda, Scalar beta, detail::Input<C> b, int64_t ldb, C&& c, int64_t ldc,
             void* stream = nullptr) {
  omatadd_batch(handle, layout, transa, transb, m, n, alpha, a, lda, 0, beta, b, ldb, 0, c, ldc, 0, 1, stream);
}

template <detail::Output A>
void potrf_batch(const Handle& handle, Layout layout, Triangle uplo, int64_t n, A&& a, int64_t lda, int64_t stride_a,
                 int64_t batch_size, Info info = {}, void* stream = nullptr) {
  check(sheaf_potrf_batch(handle.get(), kDtype<detail::ValueOf<A>>, detail::code(layout), detail::code(uplo), n,
                          detail::Extents{layout, n, n, batch_size}.data("a", a, lda, stride_a), lda, stride_a,
                          batch_size, detail::info_origin(info, batch_size), stream));
}

template <detail::Output B>
void potrs_batch(const Handle& handle, Layout layout, Triangle uplo, int64_t n, int64_t nrhs, detail::Input<B> a,
                 int64_t lda, int64_t stride_a, B&& b, int64_t ldb, int64_t stride_b, int64_t batch_size,
                 ConstInfo info = {}, void* stream = nullptr) {
  check(sheaf_potrs_batch(handle.get(), kDtype<detail::ValueOf<B>>, detail::code(layout), detail::code(uplo), n, nrhs,
                          detail::Extents{layout, n, n, batch_size}.data("a", a, lda, stride_a), lda, stride_a,
                          detail::Extents{layout, n, nrhs, batch_size}.data("b", b, ldb, stride_b), ldb, stride_b,
                          batch_size, detail::info_origin(info, batch_size), stream));
}

template <detail::Output B>
void posv_batch(const Handle& handle, Layout layout, Triangle uplo, int64_t n, int64_t nrhs,
                std::span<detail::ValueOf<B>> a, int64_t lda, int64_t stride_a, B&& b, int64_t ldb, int64_t stride_b,
                int64_t batch_size, Info info = {}, void* stream = nullptr) {
  check(sheaf_posv_batch(handle.get(), kDtype<detail::ValueOf<B>>, detail::code(layout), detail::code(uplo), n, nrhs,
                         detail::Extents{layout, n, n, batch_size}.data("a", a, lda, stride_a), lda, stride_a,
                         detail::Extents{layout, n, nrhs, batch_size}.data("b", b, ldb, stride_b), ldb, stride_b,
                         batch_size, detail::info_origin(info, batch_size), stream));
}

template <detail::Output A>
void potri_batch(const Handle& handle, Layout layout, Triangle uplo, int64_t n, A&& a, int64_t lda, int64_t stride_a,
                 int64_t batch_size, ConstInfo info = {}, void* stream = nullptr) {
  check(sheaf_potri_batch(handle.get(), kDtype<detail::ValueOf<A>>, detail::code(layout), detail::code(uplo), n,
                          detail::Extents{layout, n, n, batch_size}.data("a", a, lda, stride_a), lda, stride_a,
                          batch_size, detail::info_origin(info, batch_size), stream));
}

template <detail::Output B>
void trsm_batch(const Handle& handle, Layout layout, Side side, Triangle uplo, Op trans, Diagonal diag, int64_t m,
                int64_t n, Scalar alpha, detail::Input<B> a, int64_t lda, int64_t stride_a, B&& b, int64_t ldb,
                int64_t stride_b, int64_t batch_size, void* stream = nullptr) {
  const int64_t order = side == Side::right ? n : m;
  const detail::Extents triangles{layout, order, order, batch_size};
  check(sheaf_trsm_batch(handle.get(), kDtype<detail::ValueOf<B>>, detail::code(layout), detail::code(side),
                         detail::code(uplo), detail::code(trans), detail::code(diag), m, n, &alpha,
                         triangles.read(trans, alpha).data("a", a, lda, stride_a), lda, stride_a,
                         detail::Extents{layout, m, n, batch_size}.data("b", b, ldb, stride_b), ldb, stride_b,
                         batch_size, stream));
}

template <detail::Output C>
void gemm_batch(const Handle& handle, Layout layout, Op transa, Op transb, int64_t m, int64_t n, int64_t k,
                Scalar alpha, detail::Input<C> a, int64_t lda, int64_t stride_a, detail::Input<C> b, int64_t ldb,
                int64_t stride_b, Scalar beta, C&& c, int64_t ldc, int64_t stride_c, int64_t batch_size,
                void* stream = nullptr) {
  const detail::Extents left{layout, m, k, batch_size}, right{layout, k, n, batch_size}, out{layout, m, n, batch_size};
  check(sheaf_gemm_batch(handle.get(), kDtype<detail::ValueOf<C>>, detail::code(layout), detail::code(transa),
                         detail::code(transb), m, n, k, &alpha, left.read(transa, alpha).data("a", a, lda, stride_a),
                         lda, stride_a, right.read(transb, alpha).data("b", b, ldb, stride_b), ldb, stride_b, &beta,
                         out.data("c", c, ldc, stride_c), ldc, stride_c, batch_size, stream));
}

template <detail::Output C>
void herk_batch(const Handle& handle, Layout layout, Triangle uplo, Op trans, int64_t n, int64_t k, double alpha,
                detail::Input<C> a, int64_t lda, int64_t stride_a, double beta, C&& c, int64_t ldc, int64_t stride_c,
                int64_t batch_size, void* stream = nullptr) {
  const Scalar scale = alpha, old_scale = beta;
  const detail::Extents left{layout, n, k, batch_size}, out{layout, n, n, batch_size};
  check(sheaf_herk_batch(handle.get(), kDtype<detail::ValueOf<C>>, detail::code(layout), detail::code(uplo),
                         detail::code(trans), n, k, &scale, left.read(trans, scale).data("a", a, lda, stride_a), lda,
                         stride_a, &old_scale, out.data("c", c, ldc, stride_c), ldc, stride_c, batch_size, stream));
}

template <detail::OutputPointers B>
void omatcopy_grouped(const Handle& handle, Layout layout, std::span<const CopyGroup> groups,
                      detail::InputPointers<B> a, const B& b, void* stream = nullptr) {
  using G = CopyGroup;
  const detail::GroupColumns<G> all(groups);
  check(sheaf_omatcopy_grouped(handle.get(), kDtype<detail::PointeeOf<B>>, detail::code(layout), all[&G::trans].data(),
                               all[&G::m].data(), all[&G::n].data(), all[&G::alpha].data(), all.pointers("a", a),
                               all[&G::lda].data(), all.pointers("b", b), all[&G::ldb].data(), all.count(),
                               all[&G::size].data(), stream));
}

template <detail::OutputPointers AB>
void imatcopy_grouped(const Handle& handle, Layout layout, std::span<const CopyGroup> groups, const AB& ab,
                      void* stream = nullptr) {
  using G = CopyGroup;
  const detail::GroupColumns<G> all(groups);
  check(sheaf_imatcopy_grouped(handle.get(), kDtype<detail::PointeeOf<AB>>, detail::code(layout), all[&G::trans].data(),
                               all[&G::m].data(), all[&G::n].data(), all[&G::alpha].data(), all.pointers("ab", ab),
                               all[&G::lda].data(), all[&G::ldb].data(), all.count(), all[&G::size].data(), stream));
}

template <detail::OutputPointers C>
void omatadd_grouped(const Handle& handle, Layout layout, std::span<const AddGroup> groups, detail::InputPointers<C> a,
                     detail::InputPointers<C> b, const C& c, void* stream = nullptr) {
  using G = AddGroup;
  const detail::GroupColumns<G> all(groups);
  check(sheaf_omatadd_grouped(handle.get(), kDtype<detail::PointeeOf<C>>, detail::code(layout), all[&G::transa].data(),
                              all[&G::transb].data(), all[&G::m].data(), all[&G::n].data(), all[&G::alpha].data(),
                              all.pointers("a", a), all[&G::lda].data(), all[&G::beta].data(), all.pointers("b", b),
                              all[&G::ldb].data(), all.pointers("c", c), all[&G::ldc].data(), all.count(),
                              all[&G::size].data(), stream));
}

template <detail::OutputPointers A>
void potrf_grouped(const Handle& handle, Layout layout, std::span<const CholeskyGroup> groups, const A& a,
                   Info info = {}, void* stream = nullptr) {
  using G = CholeskyGroup;
  const detail::GroupColumns<G> all(groups);
  check(sheaf_potrf_grouped(handle.get(), kDtype<detail::PointeeOf<A>>, detail::code(layout), all[&G::uplo].data(),
                            all[&G::n].data(), all.pointers("a", a), all[&G::lda].data(), all.count(),
                            all[&G::size].data(), detail::info_origin(info, all.matrices()), stream));
}

template <detail::OutputPointers B>
void potrs_grouped(const Handle& handle, Layout layout, std::span<const CholeskyGroup> groups,
                   detail::InputPointers<B> a, const B& b, ConstInfo info = {}, void* stream = nullptr) {
  using G = CholeskyGroup;
  const detail::GroupColumns<G> all(groups);
  check(sheaf_potrs_grouped(handle.get(), kDtype<detail::PointeeOf<B>>, detail::code(layout), all[&G::uplo].data(),
                            all[&G::n].data(), all[&G::nrhs].data(), all.pointers("a", a), all[&G::lda].data(),
                            all.pointers("b", b), all[&G::ldb].data(), all.count(), all[&G::size].data(),
                            detail::info_origin(info, all.matrices()), stream));
}

template <detail::OutputPointers B>
void posv_grouped(const Handle& handle, Layout layout, std::span<const CholeskyGroup> groups,
                  std::span<detail::PointeeOf<B>* const> a, const B& b, Info info = {}, void* stream = nullptr) {
  using G = CholeskyGroup;
  const detail::GroupColumns<G> all(groups);
  check(sheaf_posv_grouped(handle.get(), kDtype<detail::PointeeOf<B>>, detail::code(layout), all[&G::uplo].data(),
                           all[&G::n].data(), all[&G::nrhs].data(), all.pointers("a", a), all[&G::lda].data(),
                           all.pointers("b", b), all[&G::ldb].data(), all.count(), all[&G::size].data(),
                           detail::info_origin(info, all.matrices()), stream));
}

}  // namespace sheaf
