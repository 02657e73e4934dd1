// Seeded random guru problems, against the real FFTW.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <sstream>
#include <vector>

#include "tests/fftw/libraries.hpp"
#include "tests/support/random.hpp"

namespace sheaf::test {
namespace {

enum class Kind { forward, backward, r2c, c2r, r2r };
// How the two parts of a complex side lie. All but the first go through the calls for split arrays.
enum class Parts { interleaved, apart, adjacent, swapped };

struct GuruProblem {
  Kind kind;
  Parts parts;
  bool in_place, wide, new_arrays, may_destroy;
  int rank, threads;
  std::vector<fftw_iodim64> dims;  // the axes and then the loops
  std::vector<fftw_r2r_kind> kinds;

  bool is_complex(bool output) const { return kind != Kind::r2r && kind != (output ? Kind::c2r : Kind::r2c); }
  ptrdiff_t extent(size_t index, bool output) const {
    const bool halved =
        (kind == Kind::r2c || kind == Kind::c2r) && is_complex(output) && std::cmp_equal(index + 1, rank);
    return halved ? dims[index].n / 2 + 1 : dims[index].n;
  }

  // The offset in scalars of the real part of each element of one side.
  std::vector<ptrdiff_t> offsets(bool output) const {
    const int unit = is_complex(output) && parts == Parts::interleaved ? 2 : 1;
    std::vector<ptrdiff_t> all{0};
    for (size_t index = 0; index < dims.size(); ++index) {
      std::vector<ptrdiff_t> more;
      for (ptrdiff_t step = 0; step < extent(index, output); ++step) {
        for (const ptrdiff_t offset : all)
          more.push_back(offset + step * unit * (output ? dims[index].os : dims[index].is));
      }
      all = std::move(more);
    }
    return all;
  }

  std::string text() const {
    std::ostringstream text;
    text << "kind " << static_cast<int>(kind) << ", parts " << static_cast<int>(parts) << ", in place " << in_place
         << ", rank " << rank << ", dims";
    for (const fftw_iodim64& each : dims) text << ' ' << each.n << ':' << each.is << ':' << each.os;
    for (const fftw_r2r_kind each : kinds) text << " r2r " << each;
    return text.str();
  }
};

class ProblemSource {
 public:
  GuruProblem next() {
    GuruProblem problem{
        random_.pick({Kind::forward, Kind::backward, Kind::r2c, Kind::c2r, Kind::r2r, Kind::r2r, Kind::r2r})};
    if (problem.kind != Kind::r2r && problem.kind != Kind::backward && random_.chance(50)) {
      problem.parts = random_.pick({Parts::apart, Parts::apart, Parts::adjacent, Parts::swapped});
    }
    problem.in_place = random_.chance(50);
    problem.wide = random_.chance(50);
    problem.new_arrays = random_.chance(50);
    problem.may_destroy = random_.chance(50);
    problem.threads = random_.pick({1, 1, 3});
    problem.rank = random_.pick({0, 1, 1, 1, 2, 2, 3, 4});
    ptrdiff_t room = random_.pick({300, 300, 3000, 30000});
    for (int index = 0, count = problem.rank + below(4); index < count; ++index) {
      const ptrdiff_t length = 1 + below(std::min<ptrdiff_t>(room, random_.pick({4, 12, 40, 300})));
      room /= length;
      problem.dims.push_back({length, 0, 0});
      if (problem.kind != Kind::r2r || index >= problem.rank) continue;
      const auto kind = static_cast<fftw_r2r_kind>(below(random_.chance(50) ? 3 : 11));
      problem.kinds.push_back(kind == FFTW_REDFT00 && length == 1 ? FFTW_RODFT00 : kind);
    }
    lay_out(problem, false);
    lay_out(problem, true);
    if (problem.is_complex(false) == problem.is_complex(true) && random_.chance(50)) {
      for (fftw_iodim64& each : problem.dims) each.is = each.os;
    }
    return problem;
  }

 private:
  int below(ptrdiff_t limit) { return static_cast<int>(random_.index(limit)); }

