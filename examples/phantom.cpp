// Writes a noisy CT phantom of a chest, in Hounsfield units, for `make demo`.
#include <cmath>
#include <cstdint>
#include <iostream>
#include <random>
#include <vector>

#include "voxmill/voxmill.hpp"

namespace {

constexpr double kAir = -1000;
constexpr double kLung = -800;
constexpr double kFat = -90;
constexpr double kMuscle = 50;
constexpr double kBlood = 160;
constexpr double kBone = 900;

/// At a point in millimetres from the centre: x to the left, y to the back, z to the head.
double density(double x, double y, double z) {
  const double girth = std::hypot(x / 160, y / 112) * (1 + z / 2000);
  if (girth > 1) return kAir;
  if (girth > 0.92) return kFat;

  const bool is_vertebra = std::hypot(x, y - 62) < 19 && std::sin(z / 4.5) > -0.8;
  const bool is_sternum = std::abs(x) < 15 && std::abs(y + 92) < 7 && z > -50 && z < 110;
  // Ribs slope down towards the front, and end short of the sternum.
  const double along_ribs = std::sin((z - 0.35 * y) / 4.5);
  const bool is_rib = std::abs(girth - 0.82) < 0.04 * along_ribs + 0.005 && along_ribs > 0.2 &&
                      (y > 0 || std::abs(x) > 45) && z > -125;
  if (is_vertebra || is_sternum || is_rib) return kBone;

  if (std::hypot((x - 18) / 52, (y + 22) / 46, (z + 35) / 55) < 1) return kBlood;
  const bool is_lung = std::hypot((std::abs(x) - 68) / 50, y / 68, (z - 15) / 120) < 1;
  return is_lung && girth < 0.75 ? kLung : kMuscle;
}

voxmill::Image phantom() {
  constexpr int kSlices = 150;
  constexpr int kSide = 288;
  constexpr double kThickness = 2;
  constexpr double kPixel = 1.25;

  std::mt19937 random(1);
  std::normal_distribution<double> noise(0, 60);
  std::vector<std::int16_t> samples;
  samples.reserve(kSlices * kSide * kSide);
  for (int z = 0; z < kSlices; ++z) {
    for (int y = 0; y < kSide; ++y) {
      for (int x = 0; x < kSide; ++x) {
        const double value = density((x - kSide / 2.0) * kPixel, (y - kSide / 2.0) * kPixel,
                                     (z - kSlices / 2.0) * kThickness);
        samples.push_back(static_cast<std::int16_t>(std::lround(value + noise(random))));
      }
    }
  }
  const voxmill::Array array{
      .data = samples.data(), .type = voxmill::PixelType::int16, .shape = {kSlices, kSide, kSide}};
  return voxmill::asimage(array, {.spacing = {{kThickness, kPixel, kPixel}}});
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) {
    std::cerr << "Usage: voxmill_phantom OUTPUT.nii.gz\n";
    return 1;
  }
  try {
    voxmill::write(phantom(), arguments[1]);
  } catch (const voxmill::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
