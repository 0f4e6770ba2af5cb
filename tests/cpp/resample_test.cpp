// The operators that resample and project, against plain loops. The Python tests check the weights.
#include "voxmill/graph/operators/resample.hpp"

#include <cmath>

#include "core/grid.hpp"
#include "passes.hpp"
#include "samples.hpp"
#include "voxmill/graph/operators/project.hpp"

namespace voxmill::test {
namespace {

using expr::Op;
using pattern::Project;
using pattern::Resample;
using pattern::Sampling;
using enum PixelType;
using enum Interpolation;

// Gives the store hook results that count from the start of the output.
std::vector<Bits> finished(Pass pass, const Field& results) {
  pass.offset = {};
  return stored(pass, {results});
}

Field weighed(const Resample& resample, const pattern::TapTable& table, Axis axis,
              const Field& field) {
  return [&resample, table, axis, field](const Index& result) {
    Index at = result;
    at[axis] = table.first[result[axis]];
    if (table.weights.empty()) return field(at);
    const PixelType type = resample.type;
    Bits sum = expr::sample_bits(type, -0.0);
    for (std::int64_t k = 0; k < table.width; ++k, ++at[axis]) {
      const Bits weight = expr::sample_bits(type, table.weights[result[axis] * table.width + k]);
      if (apply(Op::equal, boolean, type, weight, 0) == 0)
        sum = apply(Op::fma, type, type, weight, field(at), sum);
    }
    return sum;
  };
}

Bits strongest(const Resample& resample, const Field& field, Index at) {
  const auto holds = [&](Op op, Bits a, Bits b) {
    return apply(op, boolean, resample.type, a, b) != 0;
  };
  Index best = at;
  for (; at[kC] < resample.channels && holds(Op::equal, field(best), field(best)); ++at[kC]) {
    if (!holds(Op::less_equal, field(at), field(best))) best = at;
  }
  return expr::sample_bits(resample.type, best[kC]);
}

std::vector<Bits> resample_in_loops(const Resample& resample, const Pass& pass) {
  Field field = extended(pass, Border::nearest, 0);
  Box box{{}, pass.domain.shape};
  Box within{{}, pass.output.shape};
  for (const Axis axis : pattern::kResampleOrder) {
    const std::int64_t origin = pass.domain.start[axis];
    box.shape[axis] = pass.output.shape[axis];
    const pattern::TapTable table =
        resample.along(axis).taps(origin + pass.offset[axis], box.shape[axis], origin);
    within.start[axis] = table.begin;
    within.shape[axis] = table.end - table.begin;
    field = tabulate(box, weighed(resample, table, axis, field));
  }
  return finished(pass, [&](const Index& at) {
    if (sample_count(overlap({at, kOneSample}, within).shape) == 0) return resample.outside;
    return resample.argmax ? strongest(resample, field, at) : field(at);
  });
}

std::vector<Bits> project_in_loops(const Project& project, const Pass& pass) {
  const Op op = project.kind == Project::Kind::sum ? Op::add : Op::max;
  const Axis axis = project.axis;
  const PixelType type = project.total_type();
  const Hook term{expr::compile(project.term(expr::input(0, project.type)))};
  return finished(pass, [&](const Index& result) {
    std::vector<Bits> totals(axis == kX ? Project::kLanes : 1);
    if (!pass.tables.empty()) totals[0] = bits_at(pass.tables[0].buffer, result);
    Index at = result;
    at[axis] *= project.block;
    for (std::int64_t k = 0; k < project.block && at[axis] < pass.domain.shape[axis];
         ++k, ++at[axis]) {
      Bits& total = totals[k % totals.size()];
      total = apply(op, type, type, total,
                    evaluate(term, at, pass.domain.start, Border::nearest,
                             evaluate(pass.load, at, pass.domain.start))[0]);
    }
    for (std::size_t k = 1; k < totals.size(); ++k)
      totals[0] = apply(op, type, type, totals[0], totals[k]);
    return totals[0];
  });
}

const Reference<Resample> kResampleReference(&resample_in_loops);
const Reference<Project> kProjectReference(&project_in_loops);

// The pass for one box of the result.
Pass pass_for(const pattern::SharedOperator& op, const expr::Value& load, const Buffer& input,
              const Box& box) {
  const Box domain = op->domain_for(box).value();
  Pass pass = make_pass(op, expr::compile(load), {input.crop(domain)});
  pass.domain = domain;
  pass.offset = relative(box, domain.start).start;
  pass.output.shape = box.shape;
  return pass;
}

Pass resampling(const Buffer& input, PixelType work, const std::array<Sampling, 3>& samplings,
                Box box, bool argmax = false) {
  const auto resample = std::make_shared<Resample>();
  resample->type = work;
  resample->samplings = samplings;
  for (const Axis axis : pattern::kResampleOrder) resample->along(axis).length = input.shape[axis];
  resample->channels = input.shape[kC];
  resample->outside = expr::sample_bits(work, 7);
  resample->argmax = argmax;
  box.shape[kT] = input.shape[kT];
  box.shape[kC] = argmax ? 1 : input.shape[kC];
  return pass_for(resample, convert(expr::input(0, input.type), work), input, box);
}

Pass projection(const Buffer& input, const expr::Value& load, Project::Kind kind, Axis axis,
                std::int64_t block) {
  const auto project = std::make_shared<Project>();
  project->kind = kind;
  project->type = load.type();
  project->axis = axis;
  project->end = input.shape[axis];
  project->block = std::min(block, project->end);
  Box box{{}, input.shape};
  box.shape[axis] = divide_up(project->end, project->block);
  Pass pass = pass_for(project, load, input, box);
  pass.output.type = project->total_type();
  pass.store.program = expr::identity(pass.output.type);
  return pass;
}

// Few values, so that there are ties, and some that are not finite.
Buffer scores(const Shape& shape, Layout layout) {
  const Buffer random = noise(uint8, shape);
  const auto sample = [&](const Index& at) {
    const Bits bits = bits_at(random, at);
    return expr::sample_bits(float32, bits == 0 ? NAN : bits == 1 ? -INFINITY : float(bits % 4));
  };
  return generated(float32, shape, sample, layout);
}

Sampling doubled() { return {.start = -0.25, .step = 0.5, .kind = linear}; }

Sampling smoothed(double step, std::size_t taps) {
  return {.start = 0.3, .step = step, .kind = linear, .smoothing = std::vector(taps, 0.3)};
}

std::vector<Pass> samples() {
  const Buffer volume = noise(uint16, {1, 3, 4, 42, 1});
  const expr::Value word = expr::input(0, uint16);
  Pass continued = projection(volume, word, Project::Kind::maximum, kZ, 3);
  continued.tables.push_back({noise(uint16, continued.output.shape)});
  return {
      resampling(volume, float32, {doubled(), doubled(), smoothed(1.4, 3)}, {{}, {1, 7, 7, 31, 1}}),
      resampling(noise(uint8, {1, 2, 2, 3, 19}, Layout::planar), uint8, {{{}, {}, {.start = -1}}},
                 {{}, {1, 2, 2, 5, 1}}),
      resampling(volume, float32, {{{}, {}, smoothed(4, 11)}}, {{}, {1, 3, 4, 12, 1}}),
      resampling(scores({1, 2, 2, 3, 17}, Layout::dense), float32,
                 {doubled(), doubled(), doubled()}, {{}, {1, 3, 4, 7, 1}}, true),
      continued,
      projection(volume, convert(word, float64), Project::Kind::sum, kX, 42),
  };
}

const Samples kSamples(&samples);

TEST(Resample, ShufflesGathersAndBlendsVoxelsAlongX) {
  std::size_t turn = 0;
  for (const double step : {0.3, 1.0, 1.43, -1.7, 3.5, 9.1}) {
    for (const std::int64_t channels : {1, 3, 17}) {
      const Sampling x{.start = step < 0 ? 152.0 : -2.0,
                       .step = step,
                       .kind = pick(std::array{linear, cubic, lanczos, nearest}, ++turn)};
      const Buffer input = noise(pick(std::array{float32, int16, float64}, turn / 2),
                                 {2, 3, 4, 150, channels}, pick(kLayouts, turn / 3));
      expect_exact(resampling(input, input.type == float64 ? float64 : float32,
                              {doubled(), pick(std::array{doubled(), Sampling{}}, turn / 4), x},
                              {{0, 1, 1, 1, 0}, {1, 6, 6, 90, 1}}));
    }
  }
}

TEST(Resample, TakesLongWindowsAlongEachAxis) {
  for (const Axis axis : pattern::kResampleOrder) {
    std::array<Sampling, 3> samplings;
    samplings[axis - kZ] = smoothed(4.5, 13);
    Box box{{}, {1, 20, 20, 20, 1}};
    box.shape[axis] = 6;
    expect_exact(resampling(noise(uint8, {1, 20, 20, 20, 2}), float32, samplings, box));
  }
}

TEST(Resample, PicksSamplesOfEverySizeWithEveryBorder) {
  std::size_t turn = 0;
  for (const Border border : kBorders) {
    const bool extends = border != Border::constant;
    const Sampling padded{
        .start = -5, .border = extends ? border : Border::nearest, .extends = extends};
    expect_exact(resampling(noise(pick(kKeyTypes, turn), {1, 3, 4, 70, 2}), pick(kKeyTypes, turn),
                            {padded, padded, padded}, {{}, {1, 12, 13, 83, 1}}));
    ++turn;
  }
}

TEST(Resample, FindsTheFirstStrongestChannel) {
  for (const Layout layout : {Layout::planar, Layout::dense}) {
    for (const std::int64_t channels : {1, 3, 37}) {
      expect_exact(resampling(scores({2, 10, 3, 9, channels}, layout), float32,
                              {doubled(), doubled(), doubled()}, {{}, {1, 21, 6, 19, 1}}, true));
    }
  }
}

TEST(Project, ReducesBlocksAlongEachAxis) {
  std::size_t turn = 0;
  for (const Axis axis : kAllAxes) {
    for (const std::int64_t block : {3, 35, 100}) {
      Shape shape{2, 2, 3, 70, pick(std::array{1, 2}, ++turn)};
      shape[axis] = 75;
      const Layout layout = pick(kLayouts, turn + block / 50 * 4);
      const std::int64_t length = axis == kC ? 75 : block;
      expect_exact(projection(noise(float32, shape, layout),
                              convert(expr::input(0, float32), float64) / 3, Project::Kind::sum,
                              axis, length));
      for (const auto kind : {Project::Kind::maximum, Project::Kind::minimum, Project::Kind::argmax,
                              Project::Kind::sum}) {
        const PixelType type =
            pick(std::array{float32, int8, uint16, int32}, turn + std::size_t(kind));
        const Buffer input = type == float32 ? scores(shape, layout) : noise(type, shape, layout);
        expect_exact(projection(input, expr::input(0, type), kind, axis, length));
      }
    }
  }
}

}  // namespace
}  // namespace voxmill::test
