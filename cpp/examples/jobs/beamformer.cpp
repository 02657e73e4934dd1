// Four microphones hear a quiet tone from straight ahead, and a loud one from the side that the beamformer must remove.

#include "beamformer.hpp"

#include <cmath>
#include <cstdio>
#include <numbers>

int main() try {
  constexpr int64_t kChannels = 4, kLength = 256;
  BeamformerSettings settings{kChannels, kLength / 4, 64, 3, {}, {}, 100, {1}};
  for (int at = 0; at < kLength; ++at) {
    settings.window.push_back(static_cast<float>(0.54 - 0.46 * std::cos(2 * std::numbers::pi * at / kLength)));
  }
  settings.steering.assign(settings.bins() * kChannels, 1);  // The wanted sound reaches all channels at once.

  const auto wanted = [](int64_t time) { return std::sin(0.3 * static_cast<double>(time)); };
  std::vector<float> recording, output(settings.samples());
  for (int64_t channel = 0; channel < kChannels; ++channel) {
    for (int64_t time = 0; time < settings.samples(); ++time) {
      recording.push_back(static_cast<float>(wanted(time) + 10 * std::sin(1.1 * static_cast<double>(time - channel))));
    }
  }

  const sheaf::Handle cpu;
  Beamformer(cpu, settings).run(recording, output);

  double squares = 0;
  for (int64_t time = 0; time < settings.samples(); ++time) squares += std::pow(output[time] - wanted(time), 2);
  const double rest = std::sqrt(squares / static_cast<double>(settings.samples()));
  std::printf("the loud tone's root mean square fell from 7.07 to %.3f\n", rest);
  return rest < 0.1 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
