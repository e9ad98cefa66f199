// The features of this machine's CPU, by their names in /proc/cpuinfo.
#pragma once

#include <string_view>

#include "ops/base/names.h"

namespace autoscan {

bool HasCpuFeature(std::string_view name);

// The features that libraries select kernels by. A rule may require these.
const Names& ListCpuFeatureNames();

}  // namespace autoscan
