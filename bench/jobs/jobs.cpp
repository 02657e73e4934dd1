#include "bench/jobs/jobs.hpp"

#include "bench/text.hpp"

namespace bench {
namespace {

struct Job {
  const char* name;
  Operation operation;
};

const std::vector<Job>& jobs() {
  static const std::vector<Job> all{
      {"images", images_job()}, {"poisson", poisson_job()}, {"beamformer", beamformer_job()},
      {"kalman", kalman_job()}, {"mixture", mixture_job()}, {"vecchia", vecchia_job()},
  };
  return all;
}

std::unique_ptr<Workload> read_job(const std::string& label, bool on_gpu) {
  if (on_gpu) throw std::invalid_argument("the device must be cpu: the jobs' own loops run on the host");
  Names names;
  for (const Job& job : jobs()) {
    if (split(label, ":").front() == job.name) return job.operation.read(label, on_gpu);
    names.emplace_back(job.name);
  }
  throw std::invalid_argument("the first word must be one of " + join(names, ", "));
}

template <class Entry>
std::vector<Entry> of_all_jobs(std::span<const Entry> Operation::*list) {
  std::vector<Entry> all;
  for (const Job& job : jobs()) all.insert(all.end(), (job.operation.*list).begin(), (job.operation.*list).end());
  return all;
}

}  // namespace

Operation jobs_operation() {
  static const std::vector<Target> targets = of_all_jobs(&Operation::targets);
  static const std::vector<SuitePart> suite = of_all_jobs(&Operation::cpu_suite);
  return {{}, targets, suite, suite, nullptr, read_job};
}

}  // namespace bench
