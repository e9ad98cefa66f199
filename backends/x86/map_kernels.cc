// The elementwise kernels, with one registered formula for each function.
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "backends/x86/kernels.h"

// Highway includes this file again for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/x86/map_kernels.cc"
#include <hwy/foreach_target.h>
// This include must follow foreach_target.h.
#include "backends/x86/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace autoscan::x86::HWY_NAMESPACE {
namespace {

// One vector of each argument, with the helpers that the formulas use.
template <typename D>
struct MapArguments {
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;

  D d;
  V a;
  V b;
  V alpha;
  V beta;

  V operator()(double constant) const { return hn::Set(d, static_cast<T>(constant)); }
  V MaskToOne(hn::Mask<D> mask) const { return hn::IfThenElseZero(mask, (*this)(1)); }
  V ReplaceNegative(V replacement) const {
    return hn::IfThenElse(hn::Lt(a, hn::Zero(d)), replacement, a);
  }
  V ClampToUnit(V x) const { return MinSkippingNan((*this)(1), MaxSkippingNan(hn::Zero(d), x)); }
  V Logistic(V x) const { return (*this)(1) / ((*this)(1) + ComputeExp(d, hn::Neg(x))); }

  // Applies `scalar_function` to each lane, for functions that have no vector implementation.
  template <typename ScalarFunction>
  V MapLanes(const ScalarFunction& scalar_function) const {
    std::array<T, hn::MaxLanes(D())> left;
    std::array<T, hn::MaxLanes(D())> right;
    hn::StoreU(a, d, left.data());
    hn::StoreU(b, d, right.data());
    for (size_t i = 0; i < left.size(); ++i)
      left[i] = static_cast<T>(scalar_function(left[i], right[i]));
    return hn::LoadU(d, left.data());
  }

