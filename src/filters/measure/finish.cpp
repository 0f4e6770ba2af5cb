// From the exact totals of the objects to the columns of their table.
#include <limits>
#include <utility>

#include "core/lists.hpp"
#include "filters/measure/exact.hpp"
#include "filters/measure/measure.hpp"
#include "filters/measure/surface.hpp"
#include "filters/measure/values.hpp"

namespace voxmill {
namespace {

using namespace label_rows;
using namespace measuring;

/// What all objects share.
struct Setting {
  const Subject& subject;
  const pattern::PerLabel& totals;
  Fields fields{totals};
  Index frame_strides = totals.frame_strides();
  Space space{subject.grid.geometry, subject.space};
  std::vector<double> weights =
      totals.exits.empty() ? std::vector<double>{} : exit_weights(space, subject.space);
};

/// Some objects in a row, whose columns are written one at a time.
class Objects {
 public:
  /// `starts` has the number of each one's first row, and the end.
  Objects(const Setting& setting, const u64* rows, std::span<const i64> starts)
      : setting_(setting), fields_(setting.fields), count_(std::ssize(starts) - 1) {
    const i64 words = fields_.words();
    const i64 channels = setting.subject.frames.has(kC) ? 1 : setting.totals.shape[kC];
    shapes_.reserve(count_);
    channels_.reserve(count_ * channels + 1);
    for (const u64* row = rows + starts.front() * words; i64 end : starts.subspan(1)) {
      shapes_.push_back(row);
      for (i64 channel = -1; row < rows + end * words; row += words) {
        if (std::exchange(channel, channel_in(row[kTagField])) != channel_in(row[kTagField])) {
          channels_.push_back(row);
        } else if (channel == 0) {
          add_bin(row, starts.back() - starts.front() - count_);
        }
      }
    }
    channels_.push_back(rows + starts.back() * words);
  }

  void write(const Heading& heading, i64 channel, std::byte* to) {
    if (heading.quantity >= Quantity::mean) return write_values(heading, channel, to);
    const Axis axis = heading.axis;
    const int bounds = fields_.at[kBoundFields + std::min<int>(axis, kX)];
    switch (heading.quantity) {
      case Quantity::label:
        return fill_bits(to, heading.type,
                         [&, width = width_of(heading.type), kind = kind_of(heading.type)](i64 k) {
                           return from_order_key(shapes_[k][kLabelField], width, kind);
                         });
      case Quantity::frame:
        return fill<i64>(to, [&](i64 k) { return frame_position(k, axis); });
      case Quantity::count:
        return fill<u64>(to, [&](i64 k) { return shapes_[k][kCountField]; });
      case Quantity::volume:
        return fill<double>(to, [&](i64 k) { return count_of(k) * setting_.space.voxel_volume; });
      case Quantity::centroid:
        return fill<double>(to, [&](i64 k) { return centroid(k, axis); });
      case Quantity::start:
        return fill<u64>(to, [&](i64 k) { return ~shapes_[k][bounds + 1]; });
      case Quantity::stop:
        return fill<u64>(to, [&](i64 k) { return shapes_[k][bounds] + 1; });
      case Quantity::world:
        return fill<double>(to, [&](i64 k) { return world(k, axis); });
      case Quantity::length:
        return fill<double>(to, [&](i64 k) { return ellipsoid(k).lengths[heading.number]; });
      case Quantity::direction:
        return fill<double>(
            to, [&](i64 k) { return ellipsoid(k).directions[heading.number][column_of(axis)]; });
      default:
        return fill<double>(to, [&](i64 k) { return surface(k); });
    }
  }

 private:
  template <class T>
  void fill(std::byte* to, const auto& value) const {
    for (i64 k = 0; k < count_; ++k) reinterpret_cast<T*>(to)[k] = static_cast<T>(value(k));
  }

  void fill_bits(std::byte* to, PixelType type, const auto& bits) const {
    if (size_of(type) == 1) fill<std::uint8_t>(to, bits);
    if (size_of(type) == 2) fill<std::uint16_t>(to, bits);
    if (size_of(type) == 4) fill<std::uint32_t>(to, bits);
    if (size_of(type) == 8) fill<u64>(to, bits);
  }

  /// The last object's shape takes in another row, of which there are at most `most` in all.
  void add_bin(const u64* row, i64 most) {
    const int words = fields_.words();
    if (shapes_.back() == channels_.back()) {
      merged_.reserve(std::min(most, count_) * words);
      merged_.insert(merged_.end(), shapes_.back(), shapes_.back() + words);
      shapes_.back() = &merged_[merged_.size() - words];
    }
    fields_.merge(&merged_[merged_.size() - words], row);
  }

