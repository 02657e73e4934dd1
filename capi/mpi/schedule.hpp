// What one process does along a route, and where its data lies at each step. Making a schedule calls neither MPI nor
// Sheaf, so a test can make that of any process among thousands.
//
// An exchange describes the data to MPI where it lies, if it lies in long runs there. Otherwise a copy first packs it
// by destination, or afterwards unpacks it. That is each process's own choice: the messages are the same either way.
#pragma once

#include <array>

#include "route.hpp"

namespace sheaf::distributed {

// The caller's two arrays, and the plan's two buffers.
enum Place { kInput, kOutput, kFirstBuffer, kSecondBuffer, kPlaceCount };

// A strided block of an array. The offset and the strides count elements.
struct Block {
  int peer;  // in an exchange, the process that it goes to or comes from
  List extents, strides;
  int64_t offset = 0;
};

// One side of a step.
struct Operand {
  ElementType type;
  std::vector<Block> blocks;
  Place place = kInput;

  int64_t bytes() const;
};

struct Step {
  enum Kind {
    transform,  // of the one block, if there is one
    twiddle,    // of the one block, between the two transforms of a split axis
    copy,       // of each block to the block of the same index
    clear,      // of the destination's block
    exchange,
  };
  Kind kind;
  Operand from, to;
  AxisSet axes = 0;          // of a transform, or of the one before the twiddles
  Order order = {};          // in which an exchange's messages list their elements
  int64_t first_column = 0;  // of the twiddles' block, along the second axis of the split
};

struct Schedule {
  std::vector<Step> steps;
  std::array<int64_t, 2> buffer_bytes = {};
  std::optional<Transform> view;  // that the steps transform, if an axis is split
};

// One of the caller's arrays.
struct Distribution {
  Tiling tiling;
  Order order;   // that all processes take it to have
  List strides;  // on this process
};

// `on_device` asks for messages that are contiguous, since MPI moves a GPU's memory one run at a time.
Schedule make_schedule(const Transform& transform, const Distribution& in, const Distribution& out, int process,
                       bool on_device);

}  // namespace sheaf::distributed