  // Applies `vector_function` if every lane of `a` is in [low, high], where that function is
  // accurate, and `scalar_function` otherwise.
  template <typename VectorFunction, typename ScalarFunction>
  V MapInRange(double low, double high, const VectorFunction& vector_function,
               const ScalarFunction& scalar_function) const {
    if constexpr (hn::MaxLanes(D()) > 1) {
      if (hn::AllTrue(d, hn::And(hn::Ge(a, (*this)(low)), hn::Le(a, (*this)(high)))))
        return vector_function(d, a);
    }
    return MapLanes([&](T x, T) { return scalar_function(x); });
  }
};

template <typename T, typename Formula>
void Map(KernelOperand<T> a, KernelOperand<T> b, T* y, int64_t count, T alpha, T beta) {
  ForEachVector<T>(count, [&](auto d, int64_t i) HWY_ATTR {
    hn::StoreU(Formula()(MapArguments<decltype(d)>{d, LoadOperand(d, a, i), LoadOperand(d, b, i),
                                                   hn::Set(d, alpha), hn::Set(d, beta)}),
               d, y + i);
  });
}

template <typename T, typename Formula>
void Register(KernelTable<T>& kernels, std::string_view name, Formula /*formula*/) {
  kernels.maps[name] = Map<T, Formula>;
}

template <typename T>
bool IsDivisionDefined(T a, T b) {
  return b != 0 &&
         !(std::is_signed_v<T> && a == std::numeric_limits<T>::min() && b == static_cast<T>(-1));
}

// Returns the remainder that has the sign of the divisor.
template <typename T>
T Modulo(T a, T b) {
  const T remainder = a % b;
  return remainder != 0 && (remainder > 0) != (b > 0) ? remainder + b : remainder;
}

uint64_t Power(uint64_t base, uint64_t exponent) {
  uint64_t power = 1;
  for (; exponent != 0; exponent /= 2, base *= base) power *= exponent % 2 == 1 ? base : 1;
  return power;
}

template <typename T>
T Softplus(T x) {
  return x > 40 ? x : std::log1p(std::exp(x));
}

template <typename T>
void RegisterIntegerMaps(KernelTable<T>& kernels) {
  Register(kernels, "Not", [](auto v) HWY_ATTR { return v.MaskToOne(hn::Eq(v.a, v(0))); });
  Register(kernels, "BitwiseNot", [](auto v) HWY_ATTR { return hn::Not(v.a); });
  Register(kernels, "BitwiseAnd", [](auto v) HWY_ATTR { return hn::And(v.a, v.b); });
  Register(kernels, "BitwiseOr", [](auto v) HWY_ATTR { return hn::Or(v.a, v.b); });
  Register(kernels, "BitwiseXor", [](auto v) HWY_ATTR { return hn::Xor(v.a, v.b); });
  Register(kernels, "ShiftLeft", [](auto v) HWY_ATTR {
    return v.MapLanes([](T a, T b) { return static_cast<uint64_t>(a) << (b & 63); });
  });
  Register(kernels, "ShiftRight",
           [](auto v) HWY_ATTR { return v.MapLanes([](T a, T b) { return a >> (b & 63); }); });
  Register(kernels, "Div", [](auto v) HWY_ATTR {
    return v.MapLanes([](T a, T b) { return IsDivisionDefined(a, b) ? a / b : 0; });
  });
  Register(kernels, "Fmod", [](auto v) HWY_ATTR {
    return v.MapLanes([](T a, T b) { return IsDivisionDefined(a, b) ? a % b : 0; });
  });
  Register(kernels, "Mod", [](auto v) HWY_ATTR {
    return v.MapLanes([](T a, T b) { return IsDivisionDefined(a, b) ? Modulo(a, b) : 0; });
  });
  Register(kernels, "Pow",
           [](auto v) HWY_ATTR { return v.MapLanes([](T a, T b) { return Power(a, b); }); });
}

template <typename T>
void RegisterFloatMaps(KernelTable<T>& kernels) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Register(kernels, "Div", [](auto v) HWY_ATTR { return v.a / v.b; });
  Register(kernels, "Reciprocal", [](auto v) HWY_ATTR { return v(1) / v.a; });
  Register(kernels, "Sqrt", [](auto v) HWY_ATTR { return hn::Sqrt(v.a); });
  Register(kernels, "Ceil", [](auto v) HWY_ATTR { return hn::Ceil(v.a); });
  Register(kernels, "Floor", [](auto v) HWY_ATTR { return hn::Floor(v.a); });
  Register(kernels, "Round", [](auto v) HWY_ATTR { return hn::Round(v.a); });
  Register(kernels, "IsNaN",
           [](auto v) HWY_ATTR { return v.MaskToOne(hn::Not(hn::Eq(v.a, v.a))); });
  Register(kernels, "IsInf", [](auto v) HWY_ATTR {
    return v.MaskToOne(hn::Eq(v.a, v(-kInfinity))) * v.alpha +
           v.MaskToOne(hn::Eq(v.a, v(kInfinity))) * v.beta;
  });
  Register(kernels, "Exp", [](auto v) HWY_ATTR { return ComputeExp(v.d, v.a); });
  Register(kernels, "Sigmoid", [](auto v) HWY_ATTR { return v.Logistic(v.a); });
  Register(kernels, "Swish", [](auto v) HWY_ATTR { return v.a * v.Logistic(v.alpha * v.a); });
  Register(kernels, "LeakyRelu", [](auto v) HWY_ATTR { return v.ReplaceNegative(v.alpha * v.a); });
  Register(kernels, "ThresholdedRelu",
           [](auto v) HWY_ATTR { return hn::IfThenElseZero(hn::Gt(v.a, v.alpha), v.a); });
  Register(kernels, "HardSigmoid",
           [](auto v) HWY_ATTR { return v.ClampToUnit(v.alpha * v.a + v.beta); });
  Register(kernels, "HardSwish",
           [](auto v) HWY_ATTR { return v.a * v.ClampToUnit(v.a / v(6) + v(0.5)); });
  Register(kernels, "Softsign", [](auto v) HWY_ATTR { return v.a / (v(1) + hn::Abs(v.a)); });
  Register(kernels, "Elu", [](auto v) HWY_ATTR {
    return v.ReplaceNegative(v.alpha * (ComputeExp(v.d, v.a) - v(1)));
  });
  Register(kernels, "Celu", [](auto v) HWY_ATTR {
    return v.ReplaceNegative(v.alpha * (ComputeExp(v.d, v.a / v.alpha) - v(1)));
  });
  Register(kernels, "Selu", [](auto v) HWY_ATTR {
    return v.beta * v.ReplaceNegative(v.alpha * (ComputeExp(v.d, v.a) - v(1)));
  });
  Register(kernels, "GeluTanh", [](auto v) HWY_ATTR {
    return v.a * v.Logistic(v(1.5957691216057307) * (v.a + v(0.044715) * v.a * v.a * v.a));
  });
  Register(kernels, "Log", [](auto v) HWY_ATTR {
    return v.MapInRange(
        1e-30, 1e30, [](auto d, auto x) HWY_ATTR { return hn::Log(d, x); },
        [](T x) { return std::log(x); });
  });
  Register(kernels, "Sin", [](auto v) HWY_ATTR {
    return v.MapInRange(
        -3, 3, [](auto d, auto x) HWY_ATTR { return hn::Sin(d, x); },
        [](T x) { return std::sin(x); });
  });
  Register(kernels, "Cos", [](auto v) HWY_ATTR {
    return v.MapInRange(
        -1.5, 1.5, [](auto d, auto x) HWY_ATTR { return hn::Cos(d, x); },
        [](T x) { return std::cos(x); });
  });
  Register(kernels, "Asin", [](auto v) HWY_ATTR {
    return v.MapInRange(
        -1, 1, [](auto d, auto x) HWY_ATTR { return hn::Asin(d, x); },
        [](T x) { return std::asin(x); });
  });
  Register(kernels, "Acos", [](auto v) HWY_ATTR {
    return v.MapInRange(
        -1, 1, [](auto d, auto x) HWY_ATTR { return hn::Acos(d, x); },
        [](T x) { return std::acos(x); });
  });
  Register(kernels, "Atan", [](auto v) HWY_ATTR {
    return v.MapInRange(
        -1e30, 1e30, [](auto d, auto x) HWY_ATTR { return hn::Atan(d, x); },
        [](T x) { return std::atan(x); });
  });
  Register(kernels, "Sinh", [](auto v) HWY_ATTR {
    return v.MapInRange(
        -80, 80, [](auto d, auto x) HWY_ATTR { return hn::Sinh(d, x); },
        [](T x) { return std::sinh(x); });
  });
  Register(kernels, "Tanh", [](auto v) HWY_ATTR {
    return v.MapInRange(
        -20, 20, [](auto d, auto x) HWY_ATTR { return hn::Tanh(d, x); },
        [](T x) { return std::tanh(x); });
  });
  Register(kernels, "Asinh", [](auto v) HWY_ATTR {
    return v.MapInRange(
        -1e30, 1e30, [](auto d, auto x) HWY_ATTR { return hn::Asinh(d, x); },
        [](T x) { return std::asinh(x); });
  });
  Register(kernels, "Acosh", [](auto v) HWY_ATTR {
    return v.MapInRange(
        1, 1e30, [](auto d, auto x) HWY_ATTR { return hn::Acosh(d, x); },
        [](T x) { return std::acosh(x); });
  });
  Register(kernels, "Atanh", [](auto v) HWY_ATTR {
    return v.MapInRange(
        -0.99, 0.99, [](auto d, auto x) HWY_ATTR { return hn::Atanh(d, x); },
        [](T x) { return std::atanh(x); });
  });
  Register(kernels, "Tan",
           [](auto v) HWY_ATTR { return v.MapLanes([](T a, T) { return std::tan(a); }); });
  Register(kernels, "Cosh",
           [](auto v) HWY_ATTR { return v.MapLanes([](T a, T) { return std::cosh(a); }); });
  Register(kernels, "Erf",
           [](auto v) HWY_ATTR { return v.MapLanes([](T a, T) { return std::erf(a); }); });
  Register(kernels, "Gelu", [](auto v) HWY_ATTR {
    return v.MapLanes([](T a, T) { return a * (std::erfc(-a / std::numbers::sqrt2_v<T>) / 2); });
  });
  Register(kernels, "Softplus",
           [](auto v) HWY_ATTR { return v.MapLanes([](T a, T) { return Softplus(a); }); });
  Register(kernels, "Mish", [](auto v) HWY_ATTR {
    return v.MapLanes([](T a, T) { return a * std::tanh(Softplus(a)); });
  });
  Register(kernels, "Pow",
           [](auto v) HWY_ATTR { return v.MapLanes([](T a, T b) { return std::pow(a, b); }); });
  Register(kernels, "Fmod",
           [](auto v) HWY_ATTR { return v.MapLanes([](T a, T b) { return std::fmod(a, b); }); });
}

