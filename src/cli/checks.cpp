#include "cli/checks.hpp"

#include <limits>
#include <random>

#include "voxmill/filters/kernel.hpp"
#include "voxmill/filters/stencil.hpp"
#include "voxmill/voxmill.hpp"

namespace voxmill::cli {
namespace {

using Results = Check::Results;
using enum PixelType;

// Odd lengths, which leave a rest in every vector, block and tile.
constexpr std::int64_t kDepth = 21;
constexpr std::int64_t kHeight = 45;
constexpr std::int64_t kWidth = 139;

/// The same on every machine. Integers span their type; floats lie around zero.
template <class T>
std::vector<T> random_samples() {
  std::mt19937_64 random(sizeof(T));
  std::vector<T> samples(kDepth * kHeight * kWidth);
  for (T& sample : samples) {
    if constexpr (std::is_integral_v<T>) {
      sample = static_cast<T>(random());
    } else {
      sample = static_cast<T>(static_cast<std::int64_t>(random())) * T{0x1p-60};
    }
  }
  return samples;
}

template <class T>
Image image_of(const std::vector<T>& samples) {
  return asimage(
      {.data = samples.data(), .type = pixel_type_of<T>(), .shape = {kDepth, kHeight, kWidth}});
}

template <class T>
Image noise() {
  return image_of(random_samples<T>());
}

/// Noise with the values that devices are most likely to treat in their own way.
Image awkward_floats() {
  using Limits = std::numeric_limits<float>;
  std::vector<float> samples = random_samples<float>();
  std::size_t position = 0;
  for (const float value : {Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity(), -0.0F,
                            0.0F, Limits::denorm_min(), Limits::min(), Limits::max()})
    samples[position += 1009] = value;
  return image_of(samples);
}

Results pixels(std::initializer_list<Image> images) {
  Results results;
  for (const Image& image : images) results.push_back(copy_pixels(image));
  return results;
}

Results map() {
  const Image a = awkward_floats();
  const Image b = noise<std::int16_t>();
  return pixels({(a * a + a) / b + sqrt(abs(a)), exp(a) * sin(a) * 1e-38,
                 astype(floor_divide(noise<std::int64_t>(), b) % 70000 + b * b, int32)});
}

Results stencils() {
  return pixels({laplace(awkward_floats(), {.mode = Border::mirror}),
                 gradient_magnitude(noise<std::uint8_t>(), {.mode = Border::wrap})});
}

Results steps() {
  const auto heat = stencil([](auto u) {
    return (u(-1, 0, 0) + u(1, 0, 0) + u(0, -1, 0) + u(0, 1, 0) + u(0, 0, -1) + u(0, 0, 1)) / 6;
  });
  return pixels({iterate(heat, 8, noise<float>())});
}

Results correlation() {
  return pixels(
      {gaussian(noise<std::uint16_t>(), {.sigma = 1, .mode = Border::reflect, .dtype = uint16}),
       gaussian(noise<float>(), {.sigma = 5, .mode = Border::constant, .cval = 2, .axes = "x"})});
}

Results maximum() {
  return pixels({erode(awkward_floats()),
                 dilate(noise<std::int8_t>(), {.radius = 18, .mode = Border::wrap, .axes = "y"})});
}

Results rank() {
  return pixels({median(noise<std::uint16_t>()),
                 median(awkward_floats(), {.radius = 2, .mode = Border::reflect, .axes = "yx"})});
}

Results fold() { return pixels({statistics(noise<float>()).std}); }

Results histogram_and_scan() {
  return pixels({otsu(noise<std::uint8_t>()), percentile(noise<std::uint8_t>(), {.q = 50})});
}

Results resampling() {
  const Image image = noise<float>();
  return pixels({resample(image, {.shape = PerAxis<int>{30, 20, 150}}),
                 rotate(image, {.angle = 20}), project(image)});
}

Results footprints() {
  return pixels({dilate(noise<std::uint16_t>(), {.radius = 2, .footprint = Footprint::ball})});
}

Results denoising() {
  return pixels({bilateral(noise<std::uint8_t>()),
                 recursive_gaussian(noise<float>(), {.sigma = 3, .axes = "y"})});
}

Results components() { return pixels({label(noise<std::uint8_t>() > 170)}); }

Results propagation() {
  const Image mask = noise<std::uint8_t>() > 60;
  return pixels(
      {distance(mask), watershed(noise<std::uint8_t>(), {.mask = mask}), skeletonize(mask)});
}

Results objects() {
  const Image image = noise<std::uint8_t>();
  Results results;
  for (const Column& column :
       measure(label(image > 170), image, {.columns = {"count", "mean"}}).columns)
    results.push_back(column.values);
  return results;
}

Results kernel() {
  const Kernel scatter(embedded_kernel("checks.cl"));
  return pixels({scatter({noise<std::uint64_t>()},
                         {.shapes = {{"counts", {256}}}, .items = kDepth * kHeight * kWidth})[0]});
}

Image chain(const Image& image) { return gaussian(median(image), {.sigma = 1}); }

Results whole() { return pixels({chain(noise<std::uint16_t>())}); }

Results tiles() {
  // Less than the images in between take.
  const Use small({.memory = 200'000});
  return whole();
}

Image frame(const Image& video, int number) { return select(video, {.z = number}); }
Image smooth(const Image& frame) { return mean(frame); }

Results frame_by_frame() {
  const Image video = noise<std::uint8_t>();
  Results results;
  for (int z = 0; z < kDepth; ++z) results.push_back(copy_pixels(smooth(frame(video, z))));
  return results;
}

Results stream() {
  const Image video = noise<std::uint8_t>();
  Results frames;
  for (int z = 0; z < kDepth; ++z) frames.push_back(copy_pixels(frame(video, z)));
  Stream stream(frame(video, 0).info(),
                [](const Image& each) { return std::vector{smooth(each)}; });
  auto next = frames.begin();
  Results results;
  run_stream(
      stream, [&] { return next == frames.end() ? std::nullopt : std::optional(*next++); },
      [&](Results outputs) { results.push_back(std::move(outputs[0])); });
  return results;
}

}  // namespace

const std::vector<Check>& checks() {
  static const std::vector<Check> kChecks{{"map", map},
                                          {"stencil", stencils},
                                          {"iterate", steps},
                                          {"correlation", correlation},
                                          {"maximum", maximum},
                                          {"rank", rank},
                                          {"fold", fold},
                                          {"histogram", histogram_and_scan},
                                          {"resampling", resampling},
                                          {"footprints", footprints},
                                          {"denoising", denoising},
                                          {"components", components},
                                          {"propagation", propagation},
                                          {"measure", objects},
                                          {"kernel", kernel},
                                          {"tiles", tiles, whole},
                                          {"stream", stream, frame_by_frame}};
  return kChecks;
}

}  // namespace voxmill::cli
