#pragma once

#include <cstdint>

#include "bench/cases.hpp"

// The sizes and the data of the jobs that the Eigen module runs too. Each reads operand 0 and writes operand 1, in f64.
namespace bench {

// All matrices are dense and row-major.
struct KalmanCase {
  int64_t states, measurements, count, steps;

  struct Input {
    double *f, *q, *h, *r;
    double *x, *p;  // of each filter, at the start
    double* z;      // [steps][count][measurements]
  };
  struct Output {
    double *x, *p;
  };

  int64_t model_size() const { return 2 * states * states + measurements * (states + measurements); }
  int64_t output_size() const { return count * states * (states + 1); }
  int64_t input_size() const { return model_size() + output_size() + steps * count * measurements; }

  Output output(void* operand) const {
    return {static_cast<double*>(operand), static_cast<double*>(operand) + count * states};
  }
  Input input(void* operand) const {
    auto* f = static_cast<double*>(operand);
    double* h = f + 2 * states * states;
    const Output start = output(f + model_size());
    return {f, f + states * states, h, h + measurements * states, start.x, start.p, start.x + output_size()};
  }
};

// The input is the observations, each as {x, y, value}, and then the indices of their neighbours. The output is the
// logarithm of each one's conditional density.
struct VecchiaCase {
  static constexpr double kVariance = 1.5, kRange = 4, kNugget = 0.1;

  int64_t count, neighbours;

  int64_t input_bytes() const { return count * (3 * 8 + neighbours * 4); }
  int32_t* indices(void* operand) const {
    return reinterpret_cast<int32_t*>(static_cast<double*>(operand) + 3 * count);
  }
};

}  // namespace bench