template <typename T>
void RegisterMaps(KernelTable<T>& kernels) {
  Register(kernels, "Copy", [](auto v) HWY_ATTR { return v.a; });
  Register(kernels, "Add", [](auto v) HWY_ATTR { return hn::Add(v.a, v.b); });
  Register(kernels, "Sub", [](auto v) HWY_ATTR { return hn::Sub(v.a, v.b); });
  Register(kernels, "Mul", [](auto v) HWY_ATTR { return hn::Mul(v.a, v.b); });
  Register(kernels, "Neg", [](auto v) HWY_ATTR { return hn::Sub(v(0), v.a); });
  Register(kernels, "Abs", [](auto v) HWY_ATTR { return v.ReplaceNegative(hn::Sub(v(0), v.a)); });
  Register(kernels, "Relu", [](auto v) HWY_ATTR { return v.ReplaceNegative(v(0)); });
  Register(kernels, "PRelu", [](auto v) HWY_ATTR { return v.ReplaceNegative(hn::Mul(v.a, v.b)); });
  Register(kernels, "Sign", [](auto v) HWY_ATTR {
    return hn::Sub(v.MaskToOne(hn::Gt(v.a, v(0))), v.MaskToOne(hn::Lt(v.a, v(0))));
  });
  Register(kernels, "Max", [](auto v) HWY_ATTR {
    return hn::IfThenElse(hn::Eq(v.a, v.a), MaxSkippingNan(v.a, v.b), v.b);
  });
  Register(kernels, "Min", [](auto v) HWY_ATTR {
    return hn::IfThenElse(hn::Eq(v.a, v.a), MinSkippingNan(v.a, v.b), v.b);
  });
  Register(kernels, "Equal", [](auto v) HWY_ATTR { return v.MaskToOne(hn::Eq(v.a, v.b)); });
  Register(kernels, "Greater", [](auto v) HWY_ATTR { return v.MaskToOne(hn::Gt(v.a, v.b)); });
  Register(kernels, "Less", [](auto v) HWY_ATTR { return v.MaskToOne(hn::Lt(v.a, v.b)); });
  Register(kernels, "GreaterOrEqual",
           [](auto v) HWY_ATTR { return v.MaskToOne(hn::Or(hn::Gt(v.a, v.b), hn::Eq(v.a, v.b))); });
  Register(kernels, "LessOrEqual",
           [](auto v) HWY_ATTR { return v.MaskToOne(hn::Or(hn::Lt(v.a, v.b), hn::Eq(v.a, v.b))); });
  Register(kernels, "Shrink", [](auto v) HWY_ATTR {
    return hn::IfThenElse(hn::And(hn::Lt(v.a, v(0)), hn::Lt(v.a, hn::Sub(v(0), v.beta))),
                          hn::Add(v.a, v.alpha),
                          hn::IfThenElseZero(hn::Gt(v.a, v.beta), hn::Sub(v.a, v.alpha)));
  });
  if constexpr (std::is_integral_v<T>) {
    RegisterIntegerMaps(kernels);
  } else {
    RegisterFloatMaps(kernels);
  }
}

}  // namespace

void RegisterAllMaps(KernelSet& kernels) {
  RegisterMaps(std::get<0>(kernels));
  RegisterMaps(std::get<1>(kernels));
  RegisterMaps(std::get<2>(kernels));
  RegisterMaps(std::get<3>(kernels));
}

}  // namespace autoscan::x86::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace autoscan::x86 {

HWY_EXPORT(RegisterAllMaps);

void RegisterMapKernels(KernelSet& kernels) { HWY_DYNAMIC_DISPATCH(RegisterAllMaps)(kernels); }

}  // namespace autoscan::x86
#endif
