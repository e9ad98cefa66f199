#include "ops/definitions/einsum.h"

#include <algorithm>
#include <map>

#include "ops/base/error.h"

namespace autoscan {
namespace {

[[noreturn]] void ThrowEquationError(std::string_view cause) {
  throw InputError("attributes.equation: {}", cause);
}

// Replaces "..." in `term` by `ellipsis_rank` digit labels, which count down to '0' for the last
// axis.
std::string ExpandEllipsis(std::string term, size_t ellipsis_rank) {
  const size_t ellipsis_index = term.find("...");
  if (ellipsis_index != std::string::npos) term.erase(ellipsis_index, 3);
  if (!std::ranges::all_of(term, [](unsigned char c) { return std::isalpha(c) != 0; }))
    ThrowEquationError(fmt::format(
        "a term may contain only letters and at most one \"...\", got \"{}\"", term.substr(0, 40)));
  for (size_t i = 0; ellipsis_index != std::string::npos && i < ellipsis_rank; ++i)
    term.insert(ellipsis_index, 1, static_cast<char>('0' + i));
  return term;
}

std::vector<std::string> ParseInputTerms(std::string left_side, Inputs inputs) {
  std::vector<std::string> terms;
  const int64_t term_count = std::ranges::count(left_side, ',') + 1;
  if (term_count != std::ssize(inputs))
    ThrowEquationError(fmt::format("expected one term for each of the {} input(s), got {}",
                                   inputs.size(), term_count));
  for (const Operand* input : inputs) {
    const std::string term = left_side.substr(0, left_side.find(','));
    left_side.erase(0, term.size() + 1);
    const size_t rank = input->shape.size();
    terms.push_back(ExpandEllipsis(term, rank - std::min(rank, ExpandEllipsis(term, 0).size())));
    if (terms.back().size() != rank)
      ThrowEquationError(
          fmt::format("term \"{}\" does not match its input's rank {}", term.substr(0, 40), rank));
  }
  return terms;
}

}  // namespace

Contraction ParseContraction(std::string equation, Inputs inputs) {
  std::erase(equation, ' ');
  const size_t arrow_index = equation.find("->");
  const std::vector<std::string> terms = ParseInputTerms(equation.substr(0, arrow_index), inputs);
  std::map<char, int64_t> sizes;
  std::string input_labels;
  for (size_t i = 0; i < terms.size(); ++i) {
    input_labels += terms[i];
    for (size_t axis = 0; axis < terms[i].size(); ++axis) {
      int64_t& size = sizes.try_emplace(terms[i][axis], 1).first->second;
      size = BroadcastShapes({size}, {inputs[i]->shape[axis]})[0];
    }
  }
  std::string output = arrow_index == std::string::npos ? "..." : equation.substr(arrow_index + 2);
  for (const auto& [label, size] : sizes) {
    if (arrow_index == std::string::npos && label > '9' &&
        std::ranges::count(input_labels, label) == 1)
      output += label;
  }
  std::string loop_labels =
      ExpandEllipsis(output, std::distance(sizes.begin(), sizes.upper_bound('9')));
  Contraction contraction{.output_rank = loop_labels.size()};
  for (const auto& [label, size] : sizes) {
    if (!loop_labels.contains(label)) loop_labels += label;
  }
  if (loop_labels.size() != sizes.size())
    ThrowEquationError(fmt::format(
        "each label of the output term \"{}\" must be unique and occur in an input term",
        output.substr(0, 40)));
  for (const char label : loop_labels) contraction.sizes.push_back(sizes[label]);
  for (size_t i = 0; i < terms.size(); ++i) {
    const Shape input_strides = ComputeRowMajorStrides(inputs[i]->shape);
    Shape& strides = contraction.strides.emplace_back(loop_labels.size());
    for (size_t axis = 0; axis < input_strides.size(); ++axis)
      strides[loop_labels.find(terms[i][axis])] +=
          inputs[i]->shape[axis] == 1 ? 0 : input_strides[axis];
  }
  return contraction;
}

}  // namespace autoscan
