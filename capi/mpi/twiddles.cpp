#include "twiddles.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>

namespace sheaf::distributed {
namespace {

// Multiplies element [k1, j2] by w^(k1*j2), where w is the line's root of unity. A table of all these factors would be
// a third buffer. So the rows go in chunks, and row `start + d` gets w^(start*j2) * w^(d*j2), from two small tables.
class TwiddleAction final : public Action {
 public:
  TwiddleAction(ActionPlanner& planner, const Step& step)
      : from_(step.from.place), to_(step.to.place), type_(step.from.type) {
    if (step.from.blocks.empty()) return;
    // The block is dense, and the two axes are neighbours in it.
    const Block& block = step.from.blocks[0];
    const int axis = std::countr_zero(step.axes);
    const int64_t columns = block.extents[axis + 1], inner = block.strides[axis + 1];
    rows_ = block.extents[axis];
    chunk_rows_ = std::llround(std::sqrt(static_cast<double>(rows_)));
    table_row_bytes_ = columns * type_.bytes();
    row_bytes_ = inner * table_row_bytes_;
    bytes_ = step.from.bytes();

    const auto table = type_.precision == SHEAF_F64 ? make_table<double> : make_table<float>;
    within_chunk_ = table(planner, step, chunk_rows_, 1);
    chunk_starts_ = table(planner, step, rows_, chunk_rows_);
    factors_ = planner.allocate(chunk_rows_ * table_row_bytes_);
    make_factors_ = plan_scaling(planner, columns, 1, chunk_rows_, columns);
    full_chunk_ = plan_scaling(planner, chunk_rows_ * columns, inner, inner, 1);
    short_chunk_ = plan_scaling(planner, rows_ % chunk_rows_ * columns, inner, inner, 1);
  }

  void start(const Context& context) const override {
    const auto scale = [&](const LocalPlan& plan, const std::byte* factors, const std::byte* from, std::byte* to) {
      const sheaf_scalar zero{};
      check(sheaf_product_execute(plan.get(), nullptr, factors, from, &zero, to, nullptr, &context.launch));
    };
    for (int64_t row = 0; row < rows_; row += chunk_rows_) {
      scale(make_factors_, chunk_starts_ + row / chunk_rows_ * table_row_bytes_, within_chunk_, factors_);
      for (int64_t offset = row * row_bytes_; offset < bytes_; offset += rows_ * row_bytes_) {
        scale(row + chunk_rows_ <= rows_ ? full_chunk_ : short_chunk_, factors_, context.places[from_] + offset,
              context.places[to_] + offset);
      }
    }
  }

  std::string describe() const override { return "multiply by twiddle factors"; }

 private:
  // The factors of every `row_step`-th row below `end`, in the device's memory.
  template <class Real>
  static std::byte* make_table(ActionPlanner& planner, const Step& step, int64_t end, int64_t row_step) {
    const int axis = std::countr_zero(step.axes);
    const List& shape = planner.transform.out_shape;
    const long double angle = (planner.transform.is_forward() ? -2 : 2) * std::numbers::pi_v<long double> /
                              static_cast<long double>(shape[axis] * shape[axis + 1]);
    const int64_t columns = step.from.blocks[0].extents[axis + 1];
    std::vector<std::complex<Real>> factors;
    for (int64_t row = 0; row < end; row += row_step) {
      for (int64_t column = step.first_column; column < step.first_column + columns; ++column) {
        factors.emplace_back(std::polar(1.0L, angle * static_cast<long double>(row * column)));
      }
    }
    const int64_t bytes = std::ssize(factors) * step.from.type.bytes();
    std::byte* table = planner.allocate(bytes);
    check(sheaf_memcpy(planner.handle, table, factors.data(), bytes));
    return table;
  }

  // Multiplies each of `count` vectors by its own factor, as a product of a 1x1 and a 1xlength matrix.
  LocalPlan plan_scaling(ActionPlanner& planner, int64_t count, int64_t distance, int64_t length,
                         int64_t stride) const {
    const int32_t dtype = type_.precision == SHEAF_F64 ? SHEAF_COMPLEX_F64 : SHEAF_COMPLEX_F32;
    sheaf_product_desc desc{};
    desc.struct_size = sizeof desc;
    desc.a = {dtype, SHEAF_STRIDED, count, 1, 1, 1, 1, 1};
    desc.b = desc.c = {dtype, SHEAF_STRIDED, count, 1, length, distance, length * stride, stride};
    sheaf_plan* made = nullptr;
    check(sheaf_product_plan_create(planner.handle, &desc, &made));
    LocalPlan plan(made);
    planner.cover_workspace(plan);
    return plan;
  }

  Place from_, to_;
  ElementType type_;
  int64_t rows_ = 0, chunk_rows_ = 0, table_row_bytes_ = 0, row_bytes_ = 0, bytes_ = 0;
  std::byte *within_chunk_ = nullptr, *chunk_starts_ = nullptr, *factors_ = nullptr;
  LocalPlan make_factors_, full_chunk_, short_chunk_;
};

}  // namespace

std::unique_ptr<const Action> plan_twiddles(ActionPlanner& planner, const Step& step) {
  return std::make_unique<TwiddleAction>(planner, step);
}

}  // namespace sheaf::distributed
