// The trials of the triangular solve and of the product.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "tests/support/linear_oracle.hpp"
#include "tests/support/text.hpp"
#include "tests/support/trial.hpp"

namespace sheaf::test {
namespace {

using oracle::Matrix;

// The operands are batches of one type, each in a region of its own, and last an `info` that the call only reads.
class BatchTrial : public Trial {
 protected:
  BatchTrial(const sheaf_matrix_batch& output, int64_t misalignment, uint64_t seed)
      : format_(Format::of(output.dtype)),
        count_(output.count),
        origin_(misalignment * format_.scalar_bytes()),
        random_(seed + settings().seed) {}

  void add_batch(const sheaf_matrix_batch& batch) {
    batches_.push_back(batch);
    add_operand(batch, static_cast<int>(operands_.size()), origin_, scattered_items(random_, count_, reach_of(batch)));
  }

  void add_info_and_fill(std::optional<int> failing_percent) {
    add_operand({SHEAF_F32}, {failing_percent ? count_ : 0}, {1}, static_cast<int>(operands_.size()), 0);
    fill_regions();
    info_.assign(count_, 0);
    for (int64_t item = 0; item < count_ && failing_percent; ++item) {
      info_[item] = random_.chance(*failing_percent) ? random_.pick({1, 2, 70}) : 0;
      std::memcpy(element(operands_.back(), item), &info_[item], sizeof(int32_t));
      // The inputs of a failed item are left NaN.
      if (info_[item] != 0) finite_ = false;
    }
  }

  // Calls visit(row, col, index of that element) for one item of an operand.
  template <class Visit>
  void for_elements(int operand, int64_t item, const Visit& visit) const {
    const int64_t rows = batches_[operand].rows, cols = batches_[operand].cols;
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t col = 0; col < cols; ++col) visit(row, col, (item * rows + row) * cols + col);
    }
  }

  Matrix item_of(int operand, int64_t item, const Values& all) const {
    Matrix matrix(batches_[operand].rows, batches_[operand].cols);
    for_elements(operand, item, [&](int64_t row, int64_t col, int64_t index) { matrix(row, col) = all[index]; });
    return matrix;
  }

  void allow_element(int operand, int64_t index) {
    regions_[operands_[operand].region].allow(operands_[operand].offsets[index], format_.bytes(), Access::write);
  }

  Value random_value() { return {random_.uniform(), format_.complex ? random_.uniform() : 0}; }

  Format format_;
  int64_t count_, origin_;
  Random random_;
  std::vector<sheaf_matrix_batch> batches_;
  std::vector<int32_t> info_;
};

// Zero stands for the whole matrix.
bool is_in(int32_t triangle, int64_t row, int64_t col) {
  return triangle == 0 || (triangle == SHEAF_LOWER ? row >= col : row <= col);
}

Matrix only(int32_t triangle, Matrix matrix) {
  for (int64_t row = 0; row < matrix.rows; ++row) {
    for (int64_t col = 0; col < matrix.cols; ++col) matrix(row, col) = is_in(triangle, row, col) ? matrix(row, col) : 0;
  }
  return matrix;
}

Matrix after(int32_t op, Matrix matrix) {
  for (Value& value : matrix.values) value = op_conjugates(op) ? std::conj(value) : value;
  return op_transposes(op) ? oracle::transposed(matrix) : matrix;
}

Value value_of(std::optional<sheaf_scalar> scalar, Format format) {
  return scalar ? format.rounded({scalar->re, scalar->im}) : 1;
}

class TriangularTrial final : public BatchTrial {
 public:
  explicit TriangularTrial(const TriangularCase& solve)
      : BatchTrial(solve.b, solve.misalignment, solve.seed), case_(solve) {
    add_batch(solve.a);
    add_batch(solve.b);
    add_info_and_fill(solve.failing_percent);
    allow(operands_[kB], Access::rewrite);
    const Exact scale = std::ldexp(1.0L, solve.exponent);
    for (int64_t item = 0; item < count_; ++item) {
      if (info_[item] == 0) store_triangle(item, is_unit() ? 1 : scale);
      for_elements(kB, item, [&](int64_t, int64_t, int64_t index) {
        format_.store(element(operands_[kB], index), random_value() * scale);
        if (info_[item] == 0) allow_element(kB, index);
      });
    }
    a_ = load(operands_[kA]);
    b_ = load(operands_[kB]);
  }

