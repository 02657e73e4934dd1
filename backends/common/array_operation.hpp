#pragma once

#include "backends/common/operation.hpp"

namespace sheaf::impl {

// The part of a checked descriptor that every operation from one strided array to another has.
struct ArrayRequest {
  Layout in, out;
  bool in_place = false;

  bool empty() const { return out.empty(); }
};

// The problem has `overlap`, `complex_aligned`, and fits_in_place(), which says whether its implementations can be told
// Overlap::in_place when the two pointers are equal. A variant is an Overlap, with or without complex alignment.
template <class Problem>
class ArrayOperation : public OperationOf<Problem, 6> {
 public:
  const ByteRange* operand_range(int32_t operand) const override {
    if (operand == SHEAF_OPERAND_IN) return &in_range_;
    return operand == SHEAF_OPERAND_OUT ? &out_range_ : nullptr;
  }

 protected:
  ArrayOperation(const OperationKind& kind, std::shared_ptr<const Backend> backend, const Settings& settings,
                 const ArrayRequest& request, Real real)
      : OperationOf<Problem, 6>(kind, std::move(backend), settings),
        request_(request),
        in_range_(request.in.range()),
        out_range_(request.out.range()),
        scalar_bytes_(bytes_of(real)) {}

  bool has_no_work() const { return out_range_.empty(); }

  // Once, unless there is no work. The problem is out of place.
  void plan_variants(const Problem& problem) {
    problem_ = problem;
    at_one_address_ = problem.fits_in_place() ? Overlap::in_place : Overlap::any;
    const Overlap announced = request_.in_place ? at_one_address_ : Overlap::none;
    this->mention("", this->prepare(variant(announced, true), this->planner().plan(variant_of(announced, true))));
    if (request_.in_place) this->prepare(variant(Overlap::none, true), this->planner().plan_child(problem));
  }

  void check_array(const char* name, const void* pointer) const {
    check_pointer(this->backend(), name, pointer, scalar_bytes_);
  }
  void check_arrays(const void* in, const void* out) const {
    if (!in_range_.empty()) check_array("in", in);
    check_array("out", out);
  }

  bool meets_output(const void* out, const void* other, const Layout& layout) const {
    return shares_bytes(out, request_.out, other, layout) != Sharing::no;
  }

  Overlap overlap_of(const void* in, const void* out) const {
    if (!ranges_meet(in, in_range_, out, out_range_)) return Overlap::none;
    if (in == out) return at_one_address_;
    return meets_output(out, in, request_.in) ? Overlap::any : Overlap::none;
  }

  void run_variant(const typename Problem::Operands& operands, Overlap overlap, const Launch& launch) const {
    const bool aligned = (is_aligned(operands.in, 2 * scalar_bytes_) && is_aligned(operands.out, 2 * scalar_bytes_)) ||
                         !this->needs_complex_alignment(variant(overlap, true));
    this->run(
        variant(overlap, aligned), [&] { return variant_of(overlap, aligned); }, operands, launch);
  }

 private:
  static int variant(Overlap overlap, bool aligned) { return 2 * static_cast<int>(overlap) + (aligned ? 0 : 1); }

  Problem variant_of(Overlap overlap, bool aligned) const {
    Problem problem = problem_;
    problem.overlap = overlap;
    problem.complex_aligned = aligned;
    return problem;
  }

  ArrayRequest request_;
  ByteRange in_range_, out_range_;
  int scalar_bytes_;
  Problem problem_;
  Overlap at_one_address_ = Overlap::any;
};

}  // namespace sheaf::impl
