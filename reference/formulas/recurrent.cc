// Reference formulas for RNN, GRU and LSTM.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "reference/formulas/row_reductions.h"

namespace autoscan {
namespace {

template <typename Real>
struct Activation {
  std::string name;
  Real alpha = 0;
  Real beta = 0;

  Bounded<Real> operator()(Bounded<Real> x) const {
    if (name == "Sigmoid") return Sigmoid(x);
    if (name == "Tanh") return Tanh(x);
    if (name == "Affine") return x * alpha + beta;
    if (name == "ScaledTanh") return Tanh(x * beta) * alpha;
    if (name == "HardSigmoid")
      return ApplyMonotoneFunction(
          x * alpha + beta, [](Real v) { return std::clamp<Real>(v, 0, 1); }, 0);
    if (name == "Softsign")
      return ApplyMonotoneFunction(x, [](Real v) { return v / (1 + std::abs(v)); }, 4);
    if (name == "Softplus")
      return ApplyMonotoneFunction(x, [](Real v) { return std::log1p(std::exp(v)); }, 6, 8);
    if (name == "Elu")
      return ApplyMonotoneFunction(
          x, [&](Real v) { return v < 0 ? alpha * std::expm1(v) : v; }, 2, 8 * std::abs(alpha));
    if (name == "ThresholdedRelu")
      return ApplyMonotoneFunction(x, [&](Real v) { return v > alpha ? v : 0; }, 0);
    return ApplyMonotoneFunction(x, [&](Real v) { return v < 0 ? alpha * v : v; }, 1);
  }
};

// Returns the node's activation functions. Each function consumes an entry of activation_alpha or
// activation_beta only if it has that parameter.
template <typename Real>
std::vector<Activation<Real>> ParseActivations(const Node& node,
                                               const Value::List& default_activations) {
  static const std::map<std::string, std::vector<Real>> kDefaultParameters = {
      {"Affine", {1, 0}},     {"LeakyRelu", {0.01F}},       {"ThresholdedRelu", {1}},
      {"ScaledTanh", {1, 1}}, {"HardSigmoid", {0.2F, 0.5}}, {"Elu", {1}}};
  Value::List names =
      node["activations"].is_null() ? default_activations : node["activations"].list();
  if (node["activations"].is_null())
    names.insert(names.end(), default_activations.begin(), default_activations.end());
  std::array<size_t, 2> consumed_counts{};
  std::vector<Activation<Real>> activations;
  for (const Value& name : names) {
    Activation<Real>& activation = activations.emplace_back(Activation<Real>{name.string()});
    const auto parameters = kDefaultParameters.find(name.string());
    for (size_t i = 0; parameters != kDefaultParameters.end() && i < parameters->second.size();
         ++i) {
      const Value& attribute = node[i == 0 ? "activation_alpha" : "activation_beta"];
      (i == 0 ? activation.alpha : activation.beta) =
          !attribute.is_null() && consumed_counts[i] < attribute.list().size()
              ? attribute.list()[consumed_counts[i]++].real()
              : parameters->second[i];
    }
  }
  return activations;
}

// The recurrent state of one sequence of the batch, in one direction.
template <typename Real>
class Cell {
 public:
  Cell(const NodeEvaluation<Real>& evaluation, int64_t direction, int64_t state_offset,
       const Activation<Real>* activations)
      : evaluation_(evaluation),
        hidden_size_(evaluation.node["hidden_size"].integer()),
        weight_row_count_(evaluation.inputs[1]->shape[1]),
        direction_(direction),
        activations_(activations),
        clip_(evaluation.node["clip"].is_null() ? HUGE_VAL : evaluation.GetRealAttribute("clip")) {
    for (int64_t j = 0; j < hidden_size_; ++j) {
      hidden.push_back(GetInput(5)[state_offset + j]);
      cell_state.push_back(GetInput(6)[state_offset + j]);
    }
  }

