// The elementwise functions. device.cc includes this file twice: with V = T and APPLY = apply, and
// with V = T4 and APPLY = apply4. It also defines a number for each OP_ name in this file.

#if IS_FLOAT
#define LOGISTIC(x) (1 / (1 + exp(-(x))))
#define SOFTPLUS(x) (fmax(x, zero) + log1p(exp(-fabs(x))))
#else
// ONNX does not define division by 0 or of the minimum value by -1, and a CPU traps on both.
#define DIVISOR (b == zero || (b < zero && b == -one && a == -a) ? one : b)
#endif

// If this function were inlined, each kernel would take seconds to compile.
__attribute__((noinline)) V APPLY(int op, V a, V b, V alpha, V beta) {
  const V zero = 0;
  const V one = 1;
  switch (op) {
    case OP_Copy: return a;
    case OP_Add: return a + b;
    case OP_Sub: return a - b;
    case OP_Mul: return a * b;
    case OP_Neg: return -a;
    case OP_Abs: return a < zero ? -a : a;
    case OP_Relu: return a < zero ? zero : a;
    case OP_PRelu: return a < zero ? a * b : a;
    case OP_Sign: return a < zero ? -one : a > zero ? one : zero;
    case OP_Max: return b > a || a != a ? b : a;
    case OP_Min: return b < a || a != a ? b : a;
    case OP_Equal: return a == b ? one : zero;
    case OP_Greater: return a > b ? one : zero;
    case OP_GreaterOrEqual: return a >= b ? one : zero;
    case OP_Less: return a < b ? one : zero;
    case OP_LessOrEqual: return a <= b ? one : zero;
    case OP_Shrink: return a < zero && a < -beta ? a + alpha : a > beta ? a - alpha : zero;
#if IS_FLOAT
    case OP_Div: return a / b;
    case OP_Reciprocal: return 1 / a;
    case OP_Round: return rint(a);
    case OP_IsNaN: return isnan(a) ? one : zero;
    case OP_IsInf: return isinf(a) ? (a < zero ? alpha : beta) : zero;
    case OP_Sigmoid: return LOGISTIC(a);
    case OP_Swish: return a * LOGISTIC(alpha * a);
    case OP_LeakyRelu: return a < zero ? alpha * a : a;
    case OP_ThresholdedRelu: return a > alpha ? a : zero;
    case OP_HardSigmoid: return fmin(fmax(alpha * a + beta, zero), one);
    case OP_HardSwish: return a * fmin(fmax(a / 6 + one / 2, zero), one);
    case OP_Softsign: return a / (1 + fabs(a));
    case OP_Elu: return a < zero ? alpha * expm1(a) : a;
    case OP_Celu: return a < zero ? alpha * expm1(a / alpha) : a;
    case OP_Selu: return beta * (a < zero ? alpha * expm1(a) : a);
    case OP_Gelu: return a * ((1 + erf(a * CONSTANT(0.70710678118654752))) / 2);
    case OP_GeluTanh:
      return a * LOGISTIC(CONSTANT(1.5957691216057307) * (a + CONSTANT(0.044715) * a * a * a));
    case OP_Softplus: return SOFTPLUS(a);
    case OP_Mish: return a * tanh(SOFTPLUS(a));
    case OP_Pow: return pow(a, b);
    case OP_Fmod: return fmod(a, b);
    case OP_Sqrt: return sqrt(a);
    case OP_Ceil: return ceil(a);
    case OP_Floor: return floor(a);
    case OP_Exp: return exp(a);
    case OP_Log: return log(a);
    case OP_Erf: return erf(a);
    case OP_Sin: return sin(a);
    case OP_Cos: return cos(a);
    case OP_Tan: return tan(a);
    case OP_Asin: return asin(a);
    case OP_Acos: return acos(a);
    case OP_Atan: return atan(a);
    case OP_Sinh: return sinh(a);
    case OP_Cosh: return cosh(a);
    case OP_Tanh: return tanh(a);
    case OP_Asinh: return asinh(a);
    case OP_Acosh: return acosh(a);
    case OP_Atanh: return atanh(a);
#else
    case OP_Not: return a == zero ? one : zero;
    case OP_BitwiseNot: return ~a;
    case OP_BitwiseAnd: return a & b;
    case OP_BitwiseOr: return a | b;
    case OP_BitwiseXor: return a ^ b;
    case OP_ShiftLeft: return a << b;
    case OP_ShiftRight: return a >> b;
    case OP_Div: return a / DIVISOR;
    case OP_Fmod: return a % DIVISOR;
    case OP_Mod: return a % DIVISOR + (a % DIVISOR != zero && (a < zero) != (b < zero) ? b : zero);
    case OP_Pow: {
      V power = one;
      for (int bit = 0; bit < 7; ++bit, a *= a, b >>= 1) power *= (b & one) != zero ? a : one;
      return power;
    }
#endif
    default: return a;
  }
}
