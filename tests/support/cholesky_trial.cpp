#include <algorithm>
#include <cmath>
#include <cstring>

#include "tests/support/linear_oracle.hpp"
#include "tests/support/oracle.hpp"
#include "tests/support/text.hpp"
#include "tests/support/trial.hpp"

namespace sheaf::test {
namespace {

using oracle::kLapackThreshold;

// The operands are A, B and info, and for a posdef plan then the shift, the mean and the three results.
class CholeskyTrial final : public Trial {
 public:
  explicit CholeskyTrial(const CholeskyCase& cholesky)
      : case_(cholesky),
        format_(Format::of(cholesky.a.dtype)),
        count_(cholesky.a.count),
        n_(cholesky.a.rows),
        random_(cholesky.seed + settings().seed) {
    lay_out();
    info_.assign(count_, 0);
    store_shifts();
    if (n_ > 0) {
      for (int64_t item = 0; item < count_; ++item) store_matrix(item, given_or_random_matrix(item));
      for (int64_t item = 0; item < count_; ++item) read_back(item);
      store_right_hand_sides();
    }
    if (is_posdef()) prepare_results();
    if (!cholesky.null_info && !factors()) {
      for (int64_t item = 0; item < count_; ++item) std::memcpy(element(info(), item), &info_[item], sizeof(int32_t));
    }
    if (cholesky.null_info && std::count(info_.begin(), info_.end(), 0) != count_) {
      expected_status_ = SHEAF_NOT_POSITIVE_DEFINITE;
    }
  }

 private:
  const Operand& a() const { return operands_[0]; }
  const Operand& b() const { return operands_[1]; }
  const Operand& info() const { return operands_[2]; }
  const Operand& shift() const { return operands_[3]; }
  const Operand& mean() const { return operands_[4]; }
  const Operand& log_determinant() const { return operands_[5]; }
  const Operand& quadratic_form() const { return operands_[6]; }
  const Operand& inverse() const { return operands_[7]; }
  bool has(uint32_t flag) const { return (case_.flags & flag) != 0; }
  bool is_posdef() const { return case_.call == CholeskyCall::posdef; }
  bool shifts() const { return is_posdef() && !shift().offsets.empty(); }
  bool has_forms() const { return case_.quadratic_form.dtype != 0; }
  bool inverse_over_a() const { return case_.inverse_over_a && has(SHEAF_IN_PLACE); }
  bool factors() const { return case_.call != CholeskyCall::solve && !has(SHEAF_FACTORED); }
  bool solves() const { return case_.call != CholeskyCall::factor && !b().offsets.empty() && !has_forms(); }
  bool stores_factor() const { return factors() && !has(SHEAF_KEEP_MATRIX) && !inverse_over_a(); }
  Exact scale() const { return std::ldexp(1.0L, case_.exponent); }
  bool upper() const { return case_.triangle == SHEAF_UPPER; }

  // Of what stands for element (row, col) of the lower triangle.
  int64_t index_of(int64_t item, int64_t row, int64_t col) const {
    return (item * n_ + (upper() ? col : row)) * n_ + (upper() ? row : col);
  }
  Value as_lower(Value stored) const { return upper() ? std::conj(stored) : stored; }

  template <class Visit>
  void for_lower_triangle(const Visit& visit) const {
    for (int64_t row = 0; row < n_; ++row) {
      for (int64_t col = 0; col <= row; ++col) visit(row, col);
    }
  }

  void lay_out() {
    const int64_t origin = case_.misalignment * format_.scalar_bytes();
    add_operand(case_.a, 0, origin, scattered_items(random_, count_, reach_of(case_.a)));
    add_operand(case_.b, 1, origin, scattered_items(random_, case_.b.count, reach_of(case_.b)));
    add_operand({SHEAF_F32}, {case_.null_info ? 0 : count_}, {1}, 2, 0);
    for (const auto& batch : {case_.shift, case_.mean, case_.log_determinant, case_.quadratic_form, case_.inverse}) {
      if (!is_posdef()) break;
      const int region = static_cast<int>(operands_.size());
      add_operand(batch, region, origin, scattered_items(random_, batch.count, reach_of(batch)));
    }
    if (inverse_over_a()) operands_.back() = a();
    fill_regions();
    if (factors()) allow(info(), Access::write);
    if (solves()) allow(b(), Access::rewrite);
    if (!stores_factor()) return;
    allow(a(), Access::rewrite);
    for (int64_t item = 0; item < count_; ++item) {
      for_lower_triangle([&](int64_t row, int64_t col) {
        regions_[0].allow(a().offsets[index_of(item, row, col)], format_.bytes(), Access::write);
      });
    }
  }