 private:
  static constexpr int kA = 0, kB = 1;

  bool is_unit() const { return case_.diagonal == SHEAF_UNIT_DIAGONAL; }

  // The other triangle, and a unit diagonal, stay NaN. The diagonal has any sign or phase.
  void store_triangle(int64_t item, Exact scale) {
    const int64_t n = case_.a.rows;
    const int64_t weak_row = case_.ill_conditioned && n > 0 ? random_.between(0, n - 1) : -1;
    for_elements(kA, item, [&](int64_t row, int64_t col, int64_t index) {
      if (!is_in(case_.triangle, row, col) || (row == col && is_unit())) return;
      Value value = random_value();
      if (row != col) value /= std::sqrt(static_cast<Exact>(n));
      if (row == col) value += value / std::abs(value);
      if (row == col && row == weak_row) value *= format_.epsilon() * 8;
      format_.store(element(operands_[kA], index), value * scale);
    });
  }

  sheaf_status call(const sheaf_plan* plan, Pointers pointers, const sheaf_launch* launch) const override {
    return sheaf_triangular_solve(plan, pointers[kA], pointers[kB], static_cast<int32_t*>(pointers[2]), launch);
  }

  void judge(const Memory& memory, Outcome& outcome) const override {
    outcome.result = load(memory, operands_[kB]);
    for (int64_t item = 0; item < count_ && !b_.empty() && outcome.fault.empty(); ++item) {
      if (info_[item] != 0) continue;
      Matrix a = only(case_.triangle, item_of(kA, item, a_));
      for (int64_t i = 0; i < a.rows && is_unit(); ++i) a(i, i) = 1;
      a = after(case_.op, a);
      Matrix x = item_of(kB, item, outcome.result), b = item_of(kB, item, b_);
      for (Value& value : b.values) value *= value_of(case_.alpha, format_);
      for (Matrix* matrix : {&a, &x, &b}) {
        if (case_.side == SHEAF_RIGHT) *matrix = oracle::transposed(*matrix);
      }
      const Exact ratio = oracle::residual(a, x, b) / format_.epsilon();
      if (!(ratio < oracle::kLapackThreshold)) outcome.fault = text("item ", item, " has the residual ratio ", ratio);
    }
  }

  TriangularCase case_;
  Values a_, b_;
};

class ProductTrial final : public BatchTrial {
 public:
  explicit ProductTrial(const ProductCase& product)
      : BatchTrial(product.c, product.misalignment, product.seed),
        case_(product),
        alpha_(value_of(product.alpha, format_)),
        beta_(value_of(product.beta, format_)) {
    add_batch(product.a);
    if (product.b_is_a) {
      batches_.push_back(product.b);
      operands_.push_back(Operand(operands_[kA]));
    } else {
      add_batch(product.b);
    }
    add_batch(product.c);
    add_info_and_fill(product.failing_percent);
    allow(operands_[kC], Access::rewrite);
    for (int64_t item = 0; item < count_; ++item) {
      if (info_[item] == 0) store_item(item);
    }
    const Values a = load(operands_[kA]), b = load(operands_[kB]), c = load(operands_[kC]);
    for (int64_t item = 0; item < count_; ++item) expect(item, a, b, c);
  }

 private:
  static constexpr int kA = 0, kB = 1, kC = 2;

  bool is_hermitian() const { return case_.triangle_c != 0; }
  bool mirrors() const { return (case_.flags & SHEAF_BOTH_TRIANGLES) != 0; }