  void AdvanceTimeStep(int64_t input_offset) {
    input_offset_ = input_offset;
    const std::string_view op = evaluation_.node.op->name;
    hidden = op == "LSTM" ? ComputeLstmStep() : op == "GRU" ? ComputeGruStep() : ComputeRnnStep();
    // The state is stored in the tensors' dtype. Its error grows with each time step, and counts as
    // unbounded once it is too large to be informative.
    for (Row<Real>* state : {&hidden, &cell_state}) {
      for (Bounded<Real>& x : *state)
        x = x.error > (1 + std::abs(x.value)) / 4 ? x.AddError(HUGE_VAL)
                                                  : x.AddStorageError(evaluation_.x().dtype);
    }
  }

  Row<Real> hidden;
  Row<Real> cell_state;

 private:
  BoundedInputView<Real> GetInput(size_t i) const {
    return {i < evaluation_.inputs.size() ? evaluation_.inputs[i] : nullptr, evaluation_.precision,
            NonFinitePolicy::kNonFinite};
  }

  void AddInputTerms(int64_t row, BoundedSum<Real>& total) const {
    const int64_t input_size = evaluation_.x().shape[2];
    for (int64_t k = 0; k < input_size; ++k)
      total += GetInput(0)[input_offset_ + k] *
               GetInput(1)[(direction_ * weight_row_count_ + row) * input_size + k];
    total += GetInput(3)[2 * direction_ * weight_row_count_ + row];
  }

  void AddStateTerms(int64_t row, const Row<Real>& state, BoundedSum<Real>& total) const {
    for (int64_t k = 0; k < hidden_size_; ++k)
      total += state[k] * GetInput(2)[(direction_ * weight_row_count_ + row) * hidden_size_ + k];
    total += GetInput(3)[(2 * direction_ + 1) * weight_row_count_ + row];
  }

  Bounded<Real> ApplyActivation(size_t activation_index, Bounded<Real> x) const {
    x.value = std::clamp(x.value, -clip_, clip_);
    return activations_[activation_index](x);
  }

  Bounded<Real> ComputeGate(size_t activation_index, int64_t row, const Row<Real>& state,
                            Bounded<Real> peephole_term = 0) const {
    BoundedSum<Real> total(evaluation_.precision);
    AddInputTerms(row, total);
    AddStateTerms(row, state, total);
    total += peephole_term;
    return ApplyActivation(activation_index, total.GetResult());
  }

  Row<Real> ComputeRnnStep() const {
    Row<Real> next_hidden(hidden_size_);
    for (int64_t j = 0; j < hidden_size_; ++j) next_hidden[j] = ComputeGate(0, j, hidden);
    return next_hidden;
  }

  Row<Real> ComputeGruStep() const {
    Row<Real> reset(hidden_size_);
    Row<Real> gated(hidden_size_);
    for (int64_t j = 0; j < hidden_size_; ++j) {
      reset[j] = ComputeGate(0, hidden_size_ + j, hidden);
      gated[j] = reset[j] * hidden[j];
    }
    Row<Real> next_hidden(hidden_size_);
    for (int64_t j = 0; j < hidden_size_; ++j) {
      BoundedSum<Real> total(evaluation_.precision);
      AddInputTerms(2 * hidden_size_ + j, total);
      if (evaluation_.node["linear_before_reset"].boolean()) {
        BoundedSum<Real> state(evaluation_.precision);
        AddStateTerms(2 * hidden_size_ + j, hidden, state);
        total += reset[j] * state.GetResult();
      } else {
        AddStateTerms(2 * hidden_size_ + j, gated, total);
      }
      const Bounded<Real> update = ComputeGate(0, j, hidden);
      const Bounded<Real> candidate = ApplyActivation(1, total.GetResult());
      // A kernel may compute candidate + update * (hidden - candidate) instead.
      next_hidden[j] = ((1 - update) * candidate + update * hidden[j])
                           .AddError(3 * evaluation_.precision.unit_roundoff *
                                     update.GetMaxMagnitude() * candidate.GetMaxMagnitude());
    }
    return next_hidden;
  }

