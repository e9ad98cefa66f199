// The cases that `run --model` derives from the nodes of a model.
#pragma once

#include <map>
#include <vector>

#include "harness/config/scan_context.h"

namespace autoscan {

struct ModelScan {
  // By operator: the nodes themselves, and variations with other data, layouts and nearby sizes.
  std::map<std::string, std::vector<Case>> cases;
  std::vector<SkippedItem> skipped_items;
};

// `original` with all axes of one randomly chosen size made one longer or shorter, if that is
// valid.
Case PerturbDimension(const Case& original, RandomSource& random);

// One case for each distinct node. Throws InputError.
std::vector<Case> ReadModelCases(const std::filesystem::path& model,
                                 std::vector<SkippedItem>& skipped_items);

// Also restricts the generated cases in `config` to the dtypes and attributes of the nodes. Throws
// InputError.
ModelScan PlanModelScan(const std::filesystem::path& model, ScanConfig& config);

}  // namespace autoscan