  Value random_value() { return {random_.uniform(), format_.complex ? random_.uniform() : 0}; }

  Values random_factor() {
    Values lower(n_ * n_);
    const Exact spread = 1 / std::sqrt(static_cast<Exact>(n_));
    for_lower_triangle([&](int64_t row, int64_t col) {
      lower[row * n_ + col] = row == col ? 1.5L + random_.uniform() / 2 : random_value() * spread;
    });
    return lower;
  }

  // The lower triangle of what is stored: A, or its factor for a call that only solves.
  Values given_or_random_matrix(int64_t item) {
    if (!case_.values.empty()) return {&case_.values[item * n_ * n_], &case_.values[item * n_ * n_] + n_ * n_};
    Values matrix = random_factor();
    const bool fails = random_.chance(case_.failing_percent) && (factors() || !case_.null_info);
    if (case_.ill_conditioned && !fails) {
      // One pivot is as small as it can be while rounding cannot turn it negative.
      const int64_t row = random_.between(0, n_ - 1);
      matrix[row * n_ + row] = std::sqrt(format_.epsilon() * 200 * n_);
      for (int64_t below = row + 1; below < n_; ++below) matrix[below * n_ + row] *= matrix[row * n_ + row];
    }
    const Exact root_of_scale = std::ldexp(1.0L, case_.exponent / 2);
    for (Value& value : matrix) value *= root_of_scale;
    for (int64_t row = 0; row < n_ && case_.graded; ++row) {
      const int most = format_.exponent_bias() / 4;
      const Exact grade = std::ldexp(1.0L, static_cast<int>(random_.between(-most, most)));
      for (int64_t col = 0; col <= row; ++col) matrix[row * n_ + col] *= grade;
    }
    if (factors()) matrix = oracle::times_adjoint(matrix, n_);
    if (fails) spoil(matrix);
    for (int64_t i = 0; i < n_ && shifts(); ++i) matrix[i * n_ + i] -= kLeastShift * scale();
    return matrix;
  }

  // A random A is stored with this much too little on its diagonal, so that it needs its shift. It gets no more than
  // that where a pivot is meant to be small or zero.
  static constexpr Exact kLeastShift = 2;

  void store_shifts() {
    const bool exact = case_.ill_conditioned || case_.failing_percent > 0;
    for (int64_t item = 0; item < count_ && shifts(); ++item) {
      const Exact more = exact ? 0 : std::abs(random_.uniform());
      shift().format.store(element(shift(), item), (kLeastShift + more) * scale());
    }
  }

  void spoil(Values& matrix) {
    const int64_t row = random_.between(0, n_ - 1);
    Value* entries = &matrix[row * n_];
    if (case_.poisoned && random_.chance(70)) {
      finite_ = false;
      entries[random_.between(0, row)] = random_.pick({NAN, INFINITY, -INFINITY});
    } else if (random_.chance(50)) {
      entries[row] = -entries[row];
    } else {
      std::fill_n(entries, row + 1, 0);
    }
  }

  // The other triangle and the diagonal's imaginary parts stay NaN.
  void store_matrix(int64_t item, const Values& matrix) {
    for_lower_triangle([&](int64_t row, int64_t col) {
      const Format format{format_.precision, format_.complex && row != col};
      format.store(element(a(), index_of(item, row, col)), as_lower(matrix[row * n_ + col]));
      if (std::isnan(matrix[row * n_ + col].real())) finite_ = false;
    });
  }

  // What was stored decides: it is rounded, and items may share it.
  void read_back(int64_t item) {
    Values matrix(n_ * n_);
    for_lower_triangle([&](int64_t row, int64_t col) {
      const Value value = as_lower(format_.load(element(a(), index_of(item, row, col))));
      matrix[col * n_ + row] = std::conj(value);
      matrix[row * n_ + col] = row == col ? value.real() : value;
    });
    for (int64_t i = 0; i < n_ && shifts(); ++i) matrix[i * n_ + i] += shift().format.load(element(shift(), item));
    if (!factors()) matrix = oracle::times_adjoint(matrix, n_);
    if (case_.failing_percent > 0 || !case_.values.empty()) {
      Values factored = matrix;
      // A solve is told of any matrix that might be singular.
      info_[item] = factors() ? oracle::factor(factored, n_) : first_bad_diagonal(item, matrix);
    }
    matrices_.push_back(std::move(matrix));
  }

