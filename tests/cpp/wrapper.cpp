#include <array>
#include <functional>
#include <numeric>
#include <sheaf/sheaf.hpp>
#include <vector>

#include "tests/cpp/refusal.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/oracle.hpp"

namespace {

using sheaf::Flags;
using sheaf::Layout;
using sheaf::Op;
using sheaf::Triangle;
using Complex = std::complex<double>;
using Doubles = std::vector<double>;
using Infos = std::vector<int32_t>;

template <class... Types>
constexpr bool kMoveOnly = ((std::is_nothrow_move_constructible_v<Types> && !std::is_copy_constructible_v<Types>)&&...);
static_assert(kMoveOnly<sheaf::Handle, sheaf::Buffer<float>, sheaf::Fft<float>, sheaf::CopyPlan<sheaf::Half, float>,
                        sheaf::AddPlan<double>, sheaf::CholeskyPlan<Complex>>);
static_assert(!std::is_convertible_v<const Doubles&, sheaf::Matrices<double>>);
static_assert(!std::is_convertible_v<std::vector<float>&, sheaf::Matrices<double>>);
static_assert(!std::is_convertible_v<std::vector<const double*>&, sheaf::Matrices<double>>);

Doubles counting(size_t size) {
  Doubles values(size);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

template <class Range>
auto but_last(Range& range) {
  return std::span(range).first(range.size() - 1);
}

template <class Found, class Expected>
bool close(const Found& found, const Expected& expected) {
  return std::equal(found.begin(), found.end(), expected.begin(), expected.end(),
                    [](auto a, auto b) { return std::abs(sheaf::test::Value(a) - sheaf::test::Value(b)) < 1e-12L; });
}

TEST_CASE("A handle lists what it can run, and passes on the library's refusals") {
  sheaf::Handle handle;
  CHECK(sheaf::version() == SHEAF_EXPECTED_VERSION);
  CHECK(sheaf::backends().at(0) == sheaf::Backend::cpu);
  CHECK(sheaf::device_count(sheaf::Backend::cpu) == 1);
  CHECK(!handle.device_name().empty());
  handle.set_isa(handle.isas().back());
  handle.set_implementations("fft.general");
  CHECK(sheaf::Fft<float>(handle, {.shape = {8}}).describe().starts_with("fft.general"));
  CHECK(handle.implementations().size() > 3);
  CHECK(refusal([&] { handle.set_threads(-1); }).starts_with("threads is -1"));
  CHECK(refusal([] { sheaf::Handle(sheaf::Backend::cpu, 1).synchronize(); }).starts_with("device is 1"));
}

TEST_CASE("Buffers and plans outlive their handle, and are empty once moved from") {
  std::optional<sheaf::Handle> handle(std::in_place);
  std::array<sheaf::Buffer<double>, 2> buffers{{{*handle, counting(2)}, {}}};
  std::vector<sheaf::CopyPlan<double>> plans;
  plans.emplace_back(*handle, Op::none, sheaf::row_major(1, 1, 2), sheaf::row_major(1, 1, 2));
  CHECK(refusal([&] { sheaf::Buffer<double>(*handle, SIZE_MAX / 4).data(); }, SHEAF_OUT_OF_MEMORY)
            .starts_with("a buffer of"));
  handle.reset();

  buffers[1] = std::move(buffers[0]);
  const sheaf::CopyPlan<double> plan = std::move(plans[0]);
  plan.execute(3, buffers[1], buffers[1]);
  CHECK(buffers[1].download() == Doubles{3, 6});
  CHECK(buffers[0].download().empty());
  CHECK(refusal([&] { plans[0].execute(buffers[1], buffers[1]); }) == "plan is null");
  CHECK(refusal([&] { buffers[1].upload(counting(3)); }) == "values has 3 elements, but the buffer has 2");
}

TEST_CASE("A padded 2-D real FFT matches the oracle, and its inverse returns the input") {
  const sheaf::Handle handle;
  const Doubles images = counting(2 * 3 * 5);
  const sheaf::RealFft<double> forward(handle, {.shape = {2, 3, 5}, .lengths = {4, 5}, .flags = Flags::crop_or_pad});
  REQUIRE(forward.output_shape() == std::vector<int64_t>{2, 4, 3});
  std::vector<Complex> spectra(forward.output_size());
  sheaf::Buffer<std::byte> workspace(handle, forward.workspace_bytes());
  forward.execute(images, spectra, {.workspace = workspace});
  CHECK(close(spectra, sheaf::test::oracle::fft(SHEAF_FFT_REAL_FORWARD, {images.begin(), images.end()}, {2, 3, 5},
                                                {1, 2}, {4, 5})));

  Doubles padded(2 * 4 * 5);
  sheaf::InverseRealFft<double>(handle, {.shape = {2, 4, 3}, .lengths = {4, 5}, .scaling = sheaf::Scaling::by_size})
      .execute(spectra, padded);
  CHECK(close(std::span(padded).first(15), counting(15)));

  const std::vector<Complex> before = spectra;
  CHECK(refusal([&] { forward.execute(but_last(images), spectra); }) == "in has 29 elements, but its layout spans 30");
  CHECK(refusal([&] { forward.execute(padded, but_last(spectra)); }) == "out has 23 elements, but its layout spans 24");
  CHECK(spectra == before);
  CHECK(refusal([&] {
          sheaf::Fft<float>(handle, {.shape = {2, 3}, .in_strides = {1}}).describe();
        }) == "in_strides has 1 entries, but must have none or 2");
}

TEST_CASE("FFTs in place, split, reversed and on 16-bit data") {
  const sheaf::Handle handle;
  const sheaf::RealFft<double> in_place(handle, {.shape = {4}, .flags = Flags::in_place});
  Doubles data = counting(6);
  CHECK(refusal([&] { in_place.execute_in_place(but_last(data)); }) == "data has 5 elements, but its layout spans 6");
  CHECK(close(in_place.execute_in_place(data), std::vector<Complex>{10, {-2, 2}, -2}));

  const sheaf::RealFft<double> split(handle, {.shape = {4}, .in_strides = {-1}, .flags = Flags::split_complex});
  Doubles re(split.output_size()), im(split.output_size());
  split.execute_split(counting(4), {}, re, im);
  CHECK(close(re, Doubles{10, 2, 2}));
  CHECK(close(im, Doubles{0, -2, 0}));
  CHECK(refusal([&] { split.execute_split(counting(4), {}, re, {}); }).starts_with("out_im has 0 elements"));

  std::array<sheaf::Half, 2> halves{};
  sheaf::CopyPlan<double, sheaf::Half>(handle, Op::none, sheaf::row_major(1, 1, 2), sheaf::row_major(1, 1, 2))
      .execute(counting(2), halves);
  std::array<sheaf::Complex<sheaf::Half>, 2> bins{};
  sheaf::RealFft<sheaf::Half>(handle, {.shape = {2}}).execute(halves, bins);
  CHECK(bins[0].re.bits == 0x4200);  // 3
  CHECK(bins[1].re.bits == 0xbc00);  // -1
}

TEST_CASE("Copy and add plans take spans of elements or of pointers") {
  const sheaf::Handle handle;
  const Doubles a = counting(6);
  Doubles c(6);
  const sheaf::CopyPlan<double> flip(handle, Op::transpose, sheaf::row_major(1, 2, 3),
                                     {.count = 1, .rows = 3, .cols = 2, .row_stride = -2, .col_stride = 1});
  flip.execute(a, c);
  CHECK(c == Doubles{3, 6, 2, 5, 1, 4});
  CHECK(refusal([&] { flip.execute(a, but_last(c)); }) == "b has 5 elements, but its layout spans 6");

  const sheaf::MatrixBatch rows = sheaf::row_major(2, 1, 3);
  const sheaf::AddPlan<double> add(handle, Op::none, rows.as_pointer_array(), Op::none, rows, rows);
  const std::vector<const double*> swapped{&a[3], &a[0]};
  add.execute(10, swapped, 1, a, c);
  CHECK(c == Doubles{41, 52, 63, 14, 25, 36});
  CHECK(refusal([&] { add.execute(1, a, 1, a, c); }) == "a holds elements, but the plan takes a pointer array");
  CHECK(refusal([&] { add.execute(1, but_last(swapped), 1, a, c); }) == "a has 1 elements, but its layout spans 2");
  CHECK(refusal([&] { add.execute(Complex(0, 1), swapped, 1, a, c); }).starts_with("alpha.im is 1"));
  add.execute(0, {}, 1, a, c);
  CHECK(c == a);
}

TEST_CASE("An array copy permutes axes and converts") {
  const sheaf::Handle handle;
  const sheaf::ArrayCopyPlan<double, float> plan(handle, {.shape = {2, 2, 2}, .a_strides = {1, -4, 2}});
  std::vector<float> b(8);
  plan.execute(2, counting(8), b);
  CHECK(b == std::vector<float>{10, 14, 2, 6, 12, 16, 4, 8});
  CHECK(refusal([&] { plan.execute(counting(7), b); }) == "a has 7 elements, but its layout spans 8");
  CHECK(refusal([&] {
          sheaf::ArrayCopyPlan<float>(handle, {.shape = {2, 2}, .b_strides = {1}});
        }) == "b_strides has 1 entries, but must have none or 2");
}

// The first has the factor {2, 1; 0, 1} by columns and the solution {1, 1}. The second is singular.
struct Systems {
  Doubles a{4, 2, 2, 2, 1, 1, 1, 1}, b{6, 4, 7, 8};
  Infos info{-1, -1};

  void check_solved() const {
    CHECK(close(b, Doubles{1, 1, 7, 8}));
    CHECK(info == Infos{0, 2});
  }
};

TEST_CASE_METHOD(Systems, "Cholesky plans report failures by info or by exception") {
  const sheaf::Handle handle;
  const sheaf::MatrixBatch squares = sheaf::col_major(2, 2, 2), vectors = sheaf::col_major(2, 2, 1);
  const sheaf::CholeskyPlan<double> plan(handle, Triangle::lower, squares, vectors);
  const Doubles matrices = a;
  CHECK(refusal([&] { plan.factor_solve(a, b, but_last(info)); }) == "info has 1 elements, but its layout spans 2");
  CHECK(refusal([&] { plan.factor_solve(a, but_last(b), info); }) == "b has 3 elements, but its layout spans 4");
  CHECK(refusal([&] { plan.solve_keeping(matrices, b, info); }).starts_with("a is constant"));
  REQUIRE(a == matrices);
  SECTION("at once") { plan.factor_solve(a, b, info); }
  SECTION("in two steps") {
    sheaf::CholeskyPlan<double>(handle, Triangle::lower, squares).factor(a, info);
    plan.solve(a, b, info);
  }
  SECTION("keeping A") {
    sheaf::CholeskyPlan<double>(handle, Triangle::upper, squares, vectors, Flags::keep_matrix)
        .solve_keeping(matrices, b, info);
  }
  check_solved();
  a = matrices;
  CHECK(refusal([&] { plan.factor(a); }, SHEAF_NOT_POSITIVE_DEFINITE).starts_with("matrix 1 "));
}

TEST_CASE_METHOD(Systems, "Typed BLAS-style Cholesky calls") {
  const sheaf::Handle handle;
  constexpr Layout kLayout = Layout::col_major;
  const std::vector<double*> as{&a[0], &a[4]}, bs{&b[0], &b[2]};
  const std::vector<sheaf::CholeskyGroup> groups{{Triangle::lower, 2, 1, 2, 2}, {Triangle::upper, 2, 1, 2, 2}};
  CHECK(refusal([&] { sheaf::posv_batch(handle, kLayout, Triangle::lower, 2, 1, a, 2, 4, b, 2, 3, 2, info); }) ==
        "b has 4 elements, but its layout spans 5");
  CHECK(refusal([&] { sheaf::posv_grouped(handle, kLayout, groups, as, but_last(bs), info); }).starts_with("b has 1 "));
  SECTION("strided") { sheaf::posv_batch(handle, kLayout, Triangle::lower, 2, 1, a, 2, 4, b, 2, 2, 2, info); }
  SECTION("strided, in two steps") {
    sheaf::potrf_batch(handle, kLayout, Triangle::upper, 2, a, 2, 4, 2, info);
    sheaf::potrs_batch(handle, kLayout, Triangle::upper, 2, 1, a, 2, 4, b, 2, 2, 2, info);
  }
  SECTION("grouped") { sheaf::posv_grouped(handle, kLayout, groups, as, bs, info); }
  SECTION("grouped, in two steps") {
    sheaf::potrf_grouped(handle, kLayout, groups, as, info);
    sheaf::potrs_grouped(handle, kLayout, groups, as, bs, info);
  }
  check_solved();
}

TEST_CASE("Typed BLAS-style copies and adds") {
  const sheaf::Handle handle;
  constexpr Layout kLayout = Layout::row_major;
  const Doubles a = counting(6);
  Doubles c = a;
  const std::vector<const double*> as{a.data()};
  const std::vector<double*> cs{c.data()};
  const std::vector<sheaf::CopyGroup> copies{{Op::transpose, 2, 3, 2, 3, 2}};
  CHECK(refusal([&] { sheaf::omatcopy(handle, kLayout, Op::transpose, 2, 3, 2, a, 3, c, 3); }) ==
        "b has 6 elements, but its layout spans 8");
  CHECK(
      refusal([&] { sheaf::imatcopy(handle, kLayout, Op::none, 2, 3, 2, c, INT64_MAX, 3); }).starts_with("ab has 6 "));
  CHECK(refusal([&] { sheaf::omatadd(handle, kLayout, Op::none, Op::transpose, 2, 3, 1, a, 3, 1, a, 3, c, 3); }) ==
        "b has 6 elements, but its layout spans 8");
  CHECK(refusal([&] { sheaf::omatcopy(handle, kLayout, Op::none, 2, 3, 2, a, -3, c, 3); }).starts_with("lda is -3"));
  SECTION("omatcopy") { sheaf::omatcopy(handle, kLayout, Op::transpose, 2, 3, 2, a, 3, c, 2); }
  SECTION("omatcopy2") {
    sheaf::omatcopy2(handle, kLayout, Op::none, 1, 3, 2, a, 3, 1, c, 5, 2);
    sheaf::omatcopy2(handle, kLayout, Op::none, 1, 3, 2, std::span(a).last(3), 3, 1, std::span(c).last(5), 5, 2);
  }
  SECTION("omatcopy_batch") { sheaf::omatcopy_batch(handle, kLayout, Op::none, 3, 1, 2, a, 1, 3, c, 2, 1, 2); }
  SECTION("imatcopy") { sheaf::imatcopy(handle, kLayout, Op::transpose, 2, 3, 2, c, 3, 2); }
  SECTION("omatadd") { sheaf::omatadd(handle, kLayout, Op::transpose, Op::transpose, 3, 2, 3, a, 3, -1, a, 3, c, 2); }
  SECTION("omatcopy_grouped") { sheaf::omatcopy_grouped(handle, kLayout, copies, as, cs); }
  SECTION("imatcopy_grouped") { sheaf::imatcopy_grouped(handle, kLayout, copies, cs); }
  SECTION("omatadd_grouped") {
    const sheaf::AddGroup adds[] = {{Op::transpose, Op::none, 3, 2, 2, 3, 0, 2, 2}};
    sheaf::omatadd_grouped(handle, kLayout, adds, as, {}, cs);
  }
  CHECK(c == Doubles{2, 8, 4, 10, 6, 12});
}

}  // namespace
