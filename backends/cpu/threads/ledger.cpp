#include "backends/cpu/threads/ledger.hpp"

#include <algorithm>

namespace sheaf::impl::cpu {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

// The first shared calls wake threads and fill their caches, so a trial may lose this much before it is given up.
constexpr int64_t kTrialNanoseconds = 100'000;
// Gains are saved up to here, which pays for a rare thread that loses its core for a few time slices.
constexpr int64_t kMostSavedNanoseconds = 10'000'000;
constexpr int64_t kPausePerLoss = 32;
constexpr int64_t kLongestPauseNanoseconds = 250'000'000;
// A call in which the caller was interrupted says little about its speed, so the estimate rises only slowly.
constexpr float kFastestRise = 1.125F;

}  // namespace

Ledger& Ledger::of(uint32_t signature) {
  static constinit Ledger ledgers[128];
  Ledger& ledger = ledgers[signature % std::size(ledgers)];
  if (ledger.signature_.load(kRelaxed) != signature) {
    ledger.signature_.store(signature, kRelaxed);
    ledger.task_nanoseconds_.store(0, kRelaxed);
    ledger.balance_.store(0, kRelaxed);
    ledger.paused_until_.store(0, kRelaxed);
  }
  return ledger;
}

void Ledger::enter(const SharedCall& call) {
  float each = task_nanoseconds_.load(kRelaxed);
  if (call.callers_tasks > 0) {
    const float measured = static_cast<float>(call.callers_nanoseconds) / static_cast<float>(call.callers_tasks);
    each = each > 0 ? std::min(measured, each * kFastestRise) : measured;
    task_nanoseconds_.store(each, kRelaxed);
  }
  const auto alone = static_cast<int64_t>(each * static_cast<float>(call.tasks));
  const int64_t gain = alone - (call.end - call.start) - call.later_nanoseconds;
  int64_t balance = std::min(balance_.load(kRelaxed) + gain, kMostSavedNanoseconds);
  if (balance < -kTrialNanoseconds) {
    paused_until_.store(call.end + std::min(-balance * kPausePerLoss, kLongestPauseNanoseconds), kRelaxed);
    balance = 0;
  }
  balance_.store(balance, kRelaxed);
}

}  // namespace sheaf::impl::cpu