  int32_t first_bad_diagonal(int64_t item, const Values& product) const {
    for (int32_t row = 0; row < n_; ++row) {
      const Exact diagonal = format_.load(element(a(), index_of(item, row, row))).real();
      if (!std::isfinite(product[row * n_ + row].real()) || diagonal <= 0) return row + 1;
    }
    return 0;
  }

  void store_right_hand_sides() {
    const Exact size = has_forms() ? std::sqrt(scale()) : scale();
    for (int64_t index = 0; is_posdef() && index < std::ssize(mean().offsets); ++index) {
      format_.store(element(mean(), index), random_value() * size);
    }
    for (int64_t index = 0; index < std::ssize(b().offsets); ++index) {
      format_.store(element(b(), index), random_value() * size);
      if (solves() && info_[index / (n_ * case_.b.cols)] == 0) {
        regions_[1].allow(b().offsets[index], format_.bytes(), Access::write);
      }
    }
    right_hand_sides_ = load(b());
  }

  // Calls visit(index) for each element of an item's inverse that is written.
  template <class Visit>
  void for_written_inverse(int64_t item, const Visit& visit) const {
    if (inverse().offsets.empty()) return;
    for_lower_triangle([&](int64_t row, int64_t col) {
      visit(index_of(item, row, col));
      if (has(SHEAF_BOTH_TRIANGLES)) visit(index_of(item, col, row));
    });
  }

  // The results of a matrix that fails start as numbers, so that it shows whether they become NaN.
  void prepare_results() {
    means_ = load(mean());
    allow(inverse(), Access::rewrite);
    for (int64_t item = 0; item < count_; ++item) {
      const auto prepare = [&](const Operand& result, int64_t index) {
        regions_[result.region].allow(result.offsets[index], result.format.bytes(), Access::write);
        if (info_[item] != 0 && result.region != a().region) result.format.store(element(result, index), 1);
      };
      if (!log_determinant().offsets.empty()) prepare(log_determinant(), item);
      const int64_t columns = case_.quadratic_form.cols;
      for (int64_t col = 0; col < columns; ++col) prepare(quadratic_form(), item * columns + col);
      for_written_inverse(item, [&](int64_t index) { prepare(inverse(), index); });
      if (case_.log_determinant.dtype != 0 || has_forms() || case_.inverse.dtype != 0) {
        const bool is_good = info_[item] == 0 && n_ > 0;
        references_.emplace_back(is_good ? oracle::Matrix(n_, n_, matrices_[item].data()) : oracle::Matrix(0, 0));
      }
    }
  }

  struct Results {
    Values log_determinants, forms, inverses;
  };

  std::string judge_results(int64_t item, const Results& results) const {
    std::string fault;
    const auto check = [&](const char* what, Value computed, const auto& error) {
      if (info_[item] != 0) {
        if (!std::isnan(computed.real())) fault = text("the ", what, " of the failed matrix ", item, " is ", computed);
      } else if (const Exact ratio = error() / format_.epsilon(); !(ratio < kLapackThreshold)) {
        fault = text("the ", what, " of matrix ", item, " has ", computed, ", and the error ratio ", ratio);
      }
    };
    if (!results.log_determinants.empty()) {
      const Value computed = results.log_determinants[item];
      check("log-determinant", computed, [&] { return references_[item].log_determinant_error(computed.real()); });
    }
    const int64_t columns = case_.quadratic_form.cols;
    for (int64_t col = 0; col < columns; ++col) {
      oracle::Matrix column(n_, 1);
      for (int64_t row = 0; row < n_; ++row) {
        const Value centre = means_.empty() ? 0 : means_[item * n_ + row];
        column(row, 0) = right_hand_sides_[(item * n_ + row) * columns + col] - centre;
      }
      const Value computed = results.forms[item * columns + col];
      check("quadratic form", computed,
            [&] { return references_[item].quadratic_form_error(column, computed.real()); });
    }
    if (results.inverses.empty()) return fault;
    for_written_inverse(item, [&](int64_t index) { check("inverse", results.inverses[index], [] { return 0.0L; }); });
    if (info_[item] != 0) return fault;
    oracle::Matrix whole(n_, n_);
    for_lower_triangle([&](int64_t row, int64_t col) {
      whole(row, col) = as_lower(results.inverses[index_of(item, row, col)]);
      whole(col, row) = row == col ? whole(row, col) : std::conj(whole(row, col));
      const bool has_mirror = row == col || has(SHEAF_BOTH_TRIANGLES);
      if (has_mirror && as_lower(results.inverses[index_of(item, col, row)]) != std::conj(whole(row, col))) {
        fault = text("the inverse of matrix ", item, " is not Hermitian at (", row, ", ", col, ")");
      }
    });
    check("inverse", whole(0, 0), [&] { return references_[item].inverse_error(whole); });
    check("inverse's residual", whole(0, 0), [&] { return references_[item].inverse_residual(whole); });
    return fault;
  }

