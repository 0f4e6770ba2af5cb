#include "reference.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

#include "voxmill/expr/value.hpp"

namespace voxmill::test {

using expr::Op;

/// Steps back inside one reflection or period at a time.
std::optional<Index> inside(Index at, const Shape& shape, Border border) {
  for (const Axis axis : kAllAxes) {
    const std::int64_t last = shape[axis] - 1;
    for (std::int64_t& i = at[axis]; i < 0 || i > last;) {
      if (border == Border::constant) return std::nullopt;
      if (border == Border::nearest || last == 0) {
        i = i < 0 ? 0 : last;
      } else if (border == Border::wrap) {
        i += i < 0 ? last + 1 : -last - 1;
      } else {
        const int repeated = border == Border::reflect ? 1 : 0;
        i = i < 0 ? -i - repeated : 2 * last + repeated - i;
      }
    }
  }
  return at;
}

std::int64_t place_in(const Box& box, const Index& at) {
  std::int64_t place = 0;
  for (const Axis axis : kAllAxes) place = place * box.shape[axis] + at[axis] - box.start[axis];
  return place;
}

Box grown(Box box, const Index& radius) {
  for (const Axis axis : kAllAxes) {
    box.start[axis] -= radius[axis];
    box.shape[axis] += 2 * radius[axis];
  }
  return box;
}

Field tabulate(const Box& box, const Field& field) {
  std::vector<Bits> table;
  each_position(box, [&](const Index& at) { table.push_back(field(at)); });
  return [box, table = std::move(table)](const Index& at) { return table[place_in(box, at)]; };
}

std::vector<Bits> evaluate(const Hook& hook, const Index& at, const Index& origin, Border border,
                           const std::vector<Bits>& results) {
  std::vector<Bits> values;
  values.reserve(hook.program.code.size());
  for (const auto& [op, type, operands, offset, immediate] : hook.program.code) {
    if (op == Op::constant || op == Op::parameter) {
      values.push_back(immediate);
    } else if (op == Op::index) {
      values.push_back(origin[immediate] + at[immediate]);
    } else if (op == Op::input && immediate < results.size()) {
      values.push_back(results[immediate]);
    } else if (op == Op::input) {
      const Buffer& input = hook.inputs[immediate - results.size()];
      Index from = at;
      for (const Axis axis : kAllAxes) from[axis] += offset[axis];
      values.push_back(bits_at(input, inside(from, input.shape, border).value()));
    } else {
      const PixelType from = hook.program.code[operands[operand_count(op) - 1]].type;
      std::array<Bits, 3> given{};
      for (int i = 0; i < operand_count(op); ++i) given[i] = values[operands[i]];
      values.push_back(apply(op, type, from, given[0], given[1], given[2]));
    }
  }
  std::vector<Bits> outputs;
  for (const std::int32_t output : hook.program.outputs) outputs.push_back(values[output]);
  return outputs;
}

Field extended(const Pass& pass, Border border, Bits outside) {
  const Field loaded = tabulate({{}, pass.domain.shape},
                                [&](const Index& at) { return evaluate(pass.load, at)[0]; });
  return [=, shape = pass.domain.shape](const Index& at) {
    const std::optional<Index> from = inside(at, shape, border);
    return from ? loaded(*from) : outside;
  };
}

std::vector<Bits> stored(const Pass& pass, const std::vector<Field>& results) {
  std::vector<Bits> output;
  each_position({pass.offset, pass.output.shape}, [&](Index at) {
    std::vector<Bits> values;
    values.reserve(results.size());
    for (const Field& result : results) values.push_back(result(at));
    for (const Axis axis : kAllAxes) at[axis] -= pass.offset[axis];
    output.push_back(evaluate(pass.store, at, {}, Border::nearest, values)[0]);
  });
  return output;
}

namespace {

std::vector<Bits> run(const pattern::Stencil& stencil, const Pass& pass) {
  Hook load = pass.load;
  const Field step = [&](const Index& at) {
    return evaluate(load, at, pass.domain.start, stencil.border)[0];
  };
  for (int done = 1; done < stencil.steps; ++done) {
    const Buffer field = allocate_host(pass.output.type, pass.domain.shape);
    each_position({{}, field.shape}, [&](const Index& at) {
      const Bits bits = step(at);
      std::memcpy(field.address(at), &bits, size_of(field.type));
    });
    load.inputs[0] = field;
  }
  std::vector<Bits> output;
  each_position({pass.offset, pass.output.shape},
                [&](const Index& at) { output.push_back(step(at)); });
  return output;
}

Field filtered(const pattern::Lines& lines, const pattern::Window& window, Axis axis,
               const Box& box, const Field& field) {
  std::vector<Bits> weights;
  for (const double weight : window.weights)
    weights.push_back(expr::sample_bits(lines.type, weight));
  return tabulate(box, [&](Index at) {
    at[axis] -= window.radius;
    Bits result = 0;
    for (std::int64_t k = 0; k <= 2 * window.radius; ++k, ++at[axis]) {
      result = lines.kind == pattern::Lines::Kind::maximum
                   ? std::max(result, field(at))
                   : apply(k == 0 ? Op::multiply : Op::fma, lines.type, lines.type, weights[k],
                           field(at), result);
    }
    return result;
  });
}

std::vector<Bits> run(const pattern::Lines& lines, const Pass& pass) {
  std::vector<Field> results(lines.terms.size(), extended(pass, lines.border, lines.outside));
  for (std::size_t k = 0; k < results.size(); ++k) {
    const pattern::Separable& term = lines.terms[k];
    Index halo{term[kT].radius, term[kZ].radius, term[kY].radius, term[kX].radius, 0};
    for (const Axis axis : pattern::kLineOrder) {
      if (!term[axis].active()) continue;
      halo[axis] = 0;
      const Box box = grown({pass.offset, pass.output.shape}, halo);
      results[k] = filtered(lines, term[axis], axis, box, results[k]);
    }
  }
  return stored(pass, results);
}

std::vector<Bits> run(const pattern::Rank& rank, const Pass& pass) {
  const Field field = extended(pass, rank.border, rank.outside);
  return stored(pass, {[&](const Index& centre) {
                  std::vector<Bits> keys;
                  std::size_t place = 0;
                  each_position(grown({centre, kOneSample}, rank.radius), [&](const Index& at) {
                    if (rank.footprint.empty() || rank.footprint[place++] != 0)
                      keys.push_back(field(at));
                  });
                  std::nth_element(keys.begin(), keys.begin() + rank.rank, keys.end());
                  return keys[rank.rank];
                }});
}

std::vector<Bits> run(const pattern::Scan& /*scan*/, const Pass& pass) {
  std::vector<Bits> output;
  each_position({{}, pass.domain.shape}, [&](const Index& at) {
    const Bits before = at[kX] == 0 ? 0 : output[output.size() - pass.domain.shape[kC]];
    output.push_back(before + evaluate(pass.load, at, pass.domain.start)[0]);
  });
  return output;
}

/// Where result `k` for the sample `at` lies in a reduction's table.
std::int64_t place_in_table(const Pass& pass, Axes over, Index at, std::int64_t k) {
  for (const Axis axis : over.list()) at[axis] = 0;
  at[kY] = 0;
  at[kX] = k;
  return place_in({{}, pass.output.shape}, at);
}

std::vector<Bits> run(const pattern::Fold& fold, const Pass& pass) {
  constexpr std::array<Op, 3> kOps{Op::add, Op::min, Op::max};
  constexpr PixelType kTotal = PixelType::int64;
  std::vector<Bits> table;
  each_position({{}, pass.output.shape},
                [&](const Index& at) { table.push_back(neutral(fold.kinds[at[kX]])); });
  each_position({{}, pass.domain.shape}, [&](const Index& at) {
    const std::vector<Bits> values = evaluate(pass.load, at, pass.domain.start);
    for (std::int64_t k = 0; k < std::ssize(values); ++k) {
      Bits& total = table[place_in_table(pass, fold.over, at, k)];
      total = apply(kOps.at(static_cast<int>(fold.kinds[k])), kTotal, kTotal, total,
                    apply(Op::convert, kTotal, pass.load.program.type(k), values[k]));
    }
  });
  return table;
}

std::vector<Bits> run(const pattern::Histogram& histogram, const Pass& pass) {
  std::vector<Bits> table(sample_count(pass.output.shape));
  each_position({{}, pass.domain.shape}, [&](const Index& at) {
    const auto bin =
        static_cast<std::int64_t>(apply(Op::convert, PixelType::int64, pass.load.program.type(),
                                        evaluate(pass.load, at, pass.domain.start)[0]));
    if (bin >= 0 && bin < histogram.bins) ++table[place_in_table(pass, histogram.over, at, bin)];
  });
  return table;
}

std::vector<Bits> run(const pattern::SharedOperator& given, const Pass& pass) {
  return References::call(*given, pass);
}

}  // namespace

void each_position(const Box& box, const std::function<void(const Index&)>& function) {
  Index at = box.start;
  for (std::int64_t left = sample_count(box.shape); left > 0; --left) {
    function(at);
    for (int axis = kC; axis >= 0 && ++at[axis] == box.start[axis] + box.shape[axis]; --axis) {
      at[axis] = box.start[axis];
    }
  }
}

Bits bits_at(const Buffer& buffer, const Index& position) {
  Bits bits = 0;
  std::memcpy(&bits, buffer.address(position), size_of(buffer.type));
  return bits;
}

std::vector<Bits> reference(const Pass& pass) {
  return std::visit([&](const auto& pattern) { return run(pattern, pass); }, pass.pattern);
}

}  // namespace voxmill::test
