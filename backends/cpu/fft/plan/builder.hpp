#pragma once

#include <array>
#include <bit>
#include <complex>
#include <map>
#include <vector>

#include "backends/common/fft/problem.hpp"
#include "backends/common/fft/roots.hpp"
#include "backends/common/planner.hpp"
#include "backends/cpu/fft/plan/cost_model.hpp"
#include "backends/cpu/fft/plan/task.hpp"
#include "backends/cpu/memory.hpp"

namespace sheaf::impl::cpu::fft {

using Tables = std::vector<AlignedArray<std::byte>>;

// What the parts of the engine plan with. Its tables go to the finished plan.
class Builder {
 public:
  Builder(const Planner& planner, Real real)
      : planner(planner),
        real(real),
        element_bytes(2 * bytes_of(real)),
        sets(kernel_sets(planner.isa(), real)),
        planar_sets(kernel_sets(planner.isa(), real, true)),
        costs(sets, planar_sets) {}

  // Of a complex number on a side that may be fused.
  int64_t stored_bytes(std::optional<Real> stored) const { return stored ? 2 * bytes_of(*stored) : element_bytes; }

  // With a spare element, which Lanes::multiply may load.
  std::byte* allocate_table(int64_t elements) {
    return tables.emplace_back(allocate_array<std::byte>(capped_product(elements + 1, element_bytes))).get();
  }

  // Complex numbers of the working precision: fill(append) gives them in order.
  template <class Fill>
  std::byte* table(int64_t elements, const Fill& fill) {
    std::byte* memory = allocate_table(elements);
    const auto fill_as = [&]<class T>(std::complex<T>* next) {
      fill([&](std::complex<double> value) { *next++ = std::complex<T>(value); });
    };
    real == Real::f32 ? fill_as(reinterpret_cast<std::complex<float>*>(memory))
                      : fill_as(reinterpret_cast<std::complex<double>*>(memory));
    return memory;
  }

  // As `table`, and then transformed by a step that takes one line.
  template <class Fill>
  const std::byte* transformed_table(int64_t elements, const Step& transform, const Fill& fill) {
    table(elements, fill);
    const AlignedArray<std::byte> line = std::move(tables.back());
    tables.pop_back();
    std::byte* spectrum = allocate_table(elements);
    const AlignedArray<std::byte> scratch = allocate_array<std::byte>(transform.scratch_bytes);
    transform.run(line.get(), spectrum, 1, {scratch.get(), nullptr});
    return spectrum;
  }

  const int32_t* offset_table(const std::vector<int32_t>& offsets) {
    auto* memory = reinterpret_cast<int32_t*>(allocate_table(std::ssize(offsets) / 2));
    std::copy(offsets.begin(), offsets.end(), memory);
    return memory;
  }

  // For tables that several steps would make alike: `key` holds all that the contents depend on.
  using TableKey = std::array<int64_t, 7>;
  template <class Fill>
  const std::byte* shared_table(const TableKey& key, int64_t elements, const Fill& fill) {
    const std::byte*& known = shared_[key];
    if (known == nullptr) known = table(elements, fill);
    return known;
  }

  const Planner& planner;
  const Real real;
  const int64_t element_bytes;
  const std::span<const KernelSet> sets, planar_sets;
  CostModel costs;
  Tables tables;

 private:
  std::map<TableKey, const std::byte*> shared_;
};

// The pitch for rows of a temporary: long ones lie an odd number of cache lines apart, which spreads a column over the
// sets of the cache.
inline int64_t uncongested(int64_t row_bytes) {
  return row_bytes < 4 * kCacheLineBytes ? row_bytes : round_up(row_bytes, kCacheLineBytes) | kCacheLineBytes;
}

// Of the vector that holds the columns from `vector`·lanes, or else the last ones.
inline int64_t first_column(const KernelSet& set, int64_t columns, int64_t vector) {
  return std::min(vector * set.lanes, columns - set.lanes);
}

// The conversions of a task, and its padding if `fuses_in`, as far as passes can do them. An item has `in_bytes`.
inline Fusion fusion_of(const Builder& builder, const Task& task, bool fuses_in, int64_t in_bytes) {
  Fusion fusion{.in_bytes = in_bytes};
  if (fuses_in && in_bytes >= builder.sets[0].vector_bytes) fusion.in = task.in_real;
  if (task.out_real != builder.real) fusion.out = task.out_real;
  return fusion;
}

// How many items of this size to take through a chain at a time.
int64_t block_of(const Loop& items, int64_t item_bytes);

}  // namespace sheaf::impl::cpu::fft
