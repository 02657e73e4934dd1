// The steps that transform small items of a DCT, one in each lane: a gather into a buffer, the FFT engine's passes for
// each axis with the recipe's rotations between them, and a scatter.
#pragma once

#include <optional>
#include <vector>

#include "backends/common/dct/problem.hpp"
#include "backends/cpu/fft/plan/builder.hpp"

namespace sheaf::impl::cpu {

// What lies in one lane: the transformed axes, and any small batch axes between them. Strides count bytes.
struct DctItem {
  struct Axis : FftAxis {
    std::optional<DctKind> kind{};  // none for a batch axis
  };

  std::vector<Dimension> dimensions(bool input) const;
  // The scalars of one side, in all and in each contiguous run.
  int64_t scalars(bool input) const;
  int64_t run(bool input) const;

  std::vector<Axis> axes;  // by falling |out_stride|
  Real stored;
  double scale;
  bool orthogonalize;
  bool are_columns;  // neighbouring items are neighbours in memory; otherwise each has runs that fill a register
  bool fetches_rows = false;  // of the columns, a few ahead of the gather and the scatter
};

// It takes `block` of the loop's items at a time. Null if the engine has no passes for one of the lengths.
fft::StepPtr plan_dct_items(fft::Builder& builder, const DctItem& item, const fft::Loop& items, int64_t block);

}  // namespace sheaf::impl::cpu
