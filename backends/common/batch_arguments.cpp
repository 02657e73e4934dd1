#include "backends/common/batch_arguments.hpp"

#include <cstring>

namespace sheaf::impl {

bool is_described(const sheaf_matrix_batch& batch) {
  constexpr sheaf_matrix_batch kAbsent{};
  return std::memcmp(&batch, &kAbsent, sizeof kAbsent) != 0;
}

CheckedBatch checked_leading_batch(const char* name, const sheaf_matrix_batch& batch) {
  const CheckedBatch checked = checked_batch(name, batch);
  refuse_16_bit_type(name, ".dtype", batch.dtype);
  check_span_of_info(name, ".count", checked.count);
  return checked;
}

CheckedBatch checked_following_batch(const char* name, const sheaf_matrix_batch& batch, const CheckedBatch& leader,
                                     Elements elements) {
  const CheckedBatch checked = checked_batch(name, batch);
  const ElementType wanted{leader.type.real, leader.type.complex && elements == Elements::alike};
  if (checked.type != wanted) {
    refuse(name, ".dtype is ", dtype_of(checked.type), ", but must be ", dtype_of(wanted), ", since ", leader.name,
           ".dtype is ", dtype_of(leader.type));
  }
  check_same_count(checked, leader);
  return checked;
}

void check_square(const CheckedBatch& batch) {
  if (batch.rows == batch.cols) return;
  refuse(batch.name, ".rows is ", batch.rows, " and ", batch.name, ".cols is ", batch.cols,
         ", but the matrices must be square");
}

void check_elements_apart(const char* a_name, const CheckedBatch& a, const void* a_data, const CheckedBatch& b,
                          const void* b_data) {
  const auto layout = [](const CheckedBatch& batch) {
    return batch.strides.by_pointer ? Layout{sizeof(void*), {{batch.count, 1}}} : batch.layout();
  };
  if (shares_bytes(a_data, layout(a), b_data, layout(b)) == Sharing::yes) {
    refuse(a_name, " and ", b.name, " are ", a_data, " and ", b_data, ", but must share no element");
  }
}

void check_arguments(const Backend& backend, std::initializer_list<BatchArgument> arguments) {
  for (const BatchArgument& argument : arguments) {
    if (argument.batch.empty()) continue;
    check_pointer(backend, argument.batch.name, argument.data, argument.batch.pointer_alignment());
    for (const BatchArgument* earlier = arguments.begin(); earlier != &argument; ++earlier) {
      if (!(argument.written || earlier->written) || earlier->batch.empty()) continue;
      check_apart(earlier->batch.name, earlier->batch, earlier->data, argument.batch, argument.data);
    }
  }
}

}  // namespace sheaf::impl
