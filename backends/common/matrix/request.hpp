#pragma once

#include <optional>

#include "backends/common/descriptor.hpp"
#include "backends/common/matrix/problem.hpp"

namespace sheaf::impl {

// For each source of a descriptor: how it overlaps the output, or nothing if it is scaled by zero.
using SourceUses = std::array<std::optional<Overlap>, 2>;

struct CheckedOp {
  CheckedOp(const char* name, int32_t op)
      : transposes(op == SHEAF_OP_TRANSPOSE || op == SHEAF_OP_CONJ_TRANSPOSE),
        conjugates(op == SHEAF_OP_CONJUGATE || op == SHEAF_OP_CONJ_TRANSPOSE) {
    if (op != SHEAF_OP_NONE && !transposes && !conjugates) {
      refuse(name, " is ", Named{op}, ", which is not one of SHEAF_OP_*");
    }
  }

  bool transposes, conjugates;
};

// A checked copy or add descriptor. Each source has had its `op` applied, and so has the output's shape.
struct MatrixRequest {
  struct Source : CheckedBatch {
    bool conjugate = false;

    void apply(CheckedOp op) {
      conjugate = type.complex && op.conjugates;
      if (op.transposes) transpose();
    }
  };

  StaticVector<Source, 2> sources;
  CheckedBatch out;
  bool in_place = false;
  // The axes of a copy of any rank. Its batches are then one element each, or empty, but have their arrays' ranges.
  Axes<MatrixAxis> array_axes;

  // If so, it does no harm for that source to be the output.
  bool has_layout_of_output(int source) const;
  MatrixProblem problem(const SourceUses& uses) const;
};

MatrixRequest checked_request(const sheaf_copy_desc* desc);
MatrixRequest checked_request(const sheaf_array_copy_desc* desc);
MatrixRequest checked_request(const sheaf_add_desc* desc);

}  // namespace sheaf::impl