  Row<Real> ComputeLstmStep() {
    Row<Real> next_hidden(hidden_size_);
    for (int64_t j = 0; j < hidden_size_; ++j) {
      const auto compute_gate = [&](int64_t gate_index) {
        return ComputeGate(
            0, gate_index * hidden_size_ + j, hidden,
            GetInput(7)[(3 * direction_ + gate_index) * hidden_size_ + j] * cell_state[j]);
      };
      const Bounded<Real> input_gate = compute_gate(0);
      const Bounded<Real> forget_gate =
          evaluation_.node["input_forget"].boolean() ? 1 - input_gate : compute_gate(2);
      cell_state[j] =
          (forget_gate * cell_state[j] + input_gate * ComputeGate(1, 3 * hidden_size_ + j, hidden))
              .AddStorageError(evaluation_.x().dtype);
      // ONNX's formula does not clip the cell state, but ONNX's text clips the input of every
      // activation, so the result is unbounded where clipping would change it.
      next_hidden[j] =
          compute_gate(1) * activations_[2](cell_state[j])
                                .AddError(cell_state[j].GetMaxMagnitude() > clip_ ? HUGE_VAL : 0);
    }
    return next_hidden;
  }

  const NodeEvaluation<Real>& evaluation_;
  int64_t hidden_size_;
  int64_t weight_row_count_;
  int64_t direction_;
  const Activation<Real>* activations_;
  Real clip_;
  int64_t input_offset_ = 0;
};

template <typename Real>
void ComputeRecurrence(NodeEvaluation<Real>& evaluation, const Value::List& default_activations) {
  const std::vector<Activation<Real>> activations =
      ParseActivations<Real>(evaluation.node, default_activations);
  const bool is_batch_first = evaluation.node["layout"].boolean();
  const Shape& shape = evaluation.x().shape;
  const int64_t step_count = shape[is_batch_first ? 1 : 0];
  const int64_t batch_size = shape[is_batch_first ? 0 : 1];
  const int64_t direction_count = evaluation.inputs[1]->shape[0];
  const int64_t hidden_size = evaluation.node["hidden_size"].integer();
  // ONNX does not specify the elements of Y past the end of a sequence.
  evaluation.y().error.assign(evaluation.y().value.size(), HUGE_VAL);
  for (int64_t i = 0; i < batch_size * direction_count; ++i) {
    const int64_t b = is_batch_first ? i / direction_count : i % batch_size;
    const int64_t d = is_batch_first ? i % direction_count : i / batch_size;
    const int64_t length = evaluation.inputs[4] != nullptr
                               ? static_cast<int64_t>(evaluation.inputs[4]->value[b])
                               : step_count;
    Cell<Real> cell(evaluation, d, i * hidden_size, &activations[d * default_activations.size()]);
    for (int64_t n = 0; n < length; ++n) {
      const int64_t t =
          d == 1 || evaluation.node["direction"].string() == "reverse" ? length - 1 - n : n;
      const int64_t row = is_batch_first ? b * step_count + t : t * batch_size + b;
      cell.AdvanceTimeStep(row * shape[2]);
      const int64_t y_offset =
          (is_batch_first ? row * direction_count + d : t * direction_count * batch_size + i) *
          hidden_size;
      for (int64_t j = 0; j < hidden_size; ++j)
        StoreBounded(cell.hidden[j], evaluation.y(), y_offset + j);
    }
    for (size_t output_index = 1; output_index < evaluation.outputs.size(); ++output_index) {
      for (int64_t j = 0; j < hidden_size; ++j)
        StoreBounded((output_index == 1 ? cell.hidden : cell.cell_state)[j].AddError(
                         length == 0 ? HUGE_VAL : 0),
                     evaluation.outputs[output_index], i * hidden_size + j);
    }
  }
}

}  // namespace

template <typename Real>
std::vector<Formula<Real>> MakeRecurrentFormulas() {
  using enum ErrorPropagation;
  return {
      {"RNN", [](auto& evaluation) { ComputeRecurrence(evaluation, {"Tanh"}); }, kUnbounded},
      {"GRU", [](auto& evaluation) { ComputeRecurrence(evaluation, {"Sigmoid", "Tanh"}); },
       kUnbounded},
      {"LSTM", [](auto& evaluation) { ComputeRecurrence(evaluation, {"Sigmoid", "Tanh", "Tanh"}); },
       kUnbounded},
  };
}

template std::vector<Formula<double>> MakeRecurrentFormulas();
template std::vector<Formula<long double>> MakeRecurrentFormulas();

}  // namespace autoscan
