#include "harness/generate/draw_layout.h"

#include <array>

#include "harness/generate/draw_scope.h"

namespace autoscan {
namespace {

struct LayoutForm {
  LayoutKind kind;
  size_t min_rank;
  int weight;
  int block_size = 0;

  // A matrix has no channel axis, so at rank 2 the channels-last form means the transposed order.
  LayoutKind GetKind(size_t rank) const {
    return rank == 2 && kind == kChannelsLast ? kPermuted : kind;
  }
};

// Ordered simplest first. A form falls back to row-major below its `min_rank`.
constexpr auto kLayoutForms = std::to_array<LayoutForm>({{kRowMajor, 0, 5},
                                                         {kChannelsLast, 2, 5},
                                                         {kPermuted, 2, 4},
                                                         {kBlocked, 2, 2, 8},
                                                         {kBlocked, 2, 2, 16},
                                                         {kBlocked, 2, 1, 4},
                                                         {kImage, 4, 0},
                                                         {kAny, 0, 0}});

constexpr auto kGaps = std::to_array<int64_t>({0, 1, 2, 3, 8});

ChoiceKey MakeLayoutKey(std::string_view name, uint32_t operand_number, AxisId axis = {}) {
  return {static_cast<uint32_t>(HashName(name)), axis, operand_number};
}

// Samples an index of kLayoutForms from the allowed forms only, so a backend with few layouts gets
// each of them often.
template <typename Predicate>
int64_t SampleLayoutForm(RandomSource& random, const Predicate& is_allowed) {
  const auto get_weight = [&](int64_t index) {
    return is_allowed(kLayoutForms[index]) ? kLayoutForms[index].weight : 0;
  };
  int total_weight = 0;
  for (int64_t index = 0; index < std::ssize(kLayoutForms); ++index)
    total_weight += get_weight(index);
  if (total_weight == 0) return 0;
  int64_t index = 0;
  for (int64_t remaining_weight = random.SampleUniform(0, total_weight - 1);
       remaining_weight >= get_weight(index);)
    remaining_weight -= get_weight(index++);
  return index;
}

}  // namespace

LayoutDrawer::LayoutDrawer(ChoiceRecorder& recorder, LayoutKinds supported_layouts)
    : recorder_(recorder), supported_layouts_(supported_layouts) {
  if (recorder.random_source() == nullptr) return;
  varies_only_unit_axes_ = recorder.random_source()->SampleBernoulli(0.15);
  if (varies_only_unit_axes_) return;
  prefers_images_ = recorder.random_source()->SampleBernoulli(0.25);
  // Pairs of (row-major probability, copy probability), repeated by weight: all operands row-major,
  // all equal, mostly equal, mostly row-major, and all independent.
  constexpr auto kProbabilityPairs = std::to_array<std::pair<double, double>>({{1, 1},
                                                                               {1, 1},
                                                                               {1, 1},
                                                                               {0, 1},
                                                                               {0, 1},
                                                                               {0, 1},
                                                                               {0, 0.7},
                                                                               {0.6, 0},
                                                                               {0.6, 0},
                                                                               {0.6, 0},
                                                                               {0, 0}});
  std::tie(row_major_probability_, copy_probability_) =
      kProbabilityPairs[recorder.random_source()->SampleUniform(0, kProbabilityPairs.size() - 1)];
}

template <typename Sample>
int64_t LayoutDrawer::Choose(Choice choice, const Sample& sample) {
  choice.value = recorder_.Choose(choice, [&](RandomSource& random) -> int64_t {
    const auto original = std::ranges::find_if(first_operand_choices_, [&](const Choice& other) {
      return other.key.site == choice.key.site && other.key.axis == choice.key.axis;
    });
    return is_copying_first_operand_ && original != first_operand_choices_.end() ? original->value
                                                                                 : sample(random);
  });
  if (choice.key.operand == 1) first_operand_choices_.push_back(choice);
  return choice.value;
}

std::vector<size_t> LayoutDrawer::DrawAxisOrder(int64_t form_index, uint32_t operand_number,
                                                const std::vector<AxisId>& axes) {
  if (kLayoutForms[form_index].kind == kChannelsLast)
    return axes.size() == 2 ? std::vector<size_t>{1, 0} : MakeChannelsLastOrder(axes.size());
  if (kLayoutForms[form_index].kind != kPermuted) return MakeRowMajorOrder(axes.size());
  return DrawOrder(axes, [&](AxisId axis, int64_t preceding_count) {
    return Choose({.key = MakeLayoutKey("layout.order", operand_number, axis),
                   .name = "layout.order",
                   .high = preceding_count},
                  [&](RandomSource& random) {
                    return axes.size() == 2 ? preceding_count
                                            : random.SampleUniform(0, preceding_count);
                  });
  });
}

// A gap on an axis increases its stride. On an axis of size 1 the gap moves no element, so the
// tensor stays dense although its strides are not canonical. Returns an empty shape if every gap is
// 0.
Shape LayoutDrawer::DrawGappedStrides(uint32_t operand_number, const std::vector<size_t>& order,
                                      const Shape& shape, const std::vector<AxisId>& axes) {
  Shape strides(shape.size());
  int64_t stride = 1;
  bool has_gap = false;
  const bool stays_dense =
      std::ranges::contains(shape, 1) && recorder_.random_source() != nullptr &&
      (varies_only_unit_axes_ || recorder_.random_source()->SampleBernoulli(0.4));
  for (size_t i = order.size(); i-- > 0;) {
    const size_t axis = order[i];
    const Choice choice{.key = MakeLayoutKey("layout.gap", operand_number, axes[axis]),
                        .name = "layout.gap",
                        .high = kGaps.size() - 1};
    const int64_t gap = kGaps[Choose(choice, [&](RandomSource& random) {
      const double gap_probability = shape[axis] == 1       ? 0.7
                                     : stays_dense          ? 0
                                     : stride == 1 && i > 0 ? 0.15
                                                            : 0.4;
      return random.SampleBernoulli(gap_probability) ? random.SampleGeometric(1, choice.high) : 0;
    })];
    has_gap |= gap != 0;
    strides[axis] = stride + gap;
    if (shape[axis] > 1) stride = strides[axis] * shape[axis];
  }
  return has_gap ? strides : Shape();
}

void LayoutDrawer::ZeroSomeStrides(uint32_t operand_number, Operand& input,
                                   const std::vector<AxisId>& axes) {
  if (!supported_layouts_[kZeroStrides] ||
      !recorder_.ChooseFlag(MakeLayoutKey("layout.broadcast", operand_number), "layout.broadcast",
                            0.12))
    return;
  Storage storage = ComputeStorage(input.layout, input.shape);
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (recorder_.ChooseFlag(MakeLayoutKey("layout.zero", operand_number, axes[axis]),
                             "layout.zero", 0.5))
      storage.strides[axis] = 0;
  }
  if (storage.blocks.empty() && std::ranges::contains(storage.strides, 0))
    input.layout = {.strides = storage.strides};
}

