#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>

#include "backends/common/execution.hpp"
#include "backends/common/shortcut.hpp"

// Checks that the operations on batches of matrices with arithmetic share: Cholesky, triangular solve and product.
namespace sheaf::impl {

inline constexpr int kInfoBytes = sizeof(int32_t);

// ---- Of descriptors ----

inline bool is_upper(const char* name, int32_t triangle) {
  if (triangle != SHEAF_LOWER && triangle != SHEAF_UPPER) {
    refuse(name, " is ", Named{triangle}, ", but must be SHEAF_LOWER or SHEAF_UPPER");
  }
  return triangle == SHEAF_UPPER;
}

inline void refuse_16_bit_type(const char* name, const char* field, int32_t dtype) {
  if (dtype == SHEAF_F16 || dtype == SHEAF_BF16) {
    refuse(name, field, " is ", Named{dtype}, ", but this operation takes no 16-bit type");
  }
}

inline void check_span_of_info(const char* name, const char* field, int64_t count) {
  if (count > INT64_MAX / kInfoBytes) refuse(name, field, " is ", count, ", so the span of info overflows 64 bits");
}

// A batch that is all zero stands for an operand that the plan does not have.
bool is_described(const sheaf_matrix_batch& batch);

// The operand that sets the type and the count of a plan.
CheckedBatch checked_leading_batch(const char* name, const sheaf_matrix_batch& batch);

enum class Elements : uint8_t { alike, real };

// Another operand. It has the leader's count, and the leader's type or the real one of that precision.
CheckedBatch checked_following_batch(const char* name, const sheaf_matrix_batch& batch, const CheckedBatch& leader,
                                     Elements elements = Elements::alike);

void check_square(const CheckedBatch& batch);

// ---- Of calls ----

// `info` as an operand, which is empty if the caller gave none.
inline CheckedBatch info_batch(int64_t count, const int32_t* info) {
  return {"info", {Real::f32, false}, info != nullptr ? count : 0, 1, 1, {1, 0, 0, false}, {0, count * kInfoBytes}};
}

void check_elements_apart(const char* a_name, const CheckedBatch& a, const void* a_data, const CheckedBatch& b,
                          const void* b_data);

// Refuses two operands that share an element. Where one is a pointer array, only the array itself can be checked.
inline void check_apart(const char* a_name, const CheckedBatch& a, const void* a_data, const CheckedBatch& b,
                        const void* b_data) {
  if (ranges_meet(a_data, a.range, b_data, b.range)) [[unlikely]]
    check_elements_apart(a_name, a, a_data, b, b_data);
}

struct BatchArgument {
  const CheckedBatch& batch;
  const void* data;
  bool written;
};

// Checks the pointer of each operand that is not empty, and that those which are written are apart from all others.
void check_arguments(const Backend& backend, std::initializer_list<BatchArgument> arguments);

// Knows the usual call with two inputs, an output and an `info` that is only read, in a few instructions: on the host,
// with operands that are not empty, aligned, and far apart. A call that it does not know gets the full checks.
class UsualCall {
 public:
  UsualCall() = default;
  UsualCall(const Backend& backend, const CheckedBatch& a, const CheckedBatch& b, const CheckedBatch& out)
      : is_possible_(backend.on_host() && !a.empty() && !b.empty() && !out.empty()),
        alignment_mask_(std::max({a.pointer_alignment(), b.pointer_alignment(), out.pointer_alignment()}) - 1),
        a_(a.range, out.range),
        b_(b.range, out.range),
        info_({0, out.count * kInfoBytes}, out.range) {}

  bool is(const void* a, const void* b, const void* out, const int32_t* info, const sheaf_launch* launch) const {
    return is_possible_ && is_plain(launch) && is_usable(a, alignment_mask_) && is_usable(b, alignment_mask_) &&
           is_usable(out, alignment_mask_) && !a_.at(a, out) && !b_.at(b, out) &&
           (info == nullptr || (is_aligned(info, kInfoBytes) && !info_.at(info, out)));
  }

 private:
  bool is_possible_ = false;
  uintptr_t alignment_mask_ = 0;
  RangeMeeting a_, b_, info_;  // with the output
};

}  // namespace sheaf::impl
