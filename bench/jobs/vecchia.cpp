// Computes the Vecchia likelihood of 100,000 points with 30 neighbours. peers/eigen_jobs.cpp has the other stack.

#include "cpp/examples/jobs/vecchia.hpp"

#include "bench/jobs/chunked.hpp"
#include "bench/jobs/statistics_cases.hpp"
#include "bench/workloads/batches.hpp"

namespace bench {
namespace {

constexpr Target kVecchiaTarget[] = {{"job-vecchia", 3}};
constexpr SuitePart kVecchiaSuite[] = {{"vecchia", 1}};

// Flattening compiles the example's own loops for the machine at hand too.
SHEAF_BENCH_USER_LOOP [[gnu::flatten]] void run_vecchia_chunk(VecchiaTerms& terms, const VecchiaCase& c,
                                                              const Operands& data, int64_t first) {
  terms.run({VecchiaCase::kVariance, VecchiaCase::kRange, VecchiaCase::kNugget},
            std::span(static_cast<const Observation*>(data[0]), c.count), first,
            std::span(c.indices(data[0]), c.count * c.neighbours).subspan(first * c.neighbours),
            std::span(static_cast<double*>(data[1]), c.count).subspan(first));
}

class VecchiaJob final : public Workload {
 public:
  VecchiaJob(const std::string& label, bool /*on_gpu*/) {
    CaseReader reader(label);
    case_ = {reader.flag("small") ? 150 : 100'000, 30};
    reader.finish();
    const int64_t order = case_.neighbours + 1;
    facts_ = {.label = label,
              .type = Type::f64,
              .target = kVecchiaTarget,
              .size = order,
              .count = case_.count,
              .flops = static_cast<double>(case_.count * order * order * order) / 3,
              .moved_bytes = case_.input_bytes() + 8 * case_.count,
              .operands = {{{case_.input_bytes(), true, false}, {8 * case_.count, false, true}}}};
  }

  Planned plan(const Device& device) const override {
    return planned_in_chunks<VecchiaTerms>(
        device, case_.count,
        [&](int64_t count) { return std::make_shared<VecchiaTerms>(device.wrapper(), count, case_.neighbours); },
        [c = case_](VecchiaTerms& terms, const Operands& data, int64_t first) {
          run_vecchia_chunk(terms, c, data, first);
        });
  }

  Offers ask(Peer& peer) const override { return peer.job("vecchia", {case_.count, case_.neighbours}); }

  // The points lie near a square grid, row after row. The neighbours of each are those before it in its own row, and
  // seven in each of the rows before; the first rows take theirs from the last ones.
  void fill(const Operands& inputs) override {
    fill_randomly(Type::f64, inputs[0], case_.count * int64_t{sizeof(Observation)}, 1);
    const auto width = static_cast<int64_t>(std::sqrt(case_.count));
    for (int64_t point = 0; point < case_.count; ++point) {
      Observation& observation = static_cast<Observation*>(inputs[0])[point];
      const int64_t row = point / width;
      observation.x = observation.x / 3 + static_cast<double>(point % width);
      observation.y = observation.y / 3 + static_cast<double>(row);
      for (int64_t neighbour = 0; neighbour < case_.neighbours; ++neighbour) {
        const int64_t back = (neighbour + 4) / 7 * width + (neighbour + 4) % 7 - 3;
        case_.indices(inputs[0])[point * case_.neighbours + neighbour] =
            static_cast<int32_t>((point - back + case_.count) % case_.count);
      }
    }
  }

  // By the formulas of kriging.
  bool is_right(const Operands& inputs, const Operands& results) const override {
    const int64_t m = case_.neighbours;
    const auto* all = static_cast<const Observation*>(inputs[0]);
    return sample_is_right(case_.count, 2 * m * m * m, [&](int64_t point) {
      const auto member = [&](int64_t i) { return all[i < m ? case_.indices(inputs[0])[point * m + i] : point]; };
      const auto covariance = [&](int64_t i, int64_t j) {
        const double distance = std::hypot(member(i).x - member(j).x, member(i).y - member(j).y);
        return VecchiaCase::kVariance * std::exp(-distance / VecchiaCase::kRange) + (i == j ? VecchiaCase::kNugget : 0);
      };
      CheckedMatrix among(m, m), with_point(m, 1);
      among.for_each([&](int64_t i, int64_t j, CheckedMatrix::Value& value) { value = covariance(i, j); });
      with_point.for_each([&](int64_t i, int64_t, CheckedMatrix::Value& value) { value = covariance(i, m); });
      const CheckedMatrix weights = inverse_from(factor_of(among)) * with_point;
      double residual = member(m).value, variance = covariance(m, m);
      for (int64_t i = 0; i < m; ++i) {
        residual -= weights(i, 0).real() * member(i).value;
        variance -= weights(i, 0).real() * covariance(i, m);
      }
      const double expected = -(std::log(2 * std::numbers::pi * variance) + residual * residual / variance) / 2;
      return std::abs(static_cast<const double*>(results[1])[point] - expected) < 1e-10;
    });
  }

 private:
  VecchiaCase case_{};
};

}  // namespace

Operation vecchia_job() { return {{}, kVecchiaTarget, kVecchiaSuite, {}, nullptr, make_workload<VecchiaJob>}; }

}  // namespace bench
