// Types II and III are Makhoul's: a real FFT of the even points followed by the odd ones backwards, and a twiddle
// factor for each bin. A sine transform of type II, III or IV is the cosine transform with one side reversed and the
// signs of the other side's odd points changed.
#include "backends/common/dct/recipe.hpp"

#include <numbers>
#include <utility>

namespace sheaf::impl {
namespace {

constexpr double kRootOfTwo = std::numbers::sqrt2;

void add_move(LineMap& map, int64_t from, int64_t to, double factor) {
  map.moves[map.move_count++] = {from, to, factor};
}

void add_zero(LineMap& map, int64_t to) { add_move(map, ScalarMove::kZero, to, 0); }

// The same scalars of a line of n, counted from its other end. The walk is not `adjacent`.
PairSide from_other_end(PairSide side, int64_t n) {
  return {side.walk, n - 1 - side.second, n - 1 - side.first, !side.swapped};
}

void reverse_output(LineMap& map, int64_t n) {
  map.runs[0].to = from_other_end(map.runs[0].to, n);
  for (int index = 0; index < map.move_count; ++index) map.moves[index].to = n - 1 - map.moves[index].to;
}

// The transposed map, apart from its factors and angles.
LineMap backwards(LineMap map) {
  std::swap(map.runs[0].from, map.runs[0].to);
  for (int index = 0; index < map.move_count; ++index) std::swap(map.moves[index].from, map.moves[index].to);
  return map;
}

LineMap even_points_first(int64_t n, double odd_sign) {
  LineMap map{.runs = {{n / 2, {Walk::adjacent, 0}, {Walk::mirrored, 0, n - 1}, {1, odd_sign}}}};
  if (n % 2 == 1) add_move(map, n - 1, n / 2, 1);
  return map;
}

// The real FFT of the line, extended to a whole period of an even or an odd function.
DctRecipe type_one(bool sine, int64_t n, bool orthogonalize) {
  const int64_t half = sine ? n + 1 : n - 1;
  // The points that appear twice in a period. If their number is odd, the middle one is a pair with itself.
  const int64_t first = sine ? 0 : 1;
  const PairSide doubled{Walk::mirrored, first, n - 1 - first};
  const int64_t count = half / 2;
  const double sign = sine ? -1 : 1;
  const int64_t part = sine ? 1 : 0;
  DctRecipe recipe{{.runs = {{count, doubled, {Walk::mirrored, 1, half - 1}},
                             {count, doubled, {Walk::mirrored, half + 1, 2 * half - 1, true}, {sign, sign}}}},
                   FftKind::real_forward,
                   2 * half,
                   {.runs = {{count, {Walk::braided, 2 + part, 2 * half - 2 + part}, doubled, {sign, sign}}}}};
  for (const int64_t end : {int64_t{0}, half}) {
    if (sine) {
      add_zero(recipe.before, end);
    } else {
      add_move(recipe.before, end, end, orthogonalize ? kRootOfTwo : 1);
      add_move(recipe.after, 2 * end, end, orthogonalize ? kRootOfTwo / 2 : 1);
    }
  }
  return recipe;
}

DctRecipe type_two(bool sine, int64_t n, bool orthogonalize) {
  LineMap after{.runs = {{(n - 1) / 2, {Walk::adjacent, 2}, {Walk::mirrored, 1, n - 1}, {2, -2}, {1, 1, 4 * n}}}};
  add_move(after, 0, 0, orthogonalize ? kRootOfTwo : 2);
  if (n % 2 == 0) add_move(after, n, n / 2, kRootOfTwo);
  if (sine) reverse_output(after, n);
  return {even_points_first(n, sine ? -1 : 1), FftKind::real_forward, n, after};
}

// Type II, backwards.
DctRecipe type_three(bool sine, int64_t n, bool orthogonalize) {
  const DctRecipe two = type_two(sine, n, orthogonalize);
  LineMap before = backwards(two.after);
  before.runs[0].factors[0] = 1;
  before.runs[0].factors[1] = -1;
  if (!orthogonalize) before.moves[0].factor = 1;
  add_zero(before, 1);
  if (n % 2 == 0) add_zero(before, n + 1);
  return {before, FftKind::real_inverse, n, backwards(two.before)};
}

// A complex FFT of half the length, whose real parts are the even points and whose imaginary parts are the odd ones
// backwards. Changing the sign of those conjugates a number.
DctRecipe even_type_four(bool sine, int64_t n) {
  const PairSide points{Walk::braided, 0, n - 1};
  const PairSide numbers{Walk::adjacent, 0};
  const int64_t sign = sine ? -1 : 1;
  LineMap after{.runs = {{n / 2, numbers, points, {2, -2}, {0, 1, 2 * n}}}};
  if (sine) reverse_output(after, n);
  return {{.runs = {{n / 2, points, numbers, {1, static_cast<double>(sign)}, {sign, 4 * sign, 8 * n}}}},
          FftKind::forward,
          n / 2,
          after};
}

// Type IV needs the spectrum halfway between the bins. If n is odd, alternating the signs of the points moves that onto
// the bins, so a real FFT still serves. Its bins give the outputs from the middle outwards.
DctRecipe odd_type_four(bool sine, int64_t n) {
  const int64_t middle = n / 2;
  LineMap before = even_points_first(n, sine ? 1 : -1);
  before.runs[0].angles = {0, 1, 2};
  before.moves[0].factor = middle % 2 == 0 ? 1 : -1;
  LineMap after{
      .runs = {{middle, {Walk::adjacent, 2}, {Walk::mirrored, middle + 1, middle - 1}, {2, -2}, {n + 2, 2, 8 * n}}}};
  add_move(after, 0, middle, kRootOfTwo);
  // The run starts at the middle, so reversing it only exchanges its two halves.
  after.runs[0].to.swapped = sine;
  return {before, FftKind::real_forward, n, after};
}

DctRecipe unscaled_recipe(DctKind kind, int64_t n, bool orthogonalize) {
  if (kind.type == 1) return type_one(kind.sine, n, orthogonalize);
  if (kind.type == 2) return type_two(kind.sine, n, orthogonalize);
  if (kind.type == 3) return type_three(kind.sine, n, orthogonalize);
  return n % 2 == 0 ? even_type_four(kind.sine, n) : odd_type_four(kind.sine, n);
}

}  // namespace

DctRecipe recipe_of(DctKind kind, int64_t n, double scale, bool orthogonalize) {
  DctRecipe recipe = unscaled_recipe(kind, n, orthogonalize);
  for (double& factor : recipe.after.runs[0].factors) factor *= scale;
  for (ScalarMove& move : recipe.after.moves) move.factor *= scale;
  return recipe;
}

}  // namespace sheaf::impl
