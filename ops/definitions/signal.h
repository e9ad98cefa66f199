// The axis and length of a discrete Fourier transform.
#pragma once

#include "ops/graph/operator.h"

namespace autoscan {

struct DftDimensions {
  size_t axis;
  int64_t length;
};

// `node` is a DFT or STFT node. Throws InputError.
DftDimensions ComputeDftDimensions(const Node& node, Inputs inputs);

}  // namespace autoscan
