#include "backends/cpu/threads/host_openmp.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace sheaf::impl::cpu::host_openmp {
namespace {

using Query = int (*)();

std::atomic<Query> get_max_threads, get_level;
std::atomic<int> limit_in_environment;
// The places never change once a runtime has started.
cpu_set_t places;
std::atomic<bool> places_claimed, places_known;

// GCC's, LLVM's and Intel's. Python packages bring copies with a suffix to the name.
int copy_runtime_path(dl_phdr_info* library, size_t /*size*/, void* path) {
  const std::string_view full = library->dlpi_name, name = full.substr(full.rfind('/') + 1);
  if (!name.starts_with("libgomp") && !name.starts_with("libomp.") && !name.starts_with("libomp-") &&
      !name.starts_with("libiomp")) {
    return 0;
  }
  static_cast<char*>(path)[full.copy(static_cast<char*>(path), PATH_MAX - 1)] = '\0';
  return 1;
}

template <class Function>
Function function_in(void* runtime, const char* name) {
  return reinterpret_cast<Function>(dlsym(runtime, name));
}

void read_places(void* runtime) {
  const auto place_count = function_in<Query>(runtime, "omp_get_num_places");
  const auto size_of = function_in<int (*)(int)>(runtime, "omp_get_place_num_procs");
  const auto cores_of = function_in<void (*)(int, int*)>(runtime, "omp_get_place_proc_ids");
  // Without binding, some runtimes have one place, with the cores that the process had when they started.
  const auto binding = function_in<Query>(runtime, "omp_get_proc_bind");
  if (place_count == nullptr || size_of == nullptr || cores_of == nullptr || binding == nullptr) return;
  if (binding() == 0 || places_claimed.exchange(true)) return;
  int cores[CPU_SETSIZE];
  for (int place = 0; place < place_count(); ++place) {
    if (size_of(place) > CPU_SETSIZE) continue;
    cores_of(place, cores);
    for (int index = 0; index < size_of(place); ++index) CPU_SET(cores[index], &places);
  }
  places_known = true;
}

}  // namespace

void look_for_runtime() {
  const char* setting = std::getenv("OMP_NUM_THREADS");
  limit_in_environment = setting != nullptr ? static_cast<int>(std::clamp(std::atol(setting), 0L, long{INT_MAX})) : 0;
  char path[PATH_MAX];
  if (get_level != nullptr || dl_iterate_phdr(copy_runtime_path, path) == 0) return;
  // This reference is never given up, so the functions stay valid.
  void* runtime = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (runtime == nullptr) return;
  read_places(runtime);
  get_max_threads = function_in<Query>(runtime, "omp_get_max_threads");
  get_level = function_in<Query>(runtime, "omp_get_level");
}

int thread_limit() {
  const Query query = get_max_threads;
  return query != nullptr ? query() : limit_in_environment.load();
}

bool in_parallel_region() {
  const Query query = get_level;
  return query != nullptr && query() > 0;
}

void add_places(cpu_set_t& cores) {
  if (places_known) CPU_OR(&cores, &cores, &places);
}

}  // namespace sheaf::impl::cpu::host_openmp
