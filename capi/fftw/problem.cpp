#include "problem.hpp"

#include <algorithm>
#include <cmath>

namespace sheaf::fftw {
namespace {

constexpr unsigned kDestroyInput = 1U << 0;   // FFTW_DESTROY_INPUT
constexpr unsigned kPreserveInput = 1U << 4;  // FFTW_PRESERVE_INPUT

void require(bool condition) {
  if (!condition) throw Unplannable{};
}

bool is_real_dft(Transform transform) {
  return transform == Transform::real_to_complex || transform == Transform::complex_to_real;
}

// No memory holds a problem that fails this, and no later arithmetic overflows on one that passes.
void check_size(const Problem& problem) {
  constexpr double kLimit = 0x1p56;
  double elements = 1, span = 0;
  for (const Dimensions* list : {&problem.axes, &problem.loops}) {
    for (const Dimension& each : *list) {
      const auto length = static_cast<double>(std::max<int64_t>(each.length, 1));
      elements *= length;
      span += (length - 1) *
              (std::abs(static_cast<double>(each.in_stride)) + std::abs(static_cast<double>(each.out_stride)));
    }
  }
  require(elements < kLimit && span < kLimit);
}

void read_kinds(Problem& problem, const Request& request) {
  const size_t rank = problem.axes.size();
  require(rank == 0 || request.kinds != nullptr);
  for (size_t axis = 0; axis < rank; ++axis) {
    const int kind = request.kinds[request.reversed ? rank - 1 - axis : axis];
    require(kind >= 0 && kind <= static_cast<int>(RealKind::rodft11));
    problem.axes[axis].kind = static_cast<RealKind>(kind);
    require(problem.axes[axis].kind != RealKind::redft00 || problem.axes[axis].length > 1);
  }
}

// A cosine or sine transform of one point has a factor, and the halved axis must stay the last.
void drop_single_points(Problem& problem) {
  const auto is_identity = [](const Dimension& each) { return each.length == 1 && each.kind <= RealKind::dht; };
  const auto kept = problem.axes.end() - (is_real_dft(problem.transform) && !problem.axes.empty() ? 1 : 0);
  problem.axes.erase(std::remove_if(problem.axes.begin(), kept, is_identity), kept);
  std::erase_if(problem.loops, is_identity);
  for (Dimension& axis : problem.axes) {
    if (axis.length == 1) axis.in_stride = axis.out_stride = 0;
  }
}

// Split arrays whose parts alternate are interleaved ones. FFTW lets no later execution change the distance between the
// parts. With the imaginary part first, the forward transform is the backward one of the interleaved array.
void join_adjacent_parts(Problem& problem, const Arrays& arrays) {
  const auto follows = [&](void* const(&parts)[2], int first) {
    return reinterpret_cast<uintptr_t>(parts[1 - first]) ==
           reinterpret_cast<uintptr_t>(parts[first]) + static_cast<uintptr_t>(problem.scalar_bytes());
  };
  const int first = !is_real_dft(problem.transform) && follows(arrays.in, 1) ? 1 : 0;
  if (problem.complex_in() && !follows(arrays.in, first)) return;
  if (problem.complex_out() && !follows(arrays.out, first)) return;

  Problem joined = problem;
  const int in_step = problem.complex_in() ? 2 : 1, out_step = problem.complex_out() ? 2 : 1;
  for (Dimensions* list : {&joined.axes, &joined.loops}) {
    for (Dimension& each : *list) {
      if (each.in_stride % in_step != 0 || each.out_stride % out_step != 0) return;
      each.in_stride /= in_step;
      each.out_stride /= out_step;
    }
  }
  joined.split = false;
  joined.leading_part = first;
  if (first == 1) joined.transform = Transform::backward;
  problem = std::move(joined);
}

// `problem` has its dimensions as the caller gave them.
Problem completed(Problem problem, const Request& request) {
  for (const Dimension& axis : problem.axes) require(axis.length > 0);
  for (const Dimension& loop : problem.loops) require(loop.length >= 0);
  check_size(problem);
  if (problem.transform == Transform::real_to_real) read_kinds(problem, request);
  drop_single_points(problem);

  problem.split = request.split;
  problem.in_place = request.arrays.in[0] == request.arrays.out[0];
  // FFTW may destroy the input of any complex-to-real transform, but only one of several axes gains by that.
  const bool destroys_by_default = problem.transform == Transform::complex_to_real && problem.axes.size() > 1;
  problem.destroy_input =
      (request.flags & kPreserveInput) == 0 && (destroys_by_default || (request.flags & kDestroyInput) != 0);
  if (problem.split) join_adjacent_parts(problem, request.arrays);
  return problem;
}

// Sets one side's strides of the axes. `last_extent` is what the last axis has room for, if no embedding is given.
void lay_out(Dimensions& axes, int64_t Dimension::*stride, const Advanced::Side& side, int64_t last_extent,
             bool reversed) {
  int64_t step = side.stride;
  for (size_t inner = 0; inner < axes.size(); ++inner) {
    const size_t axis = axes.size() - 1 - inner;
    axes[axis].*stride = step;
    if (axis == 0) break;
    int64_t extent = inner == 0 ? last_extent : axes[axis].length;
    if (side.embed != nullptr) extent = side.embed[reversed ? inner : axis];
    require(!__builtin_mul_overflow(step, extent, &step));
  }
}

template <class List>
Dimensions dimensions_of(const List& list) {
  require(list.rank == 0 || (list.rank > 0 && list.lengths != nullptr));
  Dimensions dimensions(list.rank);
  for (size_t index = 0; index < dimensions.size(); ++index) {
    const size_t at = index * list.step;
    dimensions[index] = {list.lengths[at], list.in_strides[at], list.out_strides[at]};
  }
  return dimensions;
}

}  // namespace

Dimensions Problem::output_dimensions() const {
  Dimensions all = loops;
  all.insert(all.end(), axes.begin(), axes.end());
  if (transform == Transform::real_to_complex && !axes.empty()) all.back().length = all.back().length / 2 + 1;
  return all;
}

Problem problem_of(int32_t precision, const Request& request, const Advanced& shape) {
  require(shape.rank == 0 || (shape.rank > 0 && shape.n != nullptr));
  Problem problem{
      request.transform, precision, Dimensions(shape.rank), {{shape.howmany, shape.in.distance, shape.out.distance}}};
  for (int axis = 0; axis < shape.rank; ++axis) {
    problem.axes[axis].length = shape.n[request.reversed ? shape.rank - 1 - axis : axis];
  }
  const auto last_extent = [&](bool is_complex) -> int64_t {
    const int64_t length = shape.rank > 0 ? problem.axes.back().length : 1;
    if (!is_real_dft(request.transform)) return length;
    if (is_complex) return length / 2 + 1;
    return request.arrays.in[0] == request.arrays.out[0] ? 2 * (length / 2 + 1) : length;
  };
  lay_out(problem.axes, &Dimension::in_stride, shape.in, last_extent(problem.complex_in()), request.reversed);
  lay_out(problem.axes, &Dimension::out_stride, shape.out, last_extent(problem.complex_out()), request.reversed);
  return completed(std::move(problem), request);
}

template <class Integer>
Problem problem_of(int32_t precision, const Request& request, const Guru<Integer>& shape) {
  return completed({request.transform, precision, dimensions_of(shape.axes), dimensions_of(shape.loops)}, request);
}
template Problem problem_of(int32_t, const Request&, const Guru<int>&);
template Problem problem_of(int32_t, const Request&, const Guru<ptrdiff_t>&);

}  // namespace sheaf::fftw