Layout LayoutDrawer::Draw(uint32_t operand_number, LayoutKinds allowed_layouts,
                          const Operand& tensor, const std::vector<AxisId>& axes) {
  const Shape& shape = tensor.shape;
  // A backend that supports only images gets images, even if the spec does not allow them.
  allowed_layouts =
      supported_layouts_ == 1 << kImage ? supported_layouts_ : allowed_layouts & supported_layouts_;
  if (shape.empty() || (allowed_layouts >> 1).none()) return {};
  RandomSource* const random = recorder_.random_source();
  is_copying_first_operand_ = random != nullptr && random->SampleBernoulli(copy_probability_);
  const bool is_row_major = random != nullptr && random->SampleBernoulli(row_major_probability_);
  // A texel holds f32 or f16 components.
  const bool fits_image = allowed_layouts[kImage] && shape.size() == 4 &&
                          (tensor.dtype == Dtype::kF32 || tensor.dtype == Dtype::kF16);
  const int64_t image_index = std::ssize(kLayoutForms) - 2;
  const int64_t last_index = allowed_layouts[kAny] ? image_index + 1
                             : fits_image          ? image_index
                                                   : image_index - 1;
  const bool is_image =
      random != nullptr && fits_image && prefers_images_ && random->SampleBernoulli(0.9);
  const bool is_backend_packed =
      random != nullptr && allowed_layouts[kAny] && random->SampleBernoulli(0.4);
  is_copying_first_operand_ &= !is_backend_packed && !is_image;
  const auto is_allowed = [&](const LayoutForm& candidate) {
    return allowed_layouts[candidate.GetKind(shape.size())];
  };
  int64_t form_index = Choose(
      {.key = MakeLayoutKey("layout", operand_number), .name = "layout", .high = last_index},
      [&](RandomSource& source) {
        return is_backend_packed                        ? last_index
               : is_image                               ? image_index
               : is_row_major || varies_only_unit_axes_ ? 0
                                                        : SampleLayoutForm(source, is_allowed);
      });
  if (form_index == image_index && !fits_image) form_index = 0;
  if (!is_allowed(kLayoutForms[form_index])) {
    const auto* first_allowed = std::ranges::find_if(kLayoutForms, is_allowed);
    form_index = first_allowed == kLayoutForms.end() ? 0 : first_allowed - kLayoutForms.begin();
  }
  if (shape.size() < kLayoutForms[form_index].min_rank ||
      (form_index == image_index && !fits_image))
    form_index = 0;
  if (kLayoutForms[form_index].kind == kAny) return {"any"};
  if (form_index == image_index) return {"image2d"};

  const std::vector<size_t> order = DrawAxisOrder(form_index, operand_number, axes);
  if (kLayoutForms[form_index].kind == kBlocked) {
    std::string tag = FormatLayoutTag(order)
                          .append(std::to_string(kLayoutForms[form_index].block_size))
                          .append("b");
    tag[1] = 'B';
    return {tag};
  }
  const Choice gapped_choice{
      .key = MakeLayoutKey("layout.gapped", operand_number), .name = "layout.gapped", .high = 1};
  const auto sample_is_gapped = [&](RandomSource& source) -> int64_t {
    return !is_row_major && source.SampleBernoulli(varies_only_unit_axes_ ? 0.6
                                                   : form_index == 0      ? 0.8
                                                                          : 0.2);
  };
  if (allowed_layouts[kGapped] && Choose(gapped_choice, sample_is_gapped) != 0) {
    Shape strides = DrawGappedStrides(operand_number, order, shape, axes);
    if (!strides.empty()) return {.strides = std::move(strides)};
  }
  return std::ranges::is_sorted(order) ? Layout{} : Layout{FormatLayoutTag(order)};
}

}  // namespace autoscan
