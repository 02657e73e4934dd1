#include <algorithm>
#include <complex>
#include <vector>

#include "tests/support/catch.hpp"
#include "tests/support/sweep.hpp"

namespace sheaf::test {
namespace {

using Number = std::complex<float>;
using Numbers = std::vector<Number>;

// Dense and column-major. Each matrix has a dominant diagonal, so it also serves as a factor.
struct Systems {
  Systems(int64_t count, int64_t n, int64_t columns)
      : problem{.a = sheaf_col_major(SHEAF_COMPLEX_F32, count, n, n),
                .b = sheaf_col_major(SHEAF_COMPLEX_F32, count, n, columns)},
        a(count * n * n),
        b(count * n * columns) {
    float angle = 0;
    for (Numbers* numbers : {&a, &b}) {
      for (Number& number : *numbers) number = std::polar(1.0F, angle += 0.7F);
    }
    for (int64_t index = 0; index < count * n; ++index) diagonal(index / n, index % n) = static_cast<float>(n + 1);
  }

  Number& diagonal(int64_t item, int64_t j) { return a[item * problem.a.batch_stride + j * (problem.a.rows + 1)]; }

  bool has_b_of(const Systems& other, int64_t item) const {
    const int64_t size = problem.b.batch_stride;
    return std::equal(&b[item * size], &b[item * size] + size, &other.b[item * size]);
  }