  // Strides in any order, with gaps and with either sign. Two dimensions may interleave without nesting.
  void lay_out(GuruProblem& problem, bool output) {
    std::vector<size_t> order(problem.dims.size());
    std::iota(order.begin(), order.end(), 0);
    std::reverse(order.begin(), order.begin() + problem.rank);
    if (random_.chance(50)) random_.shuffle(order);
    const bool alternates = problem.is_complex(output) && problem.parts >= Parts::adjacent;
    ptrdiff_t step = (alternates ? 2 : 1) * random_.pick({1, 1, 1, 3});
    const auto set = [&](size_t index, ptrdiff_t stride) {
      (output ? problem.dims[index].os : problem.dims[index].is) = below(8) == 0 ? -stride : stride;
    };
    for (size_t place = 0; place < order.size(); ++place) {
      const ptrdiff_t extent = problem.extent(order[place], output);
      if (place == 0 && order.size() > 1 && below(10) == 0) {
        // Multiples of `extent` and of extent + 1 are all distinct within these limits.
        const ptrdiff_t other = problem.extent(order[1], output);
        set(order[0], step * (extent + 1));
        set(order[++place], step * extent);
        step *= extent * (extent + other);
        if (extent > 40) return lay_out(problem, output);
      } else {
        set(order[place], step);
        step *= extent + random_.pick({0, 0, 0, 1});
      }
    }
  }

