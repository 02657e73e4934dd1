#pragma once

#include <cmath>
#include <complex>
#include <numbers>
#include <sheaf/sheaf.hpp>
#include <span>
#include <vector>

// Solves laplacian(u) = f in a channel: periodic in x and y, between two walls in z through which nothing flows. The
// Laplacian is the seven-point one on cells of unit size. Arrays are [z][y][x], and the mean of u is zero.
//
// A cosine transform along z turns the equation into a periodic one for each plane, and that is a circular convolution
// whose kernel is known by its spectrum.
class ChannelSolver {
 public:
  ChannelSolver(const sheaf::Handle& cpu, int64_t nz, int64_t ny, int64_t nx)
      : to_modes_(cpu, {.shape = {nz, ny, nx}, .kinds = {sheaf::DctKind::dct2}, .axes = {0}}),
        planes_(cpu, {.shape = {nz, ny, nx},
                      .kernel_shape = {nz, ny, nx},
                      .mode = sheaf::ConvolutionMode::circular,
                      .axes = {1, 2},
                      .flags = sheaf::Flags::in_place}),
        from_modes_(cpu, {.shape = {nz, ny, nx},
                          .kinds = {sheaf::DctKind::dct3},
                          .axes = {0},
                          .scaling = sheaf::Scaling::by_size,
                          .flags = sheaf::Flags::in_place}),
        green_(cpu, planes_.prepared_bytes()) {
    std::vector<std::complex<double>> spectrum;
    for (int64_t z = 0; z < nz; ++z) {
      for (int64_t y = 0; y < ny; ++y) {
        for (int64_t x = 0; x <= nx / 2; ++x) {
          const double sum = eigenvalue(z, 2 * nz) + eigenvalue(y, ny) + eigenvalue(x, nx);
          spectrum.emplace_back(sum == 0 ? 0 : 1 / sum);
        }
      }
    }
    planes_.prepare(spectrum, green_);
  }

  void solve(std::span<const double> f, std::span<double> u) const {
    to_modes_.execute(f, u);
    planes_.execute_prepared(u, green_, u);
    from_modes_.execute(u, u);
  }

  const sheaf::Plan& plan() const { return planes_; }

  // What the second difference multiplies a wave by, if `waves` of them fit in `period` cells.
  static double eigenvalue(int64_t waves, int64_t period) {
    return -4 * std::pow(std::sin(std::numbers::pi * static_cast<double>(waves) / static_cast<double>(period)), 2);
  }

 private:
  sheaf::Dct<double> to_modes_;
  sheaf::ConvolutionBySpectrum<double> planes_;
  sheaf::Dct<double> from_modes_;
  sheaf::Buffer<std::byte> green_;
};