  void write_values(const Heading& heading, i64 channel, std::byte* to) const {
    Values values(fields_, setting_.totals.value_type);
    const i64 channels = (std::ssize(channels_) - 1) / count_;
    const auto of = [&](i64 k) -> const Values& {
      values.look_at(channels_[k * channels + channel], channels_[k * channels + channel + 1]);
      return values;
    };
    const auto fill_sums = [&]<class T>(T /*zero*/) {
      using Limits = std::numeric_limits<T>;
      fill<T>(to, [&](i64 k) {
        return std::clamp<long double>(of(k).sum(), Limits::min(), Limits::max());
      });
    };
    switch (heading.quantity) {
      case Quantity::mean:
        return fill<double>(to, [&](i64 k) { return of(k).mean(); });
      case Quantity::std:
        return fill<double>(to, [&](i64 k) { return std::sqrt(of(k).variance()); });
      case Quantity::variance:
        return fill<double>(to, [&](i64 k) { return of(k).variance(); });
      case Quantity::sum:
        if (is_float(heading.type)) return fill<double>(to, [&](i64 k) { return of(k).sum(); });
        return is_signed(heading.type) ? fill_sums(i64{}) : fill_sums(u64{});
      default:
        return fill_bits(to, heading.type,
                         [&](i64 k) { return of(k).extreme(heading.quantity == Quantity::min); });
    }
  }

  double count_of(i64 k) const {
    return static_cast<double>(static_cast<i64>(shapes_[k][kCountField]));
  }

  Exact::Words field(i64 k, int number) const {
    return {shapes_[k] + fields_.at[number], shapes_[k] + fields_.at[number + 1]};
  }

  i64 frame_position(i64 k, Axis axis) const {
    const i64 stride = setting_.frame_strides[axis];
    return stride == 0 ? 0 : frame_in(shapes_[k][kTagField]) / stride % setting_.totals.shape[axis];
  }

  double centroid(i64 k, Axis axis) const {
    const Exact::Words sum = field(k, kPositionFields + int{axis});
    const double above = sum.size() > 1 ? static_cast<double>(sum[1]) * 0x1p64 : 0;
    return (above + static_cast<double>(sum[0])) / count_of(k);
  }

  double world(i64 k, Axis axis) const {
    const auto& row = setting_.subject.grid.geometry.affine[column_of(axis)];
    double position = row[3];
    for (const Axis along : {kZ, kY, kX}) {
      if (row[column_of(along)] == 0) continue;
      position += row[column_of(along)] * (setting_.subject.over.has(along)
                                               ? centroid(k, along)
                                               : static_cast<double>(frame_position(k, along)));
    }
    return position;
  }

  double surface(i64 k) const {
    double area = 0;
    for (const u64* exits = field(k, kExitsField).data(); const double weight : setting_.weights)
      area += weight * static_cast<double>(static_cast<i64>(*exits++));
    return area;
  }

  Square covariance(i64 k) const {
    const std::vector<Axis>& axes = setting_.subject.space;
    const auto exact = [&](int number) { return Exact(4, field(k, number)); };
    Square result{};
    for (std::size_t b = 0; b < axes.size() && shapes_[k][kCountField] > 1; ++b) {
      for (std::size_t a = 0; a <= b; ++a) {
        const long double scatter = Exact::scatter(
            shapes_[k][kCountField], exact(kPositionFields + int{axes[a]}),
            exact(kPositionFields + int{axes[b]}), exact(product_field(axes[a], axes[b])));
        result[a][b] = result[b][a] = static_cast<double>(scatter) / (count_of(k) * count_of(k));
      }
    }
    return result;
  }

  const Ellipsoid& ellipsoid(i64 k) {
    if (k == std::ssize(ellipsoids_))
      ellipsoids_.push_back(setting_.space.ellipsoid(covariance(k)));
    return ellipsoids_[k];
  }

  const Setting& setting_;
  const Fields& fields_;
  i64 count_;
  /// For each object a row with all its samples, which is in `merged_` if it has several bins.
  std::vector<const u64*> shapes_;
  std::vector<u64> merged_;
  /// The first row of each object's each channel, and the end.
  std::vector<const u64*> channels_;
  std::vector<Ellipsoid> ellipsoids_;
};

}  // namespace

Columns Measurement::finish(const Buffer& rows) const {
  const Setting setting{subject_, totals_};
  const int words = setting.fields.words();
  const u64* const all = rows.data<u64>();
  const Buffer groups = group_starts(rows.shape[kY], [&](i64 k) {
    const u64* const row = all + k * words;
    const u64* const before = row - words;
    return row[kLabelField] == before[kLabelField] &&
           frame_in(row[kTagField]) == frame_in(before[kTagField]);
  });
  const i64 count = groups.shape[kX] - 1;
  Columns table;
  for (const Heading& heading : headings_)
    table.columns.push_back({heading.name, allocate_host(heading.type, {1, 1, 1, count, 1})});

  const i64 stretch = totals_.products.empty() ? 2048 : 128;
  in_stretches(count, stretch, [&](i64 /*part*/, i64 first, i64 end) {
    Objects objects(setting, all, {groups.data<i64>() + first, groups.data<i64>() + end + 1});
    for (std::size_t k = 0; k < headings_.size(); ++k) {
      objects.write(headings_[k], headings_[k].number - first_channel_,
                    table.columns[k].values.address({0, 0, 0, first, 0}));
    }
  });
  return table;
}

}  // namespace voxmill
