#include "harness/benchmarks/benchmark_cases.h"

#include <cmath>
#include <random>
#include <set>

#include "ops/json/testing.h"

namespace autoscan {
namespace {

// Returns a shape with log-uniform dimensions whose product is about `element_count`.
Shape SampleShape(std::mt19937& random, size_t rank, double element_count) {
  Shape shape;
  for (; rank > 0; --rank) {
    const double exponent =
        rank == 1 ? 1 : (0.5 + std::ldexp(random(), -32)) / static_cast<double>(rank);
    shape.push_back(std::max<int64_t>(std::llround(std::pow(element_count, exponent)), 1));
    element_count /= static_cast<double>(shape.back());
  }
  return shape;
}

Json SampleCase(const std::string& op, std::mt19937& random, double element_count) {
  const auto make_input = [](const Shape& shape) {
    return Json{{"dtype", "f32"}, {"shape", shape}};
  };
  const Shape x = SampleShape(random, op == "MatMul" ? 2 : 3, element_count);
  const Shape image = ConcatShapes({1}, x);
  if (op == "Add") return {{"op", op}, {"inputs", {make_input(image), make_input(image)}}};
  if (op == "MatMul")
    return {{"op", op}, {"inputs", {make_input(x), make_input({x[1], std::min(x[0], x[1])})}}};
  const int64_t kernel_size = 1 + random() % 3;
  const Json window = {{"kernel_shape", {kernel_size, kernel_size}},
                       {"pads", Shape(4, kernel_size / 2)}};
  if (op == "MaxPool") return {{"op", op}, {"inputs", {make_input(image)}}, {"attributes", window}};
  if (op == "Conv")
    return {{"op", op},
            {"inputs", {make_input(image), make_input({x[0], x[0], kernel_size, kernel_size})}},
            {"attributes", window}};
  return {{"op", op}, {"inputs", {make_input(image)}}};
}

}  // namespace

std::set<std::string> GenerateBenchmarkCases(const std::string& op, size_t case_count,
                                             double min_element_count, double max_element_count) {
  std::mt19937 random(std::random_device{}());
  std::set<std::string> cases;
  while (cases.size() < case_count) {
    const std::string case_json =
        SerializeJson(SampleCase(op, random,
                                 min_element_count * std::pow(max_element_count / min_element_count,
                                                              std::ldexp(random(), -32))));
    const auto size = static_cast<double>(GetMaxElementCount(ParseCase(case_json)));
    if (size >= min_element_count && size <= max_element_count) cases.insert(case_json);
  }
  return cases;
}

}  // namespace autoscan
