#pragma once

#include <sheaf/sheaf.hpp>
#include <span>
#include <vector>

// A state x becomes F·x plus noise of covariance Q, and is measured as H·x plus noise of covariance R. Row-major.
struct KalmanModel {
  int64_t states, measurements;
  std::vector<double> f, q, h, r;
};

// About a hundred Kalman filters with one model, which stay in the cache in interleaved storage from step to step. Take
// a larger batch in chunks of kChunk: load, step through the measurements, and store.
class KalmanFilters {
  using Batch = sheaf::Interleaved<double>;
  using Copy = sheaf::CopyPlan<double>;
  using Product = sheaf::ProductPlan<double>;
  using Triangular = sheaf::TriangularPlan<double>;
  using enum sheaf::Flags;
  static constexpr sheaf::Op kAsIs = sheaf::Op::none, kTransposed = sheaf::Op::transpose;
  static constexpr sheaf::Triangle kLower = sheaf::Triangle::lower;

 public:
  static constexpr int64_t kChunk = 96;

  KalmanFilters(const sheaf::Handle& cpu, int64_t count, KalmanModel model)
      : cpu_(cpu), count_(count), n_(model.states), m_(model.measurements), model_(std::move(model)) {}

  // Dense states [count][n] and covariances [count][n][n].
  void load(std::span<const double> states, std::span<const double> covariances) {
    load_x_.execute(states, x_);
    load_p_.execute(covariances, p_);
  }
  void store(std::span<double> states, std::span<double> covariances) const {
    store_x_.execute(x_, states);
    store_p_.execute(p_, covariances);
  }

  // Takes one measurement for each filter, [count][m]. A filter whose S is not positive definite only predicts.
  void step(std::span<const double> measurements) {
    // Predict: x = F·x, and P = F·P·Fᵀ + Q.
    f_times_x_.execute(model_.f, x_, next_x_);
    std::swap(x_, next_x_);
    f_times_p_.execute(model_.f, p_, fp_);
    spread_q_.execute(model_.q, p_);
    times_f_.execute(1, fp_, model_.f, 1, p_);
    // The innovation is y = z − H·x, and its covariance S = H·P·Hᵀ + R = L·Lᵀ.
    load_z_.execute(measurements, y_);
    h_times_x_.execute(-1, model_.h, x_, 1, y_);
    h_times_p_.execute(model_.h, p_, w_);
    spread_r_.execute(model_.r, s_);
    times_h_.execute(1, w_, model_.h, 1, s_);
    factor_s_.factor(s_, info_);
    // Update: with W = L⁻¹·H·P, x += Wᵀ·L⁻¹·y and P −= Wᵀ·W.
    whiten_w_.solve(s_, w_, info_);
    whiten_y_.solve(s_, y_, info_);
    w_times_y_.execute(1, w_, y_, 1, x_, info_);
    w_times_w_.execute(-1, w_, w_, 1, p_, info_);
  }

  const sheaf::Plan& plan() const { return f_times_p_; }

 private:
  sheaf::MatrixBatch dense(int64_t rows, int64_t cols) const { return sheaf::row_major(count_, rows, cols); }
  sheaf::MatrixBatch shared(int64_t rows, int64_t cols) const { return dense(rows, cols).broadcast(count_); }

  const sheaf::Handle& cpu_;
  int64_t count_, n_, m_;
  KalmanModel model_;
  std::vector<int32_t> info_ = std::vector<int32_t>(count_);
  Batch x_{cpu_, count_, n_, 1}, next_x_{cpu_, count_, n_, 1}, p_{cpu_, count_, n_, n_}, fp_{cpu_, count_, n_, n_};
  Batch y_{cpu_, count_, m_, 1}, w_{cpu_, count_, m_, n_}, s_{cpu_, count_, m_, m_};

  Copy load_x_{cpu_, kAsIs, dense(n_, 1), x_}, store_x_{cpu_, kAsIs, x_, dense(n_, 1)};
  Copy load_p_{cpu_, kAsIs, dense(n_, n_), p_}, store_p_{cpu_, kAsIs, p_, dense(n_, n_)};
  Copy load_z_{cpu_, kAsIs, dense(m_, 1), y_};
  Copy spread_q_{cpu_, kAsIs, shared(n_, n_), p_, broadcast}, spread_r_{cpu_, kAsIs, shared(m_, m_), s_, broadcast};
  Product f_times_x_{cpu_, {.a = shared(n_, n_), .b = x_, .c = next_x_, .flags = broadcast}};
  Product f_times_p_{cpu_, {.a = shared(n_, n_), .b = p_, .c = fp_, .flags = broadcast}};
  Product times_f_{cpu_,
                   {.a = fp_,
                    .b = shared(n_, n_),
                    .c = p_,
                    .op_b = kTransposed,
                    .triangle_c = kLower,
                    .flags = broadcast | both_triangles}};
  Product h_times_x_{cpu_, {.a = shared(m_, n_), .b = x_, .c = y_, .flags = broadcast}};
  Product h_times_p_{cpu_, {.a = shared(m_, n_), .b = p_, .c = w_, .flags = broadcast}};
  Product times_h_{
      cpu_, {.a = w_, .b = shared(m_, n_), .c = s_, .op_b = kTransposed, .triangle_c = kLower, .flags = broadcast}};
  sheaf::CholeskyPlan<double> factor_s_{cpu_, kLower, s_};
  Triangular whiten_w_{cpu_, {.a = s_, .b = w_}}, whiten_y_{cpu_, {.a = s_, .b = y_}};
  Product w_times_y_{cpu_, {.a = w_, .b = y_, .c = x_, .op_a = kTransposed}};
  Product w_times_w_{cpu_,
                     {.a = w_, .b = w_, .c = p_, .op_a = kTransposed, .triangle_c = kLower, .flags = both_triangles}};
};
