#include "harness/scan/abort_policy.h"

#include <gtest/gtest.h>

namespace autoscan {
namespace {

// Records a full block with `count` failures of `kind`, and returns whether the policy aborts.
bool RecordBlock(AbortPolicy& policy, FailureKind kind, int64_t count, bool is_explained = false) {
  Verdict failure = MakeFailure(kind, "");
  failure.worker_died = kind == FailureKind::kCrash || kind == FailureKind::kHang;
  for (int64_t i = 0; i < count; ++i) policy.RecordFailure(failure, is_explained);
  policy.FinishBlock(kBlockSize);
  return policy.should_abort();
}

TEST(AbortPolicy, IgnoresFailuresThatKeepWorkerAlive) {
  AbortPolicy policy;
  EXPECT_FALSE(RecordBlock(policy, FailureKind::kWrongValue, kBlockSize));
}

TEST(AbortPolicy, AbortsIfMoreThanHalfOfOneBlockCrashes) {
  AbortPolicy policy;
  EXPECT_FALSE(RecordBlock(policy, FailureKind::kCrash, kBlockSize / 2));
  EXPECT_FALSE(RecordBlock(policy, FailureKind::kCrash, kBlockSize / 2));
  EXPECT_TRUE(RecordBlock(policy, FailureKind::kCrash, kBlockSize / 2 + 1));
  EXPECT_FALSE(policy.has_hung());
}

TEST(AbortPolicy, AccumulatesUnexplainedHangsAcrossBlocks) {
  AbortPolicy policy;
  EXPECT_FALSE(RecordBlock(policy, FailureKind::kHang, 2));
  EXPECT_TRUE(policy.has_hung());
  EXPECT_TRUE(RecordBlock(policy, FailureKind::kHang, 1));
}

TEST(AbortPolicy, CountsExplainedHangsPerBlock) {
  AbortPolicy policy;
  EXPECT_FALSE(RecordBlock(policy, FailureKind::kHang, 3, /*is_explained=*/true));
  EXPECT_FALSE(RecordBlock(policy, FailureKind::kHang, 3, /*is_explained=*/true));
  EXPECT_TRUE(RecordBlock(policy, FailureKind::kHang, 4, /*is_explained=*/true));
}

TEST(AbortPolicy, EndsBlockIfItsFirstTwoCasesHang) {
  EXPECT_FALSE(AbortPolicy::HasTooManyHangs(1, 1));
  EXPECT_TRUE(AbortPolicy::HasTooManyHangs(2, 2));
  EXPECT_FALSE(AbortPolicy::HasTooManyHangs(2, 3));
}

}  // namespace
}  // namespace autoscan