  // Whatever the call must not read stays NaN.
  void store_item(int64_t item) {
    for (const int input : {kA, kB}) {
      for_elements(input, item, [&](int64_t row, int64_t col, int64_t index) {
        if (alpha_ == 0.0L || !is_in(input == kA ? case_.triangle_a : 0, row, col)) return;
        format_.store(element(operands_[input], index), random_value());
      });
    }
    for_elements(kC, item, [&](int64_t row, int64_t col, int64_t index) {
      const bool computed = is_in(case_.triangle_c, row, col);
      if (computed || mirrors()) allow_element(kC, index);
      const Format format{format_.precision, format_.complex && !(is_hermitian() && row == col)};
      if (computed && beta_ != 0.0L) format.store(element(operands_[kC], index), random_value());
    });
  }

  // The exact C of an item, and the sum of its terms' magnitudes, which bounds the error of each element.
  void expect(int64_t item, const Values& all_a, const Values& all_b, const Values& all_c) {
    Matrix& exact = exact_.emplace_back(case_.c.rows, case_.c.cols);
    Matrix& size = sizes_.emplace_back(exact);
    if (info_[item] != 0 || exact.values.empty()) return;
    if (alpha_ != 0.0L) {
      const Matrix a = after(case_.op_a, only(case_.triangle_a, item_of(kA, item, all_a)));
      const Matrix b = after(case_.op_b, item_of(kB, item, all_b));
      exact = oracle::times(a, b);
      size = oracle::times(oracle::magnitudes(a), oracle::magnitudes(b));
    }
    for_elements(kC, item, [&](int64_t row, int64_t col, int64_t index) {
      const bool is_real = is_hermitian() && row == col;
      const Value old = beta_ == 0.0L ? 0 : beta_ * (is_real ? all_c[index].real() : all_c[index]);
      exact(row, col) = alpha_ * exact(row, col) + old;
      if (is_real) exact(row, col).imag(0);
      size(row, col) = std::abs(alpha_) * size(row, col) + std::abs(old);
    });
  }

  sheaf_status call(const sheaf_plan* plan, Pointers pointers, const sheaf_launch* launch) const override {
    const bool null_inputs = alpha_ == 0.0L && case_.seed % 2 == 0;
    return sheaf_product_execute(plan, case_.alpha ? &*case_.alpha : nullptr, null_inputs ? nullptr : pointers[kA],
                                 null_inputs ? nullptr : pointers[kB], case_.beta ? &*case_.beta : nullptr,
                                 pointers[kC], static_cast<int32_t*>(pointers[3]), launch);
  }

  void judge(const Memory& memory, Outcome& outcome) const override {
    outcome.result = load(memory, operands_[kC]);
    const int64_t depth = op_transposes(case_.op_a) ? case_.a.rows : case_.a.cols;
    const Exact tolerance = static_cast<Exact>(depth + 4) * format_.epsilon();
    for (int64_t item = 0; item < count_ && outcome.fault.empty(); ++item) {
      if (info_[item] != 0) continue;
      const Matrix c = item_of(kC, item, outcome.result);
      for_elements(kC, item, [&](int64_t row, int64_t col, int64_t) {
        const bool computed = is_in(case_.triangle_c, row, col);
        if (!computed && !mirrors()) return;
        const Value expected = computed ? exact_[item](row, col) : std::conj(c(col, row));
        const Exact bound = computed ? tolerance * sizes_[item](row, col).real() : 0;
        const bool must_be_real = is_hermitian() && row == col;
        if (std::norm(c(row, col) - expected) <= bound * bound && !(must_be_real && c(row, col).imag() != 0)) return;
        outcome.fault =
            text("element (", row, ", ", col, ") of item ", item, " is ", c(row, col), " and should be ", expected);
      });
    }
  }

  ProductCase case_;
  Value alpha_, beta_;
  std::vector<Matrix> exact_, sizes_;
};

}  // namespace

std::unique_ptr<Trial> make_trial(const TriangularCase& solve) { return std::make_unique<TriangularTrial>(solve); }
std::unique_ptr<Trial> make_trial(const ProductCase& product) { return std::make_unique<ProductTrial>(product); }

}  // namespace sheaf::test