  Random random_{20};
};

// The pointers to the real and the imaginary parts of a side.
template <class Real>
struct Side {
  AnyArray<Real> re, im;
};

template <class Real>
PlanOf<Real> plan_of(Maker maker, const GuruProblem& problem, Side<Real> in, Side<Real> out, unsigned flags) {
  std::vector<fftw_iodim> narrow;
  for (const auto [n, is, os] : problem.dims)
    narrow.push_back({static_cast<int>(n), static_cast<int>(is), static_cast<int>(os)});
  const int rank = problem.rank, loops = static_cast<int>(narrow.size()) - rank;
#define GURU(name, ...)                                                                                         \
  (problem.wide ? FFTW(maker, plan_guru64_##name)(rank, problem.dims.data(), loops, problem.dims.data() + rank, \
                                                  __VA_ARGS__, flags)                                           \
                : FFTW(maker, plan_guru_##name)(rank, narrow.data(), loops, narrow.data() + rank, __VA_ARGS__, flags))
  const bool split = problem.parts != Parts::interleaved;
  switch (problem.kind) {
    case Kind::r2r:
      return GURU(r2r, in.re, out.re, problem.kinds.data());
    case Kind::r2c:
      return split ? GURU(split_dft_r2c, in.re, out.re, out.im) : GURU(dft_r2c, in.re, out.re);
    case Kind::c2r:
      return split ? GURU(split_dft_c2r, in.re, in.im, out.re) : GURU(dft_c2r, in.re, out.re);
    default:
      if (split) return GURU(split_dft, in.re, in.im, out.re, out.im);
      return GURU(dft, in.re, out.re, problem.kind == Kind::forward ? FFTW_FORWARD : FFTW_BACKWARD);
  }
}

template <class Real>
void execute_on(PlanOf<Real> plan, const GuruProblem& problem, Side<Real> in, Side<Real> out) {
  const bool split = problem.parts != Parts::interleaved;
  switch (problem.kind) {
    case Kind::r2r:
      return SHEAF(execute_r2r)(plan, in.re, out.re);
    case Kind::r2c:
      return split ? SHEAF(execute_split_dft_r2c)(plan, in.re, out.re, out.im)
                   : SHEAF(execute_dft_r2c)(plan, in.re, out.re);
    case Kind::c2r:
      return split ? SHEAF(execute_split_dft_c2r)(plan, in.re, in.im, out.re)
                   : SHEAF(execute_dft_c2r)(plan, in.re, out.re);
    default:
      return split ? SHEAF(execute_split_dft)(plan, in.re, in.im, out.re, out.im)
                   : SHEAF(execute_dft)(plan, in.re, out.re);
  }
}

template <class Real>
void check_against_fftw(const GuruProblem& problem) {
  // FFTW's planner recurses without end on some negative strides, so it gets their magnitudes.
  GuruProblem rising = problem;
  for (fftw_iodim64& each : rising.dims) each = {each.n, std::abs(each.is), std::abs(each.os)};
  const std::vector<ptrdiff_t> offsets[] = {problem.offsets(false), problem.offsets(true)};
  const std::vector<ptrdiff_t> rising_offsets[] = {rising.offsets(false), rising.offsets(true)};
  ptrdiff_t lowest = 0, highest = 0;
  for (const int side : {0, 1}) {
    lowest = std::min(lowest, std::ranges::min(offsets[side]));
    highest = std::max(highest, std::ranges::max(rising_offsets[side]));
  }
  // An array has a block of memory for each part, and the problem has an array for each side.
  const ptrdiff_t block = highest - lowest + 3;
  const auto side_in = [&](std::vector<Real>& memory, bool output) {
    Real* origin = memory.data() + 1 - lowest + (output && !problem.in_place ? 2 * block : 0);
    const ptrdiff_t to_imaginary = problem.parts == Parts::apart ? block : problem.parts == Parts::swapped ? -1 : 1;
    return Side<Real>{{origin}, {origin + to_imaginary}};
  };
  std::vector<Real> original(4 * block);
  Random random(1);
  for (Real& value : original) value = static_cast<Real>(random.uniform());

  // Visits each scalar of a side, with its index in the memory as Sheaf and as FFTW has it.
  const auto for_each_scalar = [&](bool output, const auto& visit) {
    const Side<Real> side = side_in(original, output);
    for (int part = 0; part <= (problem.is_complex(output) ? 1 : 0); ++part) {
      const ptrdiff_t origin = (part == 0 ? side.re : side.im).data - original.data();
      for (size_t element = 0; element < offsets[output].size(); ++element) {
        visit(origin + offsets[output][element], origin + rising_offsets[output][element]);
      }
    }
  };

  // FFTW runs out of place, where it takes any strides. Without its vector code it plans alike on every processor.
  std::vector<Real> source = original, expected = original;
  for_each_scalar(false, [&](ptrdiff_t ours, ptrdiff_t theirs) { source[theirs] = original[ours]; });
  const auto reference =
      plan_of(Maker::fftw, rising, side_in(source, false), side_in(expected, true), FFTW_ESTIMATE | FFTW_UNALIGNED);
  REQUIRE(reference != nullptr);
  FFTW(Maker::fftw, execute)(reference);
  FFTW(Maker::fftw, destroy_plan)(reference);

  std::vector<Real> found = original;
  std::vector<Real>& planned = problem.new_arrays ? source : found;
  SHEAF(plan_with_nthreads)(problem.threads);
  const auto plan = plan_of(Maker::sheaf, problem, side_in(planned, false), side_in(planned, true),
                            FFTW_PATIENT | (problem.may_destroy ? FFTW_DESTROY_INPUT : FFTW_PRESERVE_INPUT));
  REQUIRE(plan != nullptr);
  REQUIRE((found == original));
  if (problem.new_arrays) {
    execute_on(plan, problem, side_in(found, false), side_in(found, true));
  } else {
    SHEAF(execute)(plan);
  }
  SHEAF(destroy_plan)(plan);

  // Each scalar that the transform may change is compared and then put back, so that the rest must be as they were.
  double error = 0, norm = 0;
  for_each_scalar(true, [&](ptrdiff_t ours, ptrdiff_t theirs) {
    error += std::pow(found[ours] - expected[theirs], 2);
    norm += std::pow(expected[theirs], 2);
    found[ours] = original[ours];
  });
  if (problem.in_place || problem.may_destroy) {
    for_each_scalar(false, [&](ptrdiff_t ours, ptrdiff_t) { found[ours] = original[ours]; });
  }
  REQUIRE(std::sqrt(error) <= 20 * std::numeric_limits<Real>::epsilon() * (1 + std::sqrt(norm)));
  REQUIRE((found == original));
}

}  // namespace

TEST_CASE("Random guru problems give FFTW's results, and touch nothing else") {
  ProblemSource source;
  for (int index = 0; index < 1500; ++index) {
    const GuruProblem problem = source.next();
    INFO("problem " << index << ": " << problem.text());
    index % 2 == 0 ? check_against_fftw<double>(problem) : check_against_fftw<float>(problem);
  }
}

}  // namespace sheaf::test
