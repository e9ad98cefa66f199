// Definitions of the elementwise operators.

#include "ops/base/error.h"
#include "ops/definitions/registry.h"
#include "ops/graph/operator.h"

namespace autoscan {
namespace {

Shape BroadcastInputShapes(Inputs inputs) {
  Shape shape = inputs[0]->shape;
  for (const Operand* input : inputs.subspan(1)) shape = BroadcastShapes(shape, input->shape);
  return shape;
}

InferenceResult InferArithmetic(Node& /*node*/, Inputs inputs, int /*opset*/) {
  return {{{inputs[0]->dtype, BroadcastInputShapes(inputs)}}};
}

InferenceResult InferPredicate(Node& /*node*/, Inputs inputs, int /*opset*/) {
  return {{{Dtype::kBool, BroadcastInputShapes(inputs)}}};
}

InferenceResult InferWhere(Node& /*node*/, Inputs inputs, int /*opset*/) {
  return {{{inputs[1]->dtype, BroadcastInputShapes(inputs)}}};
}

InferenceResult InferMod(Node& node, Inputs inputs, int opset) {
  if (IsFloat(inputs[0]->dtype) && !node["fmod"].boolean())
    throw InputError("attributes.fmod: must be 1 for the float dtype {}, got 0",
                     GetName(inputs[0]->dtype));
  return InferArithmetic(node, inputs, opset);
}

InferenceResult InferPRelu(Node& node, Inputs inputs, int opset) {
  RequireBroadcastTo(inputs[1], inputs[0]->shape);
  return InferSameAsInput(node, inputs, opset);
}

InferenceResult InferClip(Node& node, Inputs inputs, int opset) {
  for (const Operand* bound : inputs.subspan(1)) RequireShape(bound, {});
  return InferSameAsInput(node, inputs, opset);
}

InferenceResult InferCast(Node& node, Inputs inputs, int /*opset*/) {
  return {{{GetDtypeAttribute(node, "to"), inputs[0]->shape}}};
}

InferenceResult InferCastLike(Node& /*node*/, Inputs inputs, int /*opset*/) {
  return {{{inputs[1]->dtype, inputs[0]->shape}}};
}

InferenceResult InferBitCast(Node& node, Inputs inputs, int opset) {
  RequireDtype(GetDtypeInfo(GetDtypeAttribute(node, "to")).byte_count ==
                   GetDtypeInfo(inputs[0]->dtype).byte_count,
               *inputs[0]);
  return InferCast(node, inputs, opset);
}

// ONNX names the tensors of a unary operator either X and Y, or input and output.
Operator MakeUnaryXy(std::string_view name, int first_opset,
                     std::vector<AttributeInfo> attributes = {},
                     TypeConstraint types = kFloatTypes) {
  return {name, first_opset, {{"X", types}}, {"Y"}, std::move(attributes), InferSameAsInput};
}

Operator MakeUnaryInputOutput(std::string_view name, int first_opset,
                              std::vector<AttributeInfo> attributes = {},
                              TypeConstraint types = kFloatTypes) {
  return {name,       first_opset,           {{"input", types}},
          {"output"}, std::move(attributes), InferSameAsInput};
}

Operator MakeBinary(std::string_view name, int first_opset, TypeConstraint types = kNumericTypes,
                    decltype(Operator::infer) infer = InferArithmetic) {
  return {name, first_opset, {{"A", types}, {"B", types}}, {"C"}, {}, infer};
}

}  // namespace

std::vector<Operator> MakeElementwiseOperators() {
  const AttributeInfo saturate = MakeFlagAttribute("saturate", 1).LimitToOpsets(19);
  const AttributeInfo round_mode =
      MakeEnumAttribute("round_mode", {"up", "down", "nearest"}).LimitToOpsets(24);
  return {
      MakeUnaryXy("Relu", 6, {}, kSignedTypes),
      MakeUnaryXy("Abs", 6, {}, kNumericTypes),
      MakeUnaryXy("Neg", 6, {}, kSignedTypes),
      MakeUnaryInputOutput("Sign", 9, {}, kNumericTypes),
      MakeUnaryXy("Ceil", 6),
      MakeUnaryXy("Floor", 6),
      MakeUnaryXy("Round", 11),
      MakeUnaryXy("Reciprocal", 6),
      MakeUnaryXy("Sqrt", 6),
      MakeUnaryInputOutput("Exp", 6),
      MakeUnaryInputOutput("Log", 6),
      MakeUnaryInputOutput("Erf", 9),
      MakeUnaryInputOutput("Sin", 7),
      MakeUnaryInputOutput("Cos", 7),
      MakeUnaryInputOutput("Tan", 7),
      MakeUnaryInputOutput("Asin", 7),
      MakeUnaryInputOutput("Acos", 7),
      MakeUnaryInputOutput("Atan", 7),
      MakeUnaryInputOutput("Sinh", 9),
      MakeUnaryInputOutput("Cosh", 9),
      MakeUnaryInputOutput("Tanh", 6),
      MakeUnaryInputOutput("Asinh", 9),
      MakeUnaryInputOutput("Acosh", 9),
      MakeUnaryInputOutput("Atanh", 9),
      MakeUnaryXy("Sigmoid", 6),
      MakeUnaryXy("Softplus", 1),
      MakeUnaryInputOutput("Softsign", 1),
      MakeUnaryXy("Mish", 18),
      MakeUnaryXy("HardSwish", 14),
      MakeUnaryXy("HardSigmoid", 6,
                  {MakeFloatAttribute("alpha", 0.2F), MakeFloatAttribute("beta", 0.5F)}),
      MakeUnaryXy("LeakyRelu", 6, {MakeFloatAttribute("alpha", 0.01F)}),
      MakeUnaryXy("ThresholdedRelu", 10, {MakeFloatAttribute("alpha", 1)}),
      MakeUnaryXy("Elu", 6, {MakeFloatAttribute("alpha", 1)}),
      MakeUnaryXy("Celu", 12, {MakeFloatAttribute("alpha", 1)}, kFloat32Type),
      MakeUnaryXy(
          "Selu", 6,
          {MakeFloatAttribute("alpha", 1.6732632F), MakeFloatAttribute("gamma", 1.050701F)}),
      MakeUnaryXy("Swish", 24, {MakeFloatAttribute("alpha", 1)}),
      MakeUnaryXy("Gelu", 20, {MakeEnumAttribute("approximate", {"none", "tanh"})}),
      MakeUnaryInputOutput("Shrink", 9,
                           {MakeFloatAttribute("bias", 0), MakeFloatAttribute("lambd", 0.5F)},
                           kNumericTypes),
      MakeUnaryXy("Not", 1, {}, kBoolType),
      MakeUnaryXy("BitwiseNot", 18, {}, kIntegerTypes),
      {"IsNaN", 9, {{"X", kFloatTypes}}, {"Y"}, {}, InferPredicate},
      {"IsInf",
       10,
       {{"X", kFloatTypes}},
       {"Y"},
       {MakeFlagAttribute("detect_negative", 1), MakeFlagAttribute("detect_positive", 1)},
       InferPredicate},
      {"Cast",
       6,
       {{"input"}},
       {"output"},
       {MakeIntAttribute("to").MakeRequired(), saturate, round_mode},
       InferCast},
      {"CastLike",
       15,
       {{"input"}, {"target_type", kAllTypes.WithTypeVariable()}},
       {"output"},
       {saturate, round_mode},
       InferCastLike},
      {"BitCast",
       26,
       {{"input"}},
       {"output"},
       {MakeIntAttribute("to").MakeRequired()},
       InferBitCast},
      MakeBinary("Add", 7),
      MakeBinary("Sub", 7),
      MakeBinary("Mul", 7),
      MakeBinary("Div", 7),
      {"Mod",
       10,
       {{"A", kNumericTypes}, {"B", kNumericTypes}},
       {"C"},
       {MakeFlagAttribute("fmod")},
       InferMod},
      {"Pow",
       7,
       {{"X", kFloatTypes | kIndexTypes}, {"Y", kNumericTypes}},
       {"Z"},
       {},
       InferArithmetic},
      {"PRelu",
       7,
       {{"X", kFloatAndWideIntegerTypes}, {"slope", kFloatAndWideIntegerTypes}},
       {"Y"},
       {},
       InferPRelu},
      MakeBinary("And", 7, kBoolType),
      MakeBinary("Or", 7, kBoolType),
      MakeBinary("Xor", 7, kBoolType),
      MakeBinary("BitwiseAnd", 18, kIntegerTypes),
      MakeBinary("BitwiseOr", 18, kIntegerTypes),
      MakeBinary("BitwiseXor", 18, kIntegerTypes),
      {"BitShift",
       11,
       {{"X", kUnsignedTypes}, {"Y", kUnsignedTypes}},
       {"Z"},
       {MakeEnumAttribute("direction", {"LEFT", "RIGHT"}).MakeRequired()},
       InferArithmetic},
      MakeBinary("Equal", 7, kAllTypes, InferPredicate),
      MakeBinary("Greater", 7, kNumericTypes, InferPredicate),
      MakeBinary("GreaterOrEqual", 12, kNumericTypes, InferPredicate),
      MakeBinary("Less", 7, kNumericTypes, InferPredicate),
      MakeBinary("LessOrEqual", 12, kNumericTypes, InferPredicate),
      {"Max", 8, {MakeVariadicInput(kNumericTypes)}, {"max"}, {}, InferArithmetic},
      {"Min", 8, {MakeVariadicInput(kNumericTypes)}, {"min"}, {}, InferArithmetic},
      {"Sum", 8, {MakeVariadicInput(kFloatTypes)}, {"sum"}, {}, InferArithmetic},
      {"Mean", 8, {MakeVariadicInput(kFloatTypes)}, {"mean"}, {}, InferArithmetic},
      {"Clip",
       11,
       {{"input", kNumericTypes},
        MakeOptionalInput("min", kNumericTypes),
        MakeOptionalInput("max", kNumericTypes)},
       {"output"},
       {},
       InferClip},
      {"Where", 9, {{"condition", kBoolType}, {"X"}, {"Y"}}, {"output"}, {}, InferWhere},
  };
}

}  // namespace autoscan
