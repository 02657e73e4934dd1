#include "backends/cpu/product/schedules.hpp"

#include <algorithm>
#include <utility>

#include "backends/cpu/cholesky/core/views.hpp"
#include "backends/cpu/machine/conflicts.hpp"
#include "backends/cpu/simd/isa.hpp"

namespace sheaf::impl::cpu {
namespace {

ProductFactor transposed(ProductFactor operand) {
  std::swap(operand.strides.row, operand.strides.col);
  if (operand.part != Part::whole) operand.part = operand.part == Part::lower ? Part::upper : Part::lower;
  return operand;
}

ProductSchedule oriented(const ProductProblem& problem, bool swapped) {
  const Part a_part = !problem.has_triangular_a()              ? Part::whole
                      : problem.shape == ProductShape::lower_a ? Part::lower
                                                               : Part::upper;
  const ProductFactor a{problem.a, a_part, problem.conjugate_a}, b{problem.b, Part::whole, problem.conjugate_b};
  const ProductFactor c{problem.c, problem.has_triangular_c() ? Part::lower : Part::whole};
  const bool mirrors = problem.shape == ProductShape::mirrored_c;
  if (!swapped)
    return {problem.type, problem.count, problem.rows, problem.cols, problem.depth, a, b, c, false, mirrors};
  return {problem.type,  problem.count, problem.cols,  problem.rows, problem.depth,
          transposed(b), transposed(a), transposed(c), true,         mirrors};
}

// Of one item's three matrices.
int64_t elements(const ProductSchedule& s) {
  return capped_product(s.rows + s.cols, s.depth) + capped_product(s.rows, s.cols);
}

int64_t tiles(const ProductSchedule& s, int64_t vectors, const ProductKernel& kernel) {
  const int64_t all =
      ceil_div(vectors, kernel.tile_vectors) * ceil_div(s.cols, s.y.part == Part::whole ? kernel.tile_cols : 1);
  return s.c.part == Part::whole ? all : (all + 1) / 2;
}

// The cycles of the register tiles, for one matrix or one group, if its rows make that many vectors.
double arithmetic(const ProductSchedule& s, int64_t vectors) {
  const bool is_triangular = s.x.part != Part::whole || s.y.part != Part::whole || s.c.part != Part::whole;
  const double per_vector = static_cast<double>(s.depth) * (s.type.complex ? 1 : 0.5) * (is_triangular ? 0.75 : 1) + 1;
  return static_cast<double>(vectors) * static_cast<double>(s.cols) * per_vector;
}

// The cycles to pack one vector of elements that lie `stride` apart, and whose lines have `other_stride`.
double packing(int64_t stride, bool has_unit_lines, int vector_elements, const CholeskyCosts& costs) {
  return stride == 1 ? 1 : has_unit_lines ? costs.product_transpose : costs.product_gather * vector_elements;
}

// A batch that outgrows the second-level cache is prefetched round by round. One tile an item reads it in order, which
// the hardware follows by itself.
void add_prefetching(ProductSchedule& s, int64_t tiles_per_round, const Machine& machine) {
  const int bytes = s.type.bytes();
  const int64_t item_bytes = capped_product(elements(s), bytes);
  if (item_bytes > machine.level2.bytes / 2 || capped_product(s.count, item_bytes) <= 2 * machine.level2.bytes) return;
  if (tiles_per_round == 1 && s.c.strides.batch != 1 && !s.c.packed) return;
  s.prefetch_work = tiles_per_round;
  s.upcoming_x = {s.items_per_round, s.rows, s.depth, s.x.strides, bytes, false};
  s.upcoming_y = {s.items_per_round, s.depth, s.cols, s.y.strides, bytes, false};
  s.upcoming_c = {s.items_per_round, s.rows, s.cols, s.c.strides, bytes, false};
}

CostedSchedule blocked_as(const ProductProblem& problem, bool swapped, const Machine& machine) {
  ProductSchedule s = oriented(problem, swapped);
  const CholeskyCosts& costs = machine.cholesky;
  // Columns that fill only half a vector would straddle more cache lines in a whole one.
  const bool halves =
      machine.vector_bytes == 64 && vector_bytes_of(machine.isa + 1) == 32 && s.rows * s.type.bytes() <= 32;
  const int isa = halves ? machine.isa + 1 : machine.isa;
  const ProductKernel& kernel = product_kernel(isa, s.type);
  const int64_t vectors = ceil_div(s.rows, kernel.vector_elements);

  // A band of X serves every tile of its row, so it is packed too if its columns would evict each other.
  const CacheSets cache(machine.level1.bytes, machine.level1.ways);
  const int64_t band_lines = std::min(s.depth, ProductSchedule::kMostDepth);
  const bool crowds = s.cols > 4 * kernel.tile_cols &&
                      2 * band_lines > cache.ways() * cache.sets_reached(s.x.strides.col * s.type.bytes());
  s.x.packed = (s.x.strides.row != 1 && s.rows > 1) || s.x.part != Part::whole || crowds ||
               (!kernel.has_masks && s.rows % kernel.vector_elements != 0);

  const bool by_pointer = s.x.strides.by_pointer || s.y.strides.by_pointer || s.c.strides.by_pointer;
  const bool packs_each = s.x.packed && !s.x.is_shared();
  // A round takes an eighth of the cache, so that its tiles find it there and the next one can be prefetched.
  const int64_t fitting = machine.level1.bytes / 8 / capped_product(elements(s), s.type.bytes());
  s.items_per_round = by_pointer || packs_each ? 1 : std::clamp<int64_t>(fitting, 1, s.count);
  add_prefetching(s, tiles(s, vectors, kernel), machine);

  double per_item = arithmetic(s, vectors),
         per_round = costs.product_tile * static_cast<double>(tiles(s, vectors, kernel) + 1);
  const auto results = static_cast<double>(vectors) * static_cast<double>(s.cols);
  if (s.x.packed) {
    const double per_vector = packing(s.x.strides.row, s.x.strides.col == 1, kernel.vector_elements, costs);
    per_round += 4 * costs.product_tile + static_cast<double>(vectors) * static_cast<double>(s.depth) * per_vector;
  }
  if (s.rows > 1 && s.c.strides.row != 1) {
    per_item += results * (costs.product_stage + costs.product_gather * kernel.vector_elements);
  } else if (s.c.part != Part::whole) {
    per_item += costs.product_tile + static_cast<double>(std::min<int64_t>(vectors, 2) * s.cols) * costs.product_stage;
  }
  if (s.mirrors) per_item += static_cast<double>(s.rows) * static_cast<double>(s.cols) * costs.product_gather / 2;
  return {s, isa, static_cast<double>(s.count) * (per_item + per_round / static_cast<double>(s.items_per_round))};
}

}  // namespace

std::optional<CostedSchedule> lanes_schedule(const ProductProblem& problem, const Machine& machine) {
  // Only Y can be broadcast, so a factor that all items share becomes Y.
  const ProductFactor a{problem.a}, b{problem.b};
  ProductSchedule s = oriented(problem, a.is_shared() && !b.is_shared());
  constexpr int64_t kMostElements = 3 * ProductSchedule::kMostDepth * ProductSchedule::kMostDepth;
  if (s.depth > ProductSchedule::kMostDepth || elements(s) > kMostElements) return std::nullopt;
  const ProductKernel& kernel = product_kernel(machine.isa, s.type);
  const int lanes = kernel.vector_elements;

  double per_group = arithmetic(s, s.rows);
  const auto place = [&](ProductFactor& operand, int64_t size) {
    const BatchStrides& strides = operand.strides;
    operand.packed = s.count < lanes || strides.by_pointer || strides.batch != 1;
    const int64_t moved = operand.part == Part::whole ? size : size / 2 + 1;
    if (operand.packed)
      per_group += static_cast<double>(moved) * packing(s.count < lanes ? 0 : strides.batch,
                                                        strides.row == 1 || strides.col == 1, lanes, machine.cholesky);
  };
  place(s.x, s.rows * s.depth);
  if (!s.y.is_shared()) place(s.y, s.depth * s.cols);
  place(s.c, s.rows * s.cols * (s.mirrors ? 2 : 1));

  // A round stays in the first-level cache while its tiles pass over it. Interleaved storage that comes from memory is
  // an exception: it is slow in runs of less than a few cache lines.
  const int64_t fitting = machine.level1.bytes / 2 / (elements(s) * machine.vector_bytes);
  const bool streams = !s.c.packed && capped_product(s.count, elements(s) * s.type.bytes()) > 2 * machine.level2.bytes;
  const int64_t least = streams ? 4 * kCacheLineBytes / machine.vector_bytes : 1;
  const int64_t most = ceil_div(std::min<int64_t>(s.count, kMostMatricesPerRound), lanes);
  const int64_t groups = std::min(std::max(fitting, least), most);
  s.items_per_round = groups * lanes;
  add_prefetching(s, tiles(s, s.rows, kernel), machine);

  per_group +=
      machine.cholesky.product_tile * static_cast<double>(tiles(s, s.rows, kernel) + 4) / static_cast<double>(groups);
  return {{s, machine.isa, per_group * static_cast<double>(ceil_div(s.count, lanes))}};
}

CostedSchedule blocked_schedule(const ProductProblem& problem, const Machine& machine) {
  const CostedSchedule plain = blocked_as(problem, false, machine), swapped = blocked_as(problem, true, machine);
  return swapped.cycles < plain.cycles ? swapped : plain;
}

}  // namespace sheaf::impl::cpu