  CholeskyCase problem;
  Numbers a, b;
};

template <class Check>
void on_every_route(const CholeskyCase& problem, const Check& check) {
  const HandlePtr handle = open_handle();
  for (const Route& route : routes_of(handle.get(), "cholesky")) {
    CAPTURE(route.isa, route.implementation, problem.a.rows, problem.b.cols);
    route.select(handle.get());
    sheaf_plan* plan = nullptr;
    const sheaf_status status = create_plan(handle.get(), problem, &plan);
    const PlanPtr owner(plan);
    if (status == SHEAF_UNSUPPORTED && !route.implementation.empty()) continue;
    must(status);
    check(plan);
  }
}

TEST_CASE("A failure changes no bit of another solution", "[kernels]") {
  constexpr int64_t kCount = 19;
  for (const int64_t n : {2, 3, 7, 30}) {
    for (const bool shared : {false, true}) {
      Systems given(kCount, n, 3);
      if (shared) {
        given.problem.flags = SHEAF_BROADCAST;
        given.problem.a.batch_stride = 0;
      }
      on_every_route(given.problem, [&](const sheaf_plan* plan) {
        const auto solved = [&](const std::vector<int>& failing) {
          Systems systems = given;
          std::vector<int32_t> info(kCount);
          if (shared) {
            for (const int item : failing) info[item] = 1;
            must(sheaf_cholesky_solve(plan, systems.a.data(), systems.b.data(), info.data(), nullptr));
          } else {
            for (const int item : failing) systems.diagonal(item, item % n) = -1;
            must(sheaf_cholesky_factor_solve(plan, systems.a.data(), systems.b.data(), info.data(), nullptr));
          }
          return systems;
        };
        const std::vector<int> failing{0, 5, 6, 11, kCount - 1};
        const Systems all = solved({});
        const Systems some = solved(failing);
        for (int item = 0; item < kCount; ++item) {
          CAPTURE(shared, item);
          CHECK(some.has_b_of(std::ranges::count(failing, item) > 0 ? given : all, item));
          CHECK_FALSE(all.has_b_of(given, item));
        }
      });
    }
  }
}

TEST_CASE("A solve ignores the imaginary parts on a factor's diagonal", "[kernels]") {
  constexpr int64_t kCount = 9;
  for (const int64_t n : {3, 9, 50}) {
    for (const int64_t columns : {1, 6}) {
      const Systems given(kCount, n, columns);
      on_every_route(given.problem, [&](const sheaf_plan* plan) {
        Systems clean = given, dirty = given;
        for (int64_t j = 0; j < n; ++j) dirty.diagonal(kCount - 1, j).imag(j % 2 == 0 ? 100 : NAN);
        for (Systems* systems : {&clean, &dirty}) {
          must(sheaf_cholesky_solve(plan, systems->a.data(), systems->b.data(), nullptr, nullptr));
        }
        const float scale = 1 / static_cast<float>(n * n);
        const auto close = [&](Number x, Number y) { return std::abs(x - y) < 1e-5F * scale; };
        CHECK(std::ranges::equal(clean.b, dirty.b, close));
      });
    }
  }
}

// The elements of a matrix are `pitch` apart, along rows or along columns, forwards or backwards.
sheaf_matrix_batch interleaved(Random& random, int32_t dtype, int64_t count, int64_t pitch, int64_t rows,
                               int64_t cols) {
  const bool by_rows = random.chance(50);
  const auto signed_pitch = [&] { return random.chance(20) ? -pitch : pitch; };
  return {dtype,
          SHEAF_STRIDED,
          count,
          rows,
          cols,
          1,
          signed_pitch() * (by_rows ? cols : 1),
          signed_pitch() * (by_rows ? 1 : rows)};
}

TEST_CASE("Batch-interleaved storage, in every call and with every kind of tile", "[kernels]") {
  Sweep sweep;
  Random& random = sweep.random();
  for (const int32_t dtype : {SHEAF_F32, SHEAF_F64, SHEAF_COMPLEX_F32, SHEAF_COMPLEX_F64}) {
    for (const int64_t n : {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 14, 21}) {
      for (const int call : {0, 1, 2, 3}) {
        const int64_t count = random.pick({16, 19, 37, n < 8 ? 150 : 33});
        const int64_t pitch = count + random.pick({0, 0, 3});
        const int64_t columns = random.pick({1, 1, 2, 3, 4, 5, n < 8 ? 29 : 7});
        const CholeskyCase cholesky{.flags = call == 3 ? uint32_t{SHEAF_KEEP_MATRIX} : 0,
                                    .triangle = random.pick({SHEAF_LOWER, SHEAF_UPPER}),
                                    .a = interleaved(random, dtype, count, pitch, n, n),
                                    .b = interleaved(random, dtype, count, pitch, n, columns),
                                    .call = call == 0   ? CholeskyCall::factor
                                            : call == 1 ? CholeskyCall::solve
                                                        : CholeskyCall::factor_solve,
                                    .failing_percent = random.pick({0, 15}),
                                    .poisoned = random.chance(50),
                                    .misalignment = random.pick({0, 1}),
                                    .seed = static_cast<uint64_t>(n)};
        REQUIRE(sweep.sample(cholesky) == "");
      }
    }
  }
}

// With more threads than cores, some start late and the others take their work.
TEST_CASE("Threads that balance a batch solve each system once", "[kernels]") {
  for (const int threads : {2, 3, 7}) {
    Sweep sweep({}, threads);
    Random& random = sweep.random();
    for (const auto& [count, n] : {std::pair{9001, 2}, {1203, 6}, {21, 40}}) {
      REQUIRE(sweep.sample(systems(SHEAF_F64, count, n, 2)) == "");
    }
    REQUIRE(sweep.sample(CholeskyCase{.a = interleaved(random, SHEAF_F64, 1203, 1203, 6, 6),
                                      .b = interleaved(random, SHEAF_F64, 1203, 1203, 6, 2),
                                      .failing_percent = 1}) == "");
  }
}

// The prefetcher reads a pointer array ahead of the kernel.
TEST_CASE("Batches that leave the cache, by pointer arrays that end at an unreadable page", "[kernels]") {
  Sweep sweep;
  sweep.place(Placement::page_end);
  for (const int64_t n : {8, 17}) {
    const int64_t count = (int64_t{9} << 19) / (16 * n * (n + 1)) | 1;
    REQUIRE(sweep.sample(CholeskyCase{.a = {SHEAF_COMPLEX_F64, SHEAF_POINTER_ARRAY, count, n, n, 0, 1, n},
                                      .b = {SHEAF_COMPLEX_F64, SHEAF_POINTER_ARRAY, count, n, 1, 0, 1, n}}) == "");
  }
}

}  // namespace
}  // namespace sheaf::test
