// Transforms of lines: the points along one axis, which are contiguous or are copied so that they are.

#pragma once

#include "backends/cpu/fft/plan/builder.hpp"

namespace sheaf::impl::cpu::fft {

// Contiguous lines of the working precision, unless `fusion` says otherwise.
struct Lines : Conditions {
  int64_t length = 0;
  bool inverse = false;
  Loop items{1, 0, 0};
  Fusion fusion{};
};

// For a task of one axis and no loop.
StepPtr plan_line(Builder& builder, const Task& task);

// The cycles for each of `count` lines along a task's last axis, with their copies.
double line_cost(Builder& builder, const Task& task, int64_t count);

StepPtr plan_complex_lines(Builder& builder, const Lines& lines);
StepPtr plan_real_lines(Builder& builder, const Lines& lines);
StepPtr plan_real_lines_as_columns(Builder& builder, const Lines& lines, const Schedule& schedule);
StepPtr plan_rader(Builder& builder, const Lines& lines);
// `points` is a factor of the length, which is odd if the lines are real.
StepPtr plan_four_step(Builder& builder, const Lines& lines, int64_t points, bool real);
StepPtr plan_long_lines(Builder& builder, const Lines& lines, const Schedule& schedule);

// Only the first `inputs` points of a line are not zero, and only the first `outputs` are wanted.
struct Convolution {
  int64_t padded, inputs, outputs;
};
StepPtr plan_bluestein(Builder& builder, const Lines& lines, const Convolution& shape);

}  // namespace sheaf::impl::cpu::fft
