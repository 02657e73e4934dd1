#include <sheaf/sheaf.hpp>
#include <vector>

#include "tests/support/catch.hpp"

namespace {

using Doubles = std::vector<double>;
using Shape = std::vector<int64_t>;
using sheaf::Flags;

bool are_close(const Doubles& a, const Doubles& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](double x, double y) { return std::abs(x - y) < 1e-12; });
}

TEST_CASE("A Dct with a kind for each axis is undone by the inverse kinds", "[wrapper]") {
  using enum sheaf::DctKind;
  const sheaf::Handle handle;
  const sheaf::Dct<double> forward(handle, {.shape = {2, 3}, .kinds = {dst1, dct2}});
  const sheaf::Dct<double> inverse(handle,
                                   {.shape = {2, 3}, .kinds = {dst1, dct3}, .scaling = sheaf::Scaling::by_size});
  const Doubles original{1, 2, 3, 4, 5, 7};
  Doubles data = original;
  forward.execute(data, data);
  CHECK(std::abs(data[0] - 2 * std::sqrt(3.0) * 22) < 1e-12);
  inverse.execute(data, data);
  CHECK(are_close(data, original));
  CHECK(sheaf::Dct<float>(handle, {.shape = {2, 3}, .lengths = {4, 5}, .flags = Flags::crop_or_pad}).output_shape() ==
        Shape{4, 5});
  CHECK_THROWS_WITH(forward.execute(Doubles(5), data), "in has 5 elements, but its layout spans 6");
  CHECK_THROWS_WITH(sheaf::Dct<float>(handle, {.shape = {2, 3}, .kinds = {dst1, dct2}, .axes = {0}}),
                    "kinds has 2 entries, but must have none or 1");
}

TEST_CASE("A Convolution takes samples, a prepared kernel or a spectrum", "[wrapper]") {
  const sheaf::Handle handle;
  const sheaf::Convolution<double> full(handle, {.shape = {2, 3}, .kernel_shape = {1, 2}});
  CHECK(full.output_shape() == Shape{2, 4});
  const Doubles in{1, 2, 3, 4, 5, 6}, kernel{1, 10}, expected{1, 12, 23, 30, 4, 45, 56, 60};
  Doubles out(full.output_size()), again(full.output_size());
  full.execute(in, kernel, out);
  CHECK(are_close(out, expected));
  std::vector<std::byte> prepared(full.prepared_bytes());
  full.prepare(kernel, prepared);
  full.execute_prepared(in, prepared, again);
  CHECK(again == out);
  CHECK_THROWS_WITH(full.execute(in, Doubles(1), out), "kernel has 1 elements, but its layout spans 2");

  const sheaf::ConvolutionBySpectrum<double> mean(
      handle, {.shape = {6}, .kernel_shape = {6}, .mode = sheaf::ConvolutionMode::circular});
  std::vector<std::complex<double>> only_the_first_bin(mean.kernel_size());
  only_the_first_bin[0] = 1;
  out.resize(6);
  mean.execute(in, only_the_first_bin, out);
  CHECK(are_close(out, Doubles(6, 3.5)));
}

TEST_CASE("An InverseStft undoes an Stft of the same options", "[wrapper]") {
  const sheaf::Handle handle;
  const sheaf::StftOptions options{.shape = {8}, .window_length = 4, .hop = 2, .flags = Flags::center_frames};
  const sheaf::Stft<double> forward(handle, options);
  CHECK(forward.spectra_shape() == Shape{5, 3});
  const Doubles signal{3, 1, 4, 1, 5, 9, 2, 6}, window{0, 0.5, 1, 0.5};
  std::vector<std::complex<double>> spectra(forward.output_size());
  Doubles powers(spectra.size()), back(8);
  forward.execute(signal, window, spectra);
  sheaf::PowerStft<double>(handle, options).execute(signal, window, powers);
  CHECK(std::abs(powers[0] - 16) < 1e-12);
  sheaf::InverseStft<double>(handle, options).execute(spectra, window, back);
  CHECK(are_close(back, signal));
  CHECK_THROWS_WITH(forward.execute(signal, Doubles(3), spectra), "window has 3 elements, but its layout spans 4");
}

TEST_CASE("A fast length, or an exception", "[wrapper]") {
  CHECK(sheaf::fast_length(sheaf::FftKind::real_forward, 1021) == 1024);
  CHECK_THROWS_AS(sheaf::fast_length(sheaf::FftKind::forward, 0), sheaf::Error);
}

}  // namespace
