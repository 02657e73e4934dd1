// The C++ wrapper, and the costs that a plan reports.
#include <complex>
#include <sheaf/mpi.hpp>

#include "tests/mpi/world.hpp"

namespace sheaf::test {

TEST_CASE("A real transform comes back in place, in padded rows", "[wrapper]") {
  const Group& all = world();
  const int64_t rows = 2 * all.count;
  const FftOptions there{.shape = {rows, 7}, .axes = {0, 1}, .flags = Flags::in_place};
  const FftOptions back{
      .shape = {rows, 4}, .lengths = {rows, 7}, .scaling = Scaling::by_size, .flags = Flags::in_place};
  const mpi::Boxes boxes = mpi::RealFft<double>::boxes(all.comm, there, mpi::Layout::slabs_on_both_sides);
  // The plans outlive their handles.
  const mpi::RealFft<double> forward(Handle(), all.comm, there, boxes);
  const mpi::InverseRealFft<double> inverse(Handle(), all.comm, back, boxes.swapped());
  CHECK(forward.input_size() == 8 + 7);
  CHECK(forward.output_size() == 8);

  std::vector<std::complex<double>> bins(8);
  const std::span<double> samples(reinterpret_cast<double*>(bins.data()), 16);
  samples[8 + 2] = all.process + 1;
  forward.execute(samples, bins);
  if (all.process == 0) CHECK(std::abs(bins[0] - all.count * (all.count + 1) / 2.0) < 1e-13);
  inverse.execute(bins, samples);
  CHECK(std::abs(samples[8 + 2] - (all.process + 1)) + std::abs(samples[8 + 3]) < 1e-13);
}

TEST_CASE("The wrapper's own checks throw on all processes", "[wrapper]") {
  const Group& all = world();
  const DctOptions options{.shape = {12, 12}, .axes = {0, 1}};
  mpi::Boxes boxes = mpi::Dct<float>::boxes(all.comm, options);
  const mpi::Dct<float> dct(Handle(), all.comm, options, boxes);
  std::vector<float> in(dct.input_size(), 1), out(dct.output_size());
  dct.execute(in, out);
  if (all.process == 0) CHECK(std::abs(out[0] - 4 * 144) < 1e-3);

  if (all.process == 0) in.pop_back(), boxes.in.first.pop_back();
  CHECK_THROWS_AS(dct.execute(in, out), Error);
  CHECK_THROWS_AS(mpi::Dct<float>(Handle(), all.comm, options, boxes), Error);
}

TEST_CASE("Slabs take one exchange, two to stay slabs, and none if they cut the batch", "[wrapper]") {
  const Group& all = world();
  const auto costs = [&](const std::vector<int64_t>& axes, mpi::Layout layout) {
    const FftOptions options{.shape = {2 * all.count, 3 * all.count, 32}, .axes = axes};
    return mpi::Fft<float>(Handle(), all.comm, options, mpi::Fft<float>::boxes(all.comm, options, layout)).costs();
  };
  const sheaf_mpi_costs transposed = costs({0, 1, 2}, mpi::Layout::slabs);
  CHECK(transposed.exchanges == 1);
  CHECK(transposed.messages == all.count - 1);
  CHECK(transposed.bytes_sent == (all.count - 1) * 2 * 3 * 32 * 8);
  CHECK(costs({0, 1, 2}, mpi::Layout::slabs_on_both_sides).exchanges == 2);
  CHECK(costs({1, 2}, mpi::Layout::slabs).exchanges == 0);
  // The items of a batch share their messages.
  CHECK(costs({0, 1}, mpi::Layout::slabs).messages == all.count - 1);
}

}  // namespace sheaf::test
