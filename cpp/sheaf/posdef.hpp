#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "sheaf/cholesky.hpp"

namespace sheaf {

// sheaf.h gives the shape and the meaning of each batch. Leave out those that are not wanted.
struct PosdefOptions {
  Triangle triangle = Triangle::lower;
  MatrixBatch a = {};
  std::optional<MatrixBatch> b = {}, shift = {}, mean = {}, log_determinant = {}, quadratic_form = {}, inverse = {};
  Flags flags = Flags::none;
};

// The data of a batch that some plans write and others only read. It may be constant unless it is written.
template <class T>
class MaybeWritten {
 public:
  MaybeWritten() = default;
  template <std::convertible_to<Matrices<const T>> Range>
  MaybeWritten(Range&& range)  // NOLINT(bugprone-forwarding-reference-overload)
      : data_(std::forward<Range>(range)), is_constant_(!std::convertible_to<Range, Matrices<T>>) {}

  void* origin(const char* name, const detail::BatchReach& reach, bool written) const {
    if (written && is_constant_) {
      throw Error(SHEAF_INVALID_ARGUMENT, std::string(name) + " is constant, but the plan writes it");
    }
    return data_.origin(name, reach);
  }

 private:
  Matrices<const T> data_;
  bool is_constant_ = false;
};

// One pass over Hermitian positive definite matrices: factors them, or takes their factors, and computes each result
// that the options describe.
template <CholeskyElement T>
class PosdefPlan : public Plan {
 public:
  using Real = std::conditional_t<kDtype<T> == SHEAF_F32 || kDtype<T> == SHEAF_COMPLEX_F32, float, double>;

  struct Data {
    MaybeWritten<T> a = {}, b = {};
    Matrices<const Real> shift = {};
    Matrices<const T> mean = {};
    Matrices<Real> log_determinant = {}, quadratic_form = {};
    Matrices<T> inverse = {};
    std::optional<MaybeWritten<int32_t>> info = {};  // as Info, or with Flags::factored as ConstInfo
  };

  PosdefPlan(const Handle& handle, const PosdefOptions& options)
      : Plan(sheaf_posdef_plan_create, handle, described(options)),
        a_(reach_of(SHEAF_OPERAND_A, options.a)),
        b_(reach_of(SHEAF_OPERAND_B, options.b)),
        shift_(reach_of(SHEAF_OPERAND_SHIFT, options.shift)),
        mean_(reach_of(SHEAF_OPERAND_MEAN, options.mean)),
        log_determinant_(reach_of(SHEAF_OPERAND_LOG_DETERMINANT, options.log_determinant)),
        quadratic_form_(reach_of(SHEAF_OPERAND_QUADRATIC_FORM, options.quadratic_form)),
        inverse_(reach_of(SHEAF_OPERAND_INVERSE, options.inverse)),
        info_{{0, options.a.count * int64_t{sizeof(int32_t)}}},
        factors_((static_cast<uint32_t>(options.flags) & SHEAF_FACTORED) == 0),
        writes_a_(factors_ && (static_cast<uint32_t>(options.flags) & SHEAF_KEEP_MATRIX) == 0),
        writes_b_(options.b && !options.quadratic_form) {}

  void execute(const Data& data, const Launch& launch = {}) const {
    const sheaf_posdef_data pointers{
        .struct_size = sizeof pointers,
        .flags = 0,
        .a = data.a.origin("a", a_, writes_a_),
        .b = data.b.origin("b", b_, writes_b_),
        .shift = data.shift.origin("shift", shift_),
        .mean = data.mean.origin("mean", mean_),
        .log_determinant = data.log_determinant.origin("log_determinant", log_determinant_),
        .quadratic_form = data.quadratic_form.origin("quadratic_form", quadratic_form_),
        .inverse = data.inverse.origin("inverse", inverse_),
        .info = data.info ? static_cast<int32_t*>(data.info->origin("info", info_, factors_)) : nullptr};
    check(sheaf_posdef_execute(get(), &pointers, detail::CLaunch(launch).get()));
  }

 private:
  template <class Of>
  static sheaf_matrix_batch typed(const std::optional<MatrixBatch>& batch) {
    return batch ? detail::typed<Of>(*batch) : sheaf_matrix_batch{};
  }

  static sheaf_posdef_desc described(const PosdefOptions& options) {
    return {.struct_size = sizeof(sheaf_posdef_desc),
            .flags = static_cast<uint32_t>(options.flags),
            .triangle = static_cast<int32_t>(options.triangle),
            .reserved = 0,
            .a = typed<T>(options.a),
            .b = typed<T>(options.b),
            .shift = typed<Real>(options.shift),
            .mean = typed<T>(options.mean),
            .log_determinant = typed<Real>(options.log_determinant),
            .quadratic_form = typed<Real>(options.quadratic_form),
            .inverse = typed<T>(options.inverse)};
  }

  detail::BatchReach reach_of(int32_t operand, const std::optional<MatrixBatch>& batch) const {
    return {reach(operand), batch && batch->by_pointer};
  }

  detail::BatchReach a_, b_, shift_, mean_, log_determinant_, quadratic_form_, inverse_, info_;
  bool factors_, writes_a_, writes_b_;
};

}  // namespace sheaf