  sheaf_status call(const sheaf_plan* plan, Pointers pointers, const sheaf_launch* launch) const override {
    auto* info = static_cast<int32_t*>(pointers[2]);
    if (is_posdef()) {
      const sheaf_posdef_data data{sizeof data, 0,           pointers[0], pointers[1], pointers[3],
                                   pointers[4], pointers[5], pointers[6], pointers[7], info};
      return sheaf_posdef_execute(plan, &data, launch);
    }
    if (case_.call == CholeskyCall::factor_solve) {
      return sheaf_cholesky_factor_solve(plan, pointers[0], pointers[1], info, launch);
    }
    const sheaf_status status = factors() ? sheaf_cholesky_factor(plan, pointers[0], info, launch) : SHEAF_OK;
    if (status != SHEAF_OK || case_.call == CholeskyCall::factor) return status;
    return sheaf_cholesky_solve(plan, pointers[0], pointers[1], info, launch);
  }

  std::string judge_item(int64_t item, const Values& stored, const Values& solutions) const {
    const auto verdict = [&](const char* what, Exact residual) {
      const Exact ratio = residual / format_.epsilon();
      return ratio < kLapackThreshold ? "" : text("the ", what, " of matrix ", item, " has the residual ratio ", ratio);
    };
    std::string fault;
    if (stores_factor()) {
      Values lower(n_ * n_);
      for_lower_triangle([&](int64_t row, int64_t col) {
        lower[row * n_ + col] = as_lower(stored[index_of(item, row, col)]);
        const Value value = lower[row * n_ + col];
        if (row == col && (value.real() <= 0 || value.imag() != 0)) fault = text("a factor's diagonal holds ", value);
      });
      if (fault.empty()) fault = verdict("factor", oracle::factor_residual(matrices_[item], lower, n_));
    }
    if (!solves() || !fault.empty()) return fault;
    const int64_t size = n_ * case_.b.cols;
    const auto slice = [&](const Values& all) { return Values(&all[item * size], &all[item * size] + size); };
    return verdict("solution", oracle::solve_residual(matrices_[item], slice(solutions), slice(right_hand_sides_), n_));
  }

  void judge(const Memory& memory, Outcome& outcome) const override {
    Values stored = stores_factor() ? load(memory, a()) : Values{};
    Values solutions = load(memory, b());
    Results results;
    if (is_posdef())
      results = {load(memory, log_determinant()), load(memory, quadratic_form()), load(memory, inverse())};
    for (int64_t item = 0; item < count_ && outcome.fault.empty(); ++item) {
      int32_t reported = info_[item];
      if (!case_.null_info) std::memcpy(&reported, element(memory, info(), item), sizeof reported);
      if (reported != info_[item]) {
        outcome.fault = text("info[", item, "] is ", reported, " and should be ", info_[item]);
      } else if (reported == 0 && n_ > 0) {
        outcome.fault = judge_item(item, stored, solutions);
      }
      if (is_posdef() && outcome.fault.empty()) outcome.fault = judge_results(item, results);
    }
    outcome.result = std::move(solves() ? solutions : stored);
    for (const Values* more : {&results.log_determinants, &results.forms, &results.inverses}) {
      outcome.result.insert(outcome.result.end(), more->begin(), more->end());
    }
  }

  CholeskyCase case_;
  Format format_;
  int64_t count_, n_;
  Random random_;
  std::vector<Values> matrices_;
  std::vector<int32_t> info_;
  Values right_hand_sides_, means_;
  std::vector<oracle::PositiveDefinite> references_;
};

}  // namespace

std::unique_ptr<Trial> make_trial(const CholeskyCase& cholesky) { return std::make_unique<CholeskyTrial>(cholesky); }

}  // namespace sheaf::test
