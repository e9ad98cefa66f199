// Drafts known-divergence rules for findings, and validates them on the backend.
#pragma once

#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

#include "harness/rules/case_pool.h"
#include "reports/model/finding.h"

namespace autoscan {

// Keeps the keys of a rule in a readable order.
using OrderedJson = nlohmann::ordered_json;

struct DraftedRules {
  std::vector<OrderedJson> rules;     // Without "reason".
  std::vector<std::string> notes;     // The measurements and warnings, one line each.
  std::vector<std::string> refusals;  // Why a finding got no rule, one line each.
};

// `accepted` are findings of one operator on one backend, and `declined` are its other new
// findings, whose failures the rules must leave out. Throws ScanError if the backend is not
// available.
DraftedRules DraftRules(const ScanConfig& config, std::span<const Finding* const> accepted,
                        std::span<const Finding* const> declined, const PoolLimits& limits);

}  // namespace autoscan
