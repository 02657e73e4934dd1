#pragma once

#include "backends/common/element.hpp"

namespace sheaf::impl::cpu {

// An order of a matrix, for each element type.
struct Orders {
  int f32, f64, complex_f32, complex_f64;

  int of(ElementType type) const {
    if (type.complex) return type.real == Real::f32 ? complex_f32 : complex_f64;
    return type.real == Real::f32 ? f32 : f64;
  }
};

// What the planners of cholesky/ and product/ know about a family of processors. The defaults describe a generic one.
// To measure a crossover, time both implementations by name with sheaf-bench, on orders around it.
struct CholeskyCosts {
  // What to multiply estimated_nanoseconds by.
  double slowness = 1.5;

  // cholesky.tiny takes matrices one by one while the rows of the whole batch, weighted by their work, are this few.
  double most_scalar_rows = 22;
  // From this count on, cholesky.lanes is the faster on most batch-interleaved storage.
  int long_interleaved_batch = 128;

  // The orders at which cholesky.blocked catches up with cholesky.lanes, when all lanes are in use. A solve is narrow
  // if it has fewer right-hand sides than a vector has lanes.
  Orders lanes_factor{114, 76, 72, 54};
  Orders lanes_narrow_solve{122, 58, 92, 44};
  Orders lanes_wide_solve{52, 36, 38, 30};
  Orders lanes_factor_and_wide_solve{52, 36, 38, 30};
  Orders lanes_inverse{130, 100, 100, 80};
  // What those orders are multiplied by where vectors are halved, and how much lanes lead by at half the order.
  double halved_lanes = 0.55, lanes_lead = 0.45;

  // cholesky.blocked solves along the lines of a factor from this order on, for each right-hand side.
  int lines_order_per_rhs = 28;

  // cholesky.lanes works on batch-interleaved storage without copying it while a system has at most so many elements
  // in use: for each set of the first-level cache that they reach, and in all. Complex numbers have lower limits, since
  // in place they are taken apart at each use.
  int in_place_per_set = 24;
  int in_place_narrow = 1200, in_place_wide = 800;
  int in_place_complex_factor = 480, in_place_complex_solve = 240, in_place_complex_kept = 120;

  // The orders at which OpenBLAS overtakes cholesky.blocked: with several threads against one, and thread for thread.
  Orders lapack_threaded{960, 768, 768, 560};
  Orders lapack_serial{1440, 1024, 1024, 768};

  // The cycles by which product/schedules.cpp compares the ways to multiply. A vector multiply-add takes half a cycle.
  double product_tile = 12;      // to start one register tile for a round
  double product_transpose = 3;  // to pack or unpack one vector of neighbouring elements
  double product_gather = 1;     // to pack or unpack one element that has no neighbour
  double product_stage = 5;      // to write one vector of a tile that went through a buffer

  // OpenBLAS takes a product whose three sides all reach this.
  int product_blas_side = 512;
};

}  // namespace sheaf::impl::cpu
