// Reference formulas for reductions and for other operators that process rows along an axis.
#include <algorithm>
#include <cmath>

#include "reference/formulas/row_reductions.h"

namespace autoscan {
namespace {

template <typename Real>
RowLayout MakeRowLayout(const NodeEvaluation<Real>& evaluation) {
  return {evaluation.x().shape, ComputeReduction(evaluation.node, evaluation.operands)};
}

// Sums compute_term(x) over each row. The sum is exact for small integers.
template <typename Real, typename Function>
void SumRows(NodeEvaluation<Real>& evaluation, int64_t term_rounding_count,
             const Function& compute_term) {
  const RowLayout rows = MakeRowLayout(evaluation);
  std::vector<Real> terms = evaluation.x().value;
  std::ranges::transform(terms, terms.begin(), compute_term);
  const std::vector<Real> term_magnitudes = ComputeMagnitudes(terms);
  std::vector<Real> magnitudes(rows.starts.size());
  for (size_t i = 0; i < rows.starts.size(); ++i) {
    Real sum = 0;
    Real magnitude = 0;
    for (const int32_t offset : rows.steps) {
      sum += terms[rows.starts[i] + offset];
      magnitude += term_magnitudes[rows.starts[i] + offset];
    }
    evaluation.y().value[i] = sum;
    magnitudes[i] = magnitude;
  }
  BoundSums(evaluation, std::move(magnitudes),
            {std::max<int64_t>(std::ssize(rows.steps) - 1, 0) + term_rounding_count});
}

template <typename Real, typename Function>
void ReduceRows(NodeEvaluation<Real>& evaluation, const Function& reduce_row) {
  MakeRowLayout(evaluation)
      .ForEachRow(
          BoundedInputView(evaluation.inputs[0], evaluation.precision, NonFinitePolicy::kNone),
          [&](size_t i, const Row<Real>& row) {
            StoreBounded(reduce_row(row, evaluation.precision), evaluation.y(), i);
          });
}

template <typename Real>
void ReduceToNorm(NodeEvaluation<Real>& evaluation) {
  const Real p = evaluation.node["p"].is_null() ? 2 : evaluation.GetRealAttribute("p");
  ReduceRows(evaluation, [=](const Row<Real>& row, const Precision& precision) {
    return ComputeNorm(row, precision, p);
  });
}

template <typename Real>
Bounded<Real> ReduceRowToLogSum(const Row<Real>& row, const Precision& precision) {
  return Log(ComputeSum(row, precision));
}

template <typename Real>
Bounded<Real> ReduceRowToLogSumExp(const Row<Real>& row, const Precision& precision) {
  auto [maximum, logarithm] = ComputeLogSumExp(row, precision);
  // A kernel that subtracts an infinite maximum returns NaN, but ONNX's function body does not
  // subtract the maximum.
  if (logarithm.value == HUGE_VAL) logarithm.error = HUGE_VAL;
  return logarithm + maximum;
}

template <typename Real, bool IsMaximum>
void ReduceToExtremum(NodeEvaluation<Real>& evaluation) {
  const RowLayout rows = MakeRowLayout(evaluation);
  ExtremumAccumulator<Real> extrema(evaluation, IsMaximum);
  for (size_t i = 0; i < rows.starts.size(); ++i) {
    for (const int32_t offset : rows.steps)
      extrema.Add(i, evaluation.x().value[rows.starts[i] + offset]);
  }
  extrema.AddNanAlternatives();
}

// Computes ArgMax or ArgMin. In a row that contains NaN, the index of any NaN is accepted, as is
// the index of the extremum of the other elements.
template <typename Real, bool IsMaximum>
void FindExtremumIndex(NodeEvaluation<Real>& evaluation) {
  const RowLayout rows = MakeRowLayout(evaluation);
  const std::vector<Real>& x = evaluation.x().value;
  const bool is_last_index_selected = evaluation.node["select_last_index"].boolean();
  for (size_t i = 0; i < rows.starts.size(); ++i) {
    Real extremum = NAN;
    for (size_t k = 0; k < rows.steps.size(); ++k) {
      const Real value = x[rows.starts[i] + rows.steps[k]];
      if (!std::isnan(extremum) && !(IsMaximum ? value > extremum : value < extremum) &&
          !(is_last_index_selected && value == extremum))
        continue;
      extremum = value;
      evaluation.y().value[i] = k;
    }
  }
  if (std::ranges::none_of(x, [](Real value) { return std::isnan(value); })) return;
  evaluation.y().is_alternative_result = [rows, x](size_t i, Real actual) {
    return actual >= 0 && actual < rows.steps.size() &&
           std::isnan(x[rows.starts[i] + rows.steps[static_cast<size_t>(actual)]]);
  };
}

// Equal elements are ordered by ascending index. If `sorted` is 0, each output position may hold
// any of the K selected elements.
template <typename Real>
void TopK(NodeEvaluation<Real>& evaluation) {
  const size_t axis = GetAxisAttribute(evaluation.node, evaluation.x().shape.size());
  const RowLayout input_rows(evaluation.x().shape, axis);
  const RowLayout output_rows(evaluation.y().shape, axis);
  const Real sign = evaluation.node["largest"].boolean() ? -1 : 1;
  std::vector<std::pair<Real, size_t>> row(input_rows.steps.size());
  for (size_t i = 0; i < input_rows.starts.size(); ++i) {
    for (size_t k = 0; k < row.size(); ++k)
      row[k] = {sign * evaluation.x().value[input_rows.starts[i] + input_rows.steps[k]], k};
    const bool has_nan =
        std::ranges::any_of(row, [](const auto& entry) { return std::isnan(entry.first); });
    if (!has_nan) std::ranges::sort(row);
    for (size_t k = 0; k < output_rows.steps.size(); ++k) {
      const size_t index = output_rows.starts[i] + output_rows.steps[k];
      for (BoundedTensor<Real>& output : evaluation.outputs) {
        output.value[index] = &output == &evaluation.y() ? sign * row[k].first : row[k].second;
        if (has_nan) output.SetUnbounded(index);
      }
    }
  }
  if (evaluation.node["sorted"].boolean()) return;
  for (BoundedTensor<Real>& output : evaluation.outputs) {
    const auto get_row_start = [split = SplitAtAxis(output.shape, axis)](size_t i) {
      return i - i / split.inner % split.length * split.inner;
    };
    std::vector<std::pair<size_t, Real>> selected_elements;
    for (size_t i = 0; i < output.value.size(); ++i) {
      if (!std::isnan(output.value[i]))
        selected_elements.emplace_back(get_row_start(i), output.value[i]);
    }
    std::ranges::sort(selected_elements);
    output.is_alternative_result =
        [get_row_start, selected_elements = std::move(selected_elements)](size_t i, Real actual) {
          return !std::isnan(actual) &&
                 std::binary_search(selected_elements.begin(), selected_elements.end(),
                                    std::pair(get_row_start(i), actual));
        };
  }
}

template <typename Real, bool IsProduct>
void ComputePrefixScan(NodeEvaluation<Real>& evaluation) {
  RowLayout rows(evaluation.x().shape,
                 NormalizeAxis(static_cast<int64_t>(evaluation.inputs[1]->value[0]),
                               evaluation.x().shape.size()));
  if (evaluation.node["reverse"].boolean()) std::ranges::reverse(rows.steps);
  const bool is_exclusive = evaluation.node["exclusive"].boolean();
  rows.ForEachRow(
      BoundedInputView(evaluation.inputs[0], evaluation.precision, NonFinitePolicy::kNone),
      [&](size_t i, const Row<Real>& row) {
        std::conditional_t<IsProduct, BoundedProduct<Real>, BoundedSum<Real>> accumulator(
            evaluation.precision);
        for (size_t k = 0; k < row.size(); ++k) {
          if (is_exclusive)
            StoreBounded(accumulator.GetResult(), evaluation.y(), rows.starts[i] + rows.steps[k]);
          if constexpr (IsProduct) {
            accumulator *= row[k];
          } else {
            accumulator += row[k];
          }
          if (!is_exclusive)
            StoreBounded(accumulator.GetResult(), evaluation.y(), rows.starts[i] + rows.steps[k]);
        }
      });
}

}  // namespace

template <typename Real>
std::vector<Formula<Real>> MakeReduceFormulas() {
  using enum ErrorPropagation;
  return {
      {"ReduceSum", [](auto& evaluation) { SumRows(evaluation, 0, std::identity()); }, kMonotone},
      {"ReduceL1",
       [](auto& evaluation) { SumRows(evaluation, 0, [](Real x) { return std::abs(x); }); },
       kUnbounded},
      {"ReduceSumSquare",
       [](auto& evaluation) { SumRows(evaluation, 1, [](Real x) { return x * x; }); }, kUnbounded},
      {"ReduceMean", [](auto& evaluation) { ReduceRows(evaluation, ComputeMean<Real>); },
       kMonotone},
      {"GlobalAveragePool", [](auto& evaluation) { ReduceRows(evaluation, ComputeMean<Real>); },
       kMonotone},
      {"ReduceProd", [](auto& evaluation) { ReduceRows(evaluation, ComputeProduct<Real>); },
       kUnbounded},
      {"ReduceLogSum", [](auto& evaluation) { ReduceRows(evaluation, ReduceRowToLogSum<Real>); },
       kUnbounded},
      {"ReduceLogSumExp",
       [](auto& evaluation) { ReduceRows(evaluation, ReduceRowToLogSumExp<Real>); }, kUnbounded},
      {"ReduceL2", ReduceToNorm<Real>, kUnbounded},
      {"GlobalLpPool", ReduceToNorm<Real>, kUnbounded},
      {"ReduceMax", ReduceToExtremum<Real, true>, kMonotone},
      {"GlobalMaxPool", ReduceToExtremum<Real, true>, kMonotone},
      {"ReduceMin", ReduceToExtremum<Real, false>, kMonotone},
      {"ArgMax", FindExtremumIndex<Real, true>, kUnbounded},
      {"ArgMin", FindExtremumIndex<Real, false>, kUnbounded},
      {"TopK", TopK<Real>, kUnbounded},
      {"CumSum", ComputePrefixScan<Real, false>, kUnbounded},
      {"CumProd", ComputePrefixScan<Real, true>, kUnbounded},
  };
}

template std::vector<Formula<double>> MakeReduceFormulas();
template std::vector<Formula<long double>> MakeReduceFormulas();

}  // namespace autoscan
