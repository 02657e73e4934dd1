// With the reproducible setting, an item has the same bits alone as in any batch, layout and machine.
#include <array>
#include <cstring>
#include <vector>

#include "tests/cpu/made_up.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/catch.hpp"

namespace sheaf::test {
namespace {

using Layout = sheaf_matrix_batch (*)(int32_t dtype, int64_t count, int64_t rows, int64_t cols);

sheaf_matrix_batch without_unit_stride(int32_t dtype, int64_t count, int64_t rows, int64_t cols) {
  return {dtype, SHEAF_STRIDED, count, rows, cols, 2 * rows * cols, 2, 2 * rows};
}

// Where and how one system is solved. All items of the batch are that system.
struct Setting {
  int64_t count = 1;
  Layout layout = sheaf_col_major;
  int misalignment = 0, threads = 1;
  bool broadcast = false;
};

// A is V·Vᴴ for small integers V. With fewer columns than rows it is exactly singular, and rounding decides its `info`.
template <class Real>
class System {
 public:
  System(int32_t dtype, int64_t n, int64_t rank, int64_t columns)
      : dtype_(dtype),
        parts_(dtype == SHEAF_F32 || dtype == SHEAF_F64 ? 1 : 2),
        n_(n),
        columns_(columns),
        a_(n * n * parts_),
        b_(n * columns * parts_) {
    uint32_t state = 1;
    const auto draw = [&] { return static_cast<Real>((state = state * 1664525 + 1013904223) >> 28) - 7; };
    for (Real& number : b_) number = draw();
    std::vector<Real> v(2 * n);
    for (int64_t k = 0; k < rank; ++k) {
      for (int64_t at = 0; at < 2 * n; ++at) v[at] = at % 2 < parts_ ? draw() : 0;
      for (int64_t j = 0; j < n; ++j) {
        for (int64_t i = j; i < n; ++i) {
          Real* element = &a_[(i + j * n) * parts_];
          element[0] += v[2 * i] * v[2 * j] + v[2 * i + 1] * v[2 * j + 1];
          if (parts_ == 2) element[1] += v[2 * i + 1] * v[2 * j] - v[2 * i] * v[2 * j + 1];
        }
      }
    }
  }

  // For the first and the last item: its `info`, its X and, if it has one, its factor.
  std::vector<std::vector<Real>> solved(const Machine& machine, const Setting& setting) const {
    const HandlePtr handle = handle_for(machine, setting.threads);
    must(sheaf_handle_set_reproducible(handle.get(), 1));
    CholeskyCase problem{.flags = setting.broadcast ? uint32_t{SHEAF_BROADCAST | SHEAF_KEEP_MATRIX} : 0,
                         .a = setting.layout(dtype_, setting.count, n_, n_),
                         .b = setting.layout(dtype_, setting.count, n_, columns_)};
    if (setting.broadcast) problem.a.batch_stride = 0;
    std::vector<Real> a = spread(a_, problem.a, setting), b = spread(b_, problem.b, setting);
    std::vector<int32_t> info(setting.count);
    must(sheaf_cholesky_factor_solve(plan_of(handle.get(), problem).get(), &a[setting.misalignment],
                                     &b[setting.misalignment], info.data(), nullptr));
    std::vector<std::vector<Real>> results;
    for (const int64_t item : {int64_t{0}, setting.count - 1}) {
      std::vector<Real>& result = results.emplace_back(1, static_cast<Real>(info[item]));
      for_each_real(problem.b, item, setting, [&](int64_t, int64_t at) { result.push_back(b[at]); });
      if (info[item] != 0 || setting.broadcast) continue;
      for_each_real(problem.a, item, setting, [&](int64_t, int64_t at) { result.push_back(a[at]); });
    }
    return results;
  }

 private:
  // Calls visit(index in a dense column-major matrix, index in the batch).
  template <class Visit>
  void for_each_real(const sheaf_matrix_batch& batch, int64_t item, const Setting& setting, const Visit& visit) const {
    for (int64_t element = 0; element < batch.rows * batch.cols; ++element) {
      const int64_t at = item * batch.batch_stride + element % n_ * batch.row_stride + element / n_ * batch.col_stride;
      for (int part = 0; part < parts_; ++part)
        visit(element * parts_ + part, at * parts_ + part + setting.misalignment);
    }
  }

  std::vector<Real> spread(const std::vector<Real>& matrix, const sheaf_matrix_batch& batch,
                           const Setting& setting) const {
    const int64_t last = (batch.count - 1) * batch.batch_stride + (batch.rows - 1) * batch.row_stride +
                         (batch.cols - 1) * batch.col_stride;
    std::vector<Real> all((last + 1) * parts_ + setting.misalignment);
    for (int64_t item = 0; item < batch.count; ++item) {
      for_each_real(batch, item, setting, [&](int64_t from, int64_t to) { all[to] = matrix[from]; });
    }
    return all;
  }

  int32_t dtype_;
  int parts_;
  int64_t n_, columns_;
  std::vector<Real> a_, b_;
};

template <class Real>
void check_same_bits(int32_t dtype, const std::string& isa) {
  const Machine usual = made_up(impl::cpu::kGeneric, isa);
  Machine other = made_up(impl::cpu::kIntelAvx512, isa);
  other.level1 = {4 << 10, 2};
  other.level2 = {16 << 10, 4};
  other.cholesky.lapack_serial = other.cholesky.lapack_threaded = {20, 20, 20, 20};
  int turn = 0;
  for (const int64_t n : {2, 3, 4, 5, 7, 13, 24, 32, 33, 57}) {
    for (const int64_t rank : {n - 1, n + 3}) {
      const int64_t columns = std::array{1, 2, 21}[turn++ % 3];
      const System<Real> system(dtype, n, rank, columns);
      const std::vector<Real> alone = system.solved(usual, {}).front();
      const int64_t count = n < 20 ? 37 : 17;
      for (const Setting& setting : {Setting{count},
                                     {count, sheaf_row_major, 1, 3},
                                     {count, sheaf_interleaved, 0, 2},
                                     {2, without_unit_stride},
                                     {1, sheaf_row_major, 1, 3},
                                     {5, sheaf_col_major, 0, 2, true}}) {
        CAPTURE(isa, dtype, n, rank, columns, setting.count, setting.threads);
        for (const std::vector<Real>& result : system.solved(setting.threads > 1 ? other : usual, setting)) {
          REQUIRE(result.size() <= alone.size());
          REQUIRE(std::memcmp(result.data(), alone.data(), result.size() * sizeof(Real)) == 0);
        }
      }
    }
  }
}

TEST_CASE("A reproducible system has the same bits and info wherever it is solved", "[reproducible]") {
  for (const std::string& isa : isas_of(open_handle().get())) {
    for (const int32_t dtype : {SHEAF_F32, SHEAF_COMPLEX_F32}) check_same_bits<float>(dtype, isa);
    for (const int32_t dtype : {SHEAF_F64, SHEAF_COMPLEX_F64}) check_same_bits<double>(dtype, isa);
  }
}

}  // namespace
}  // namespace sheaf::test
