#include "tests/support/library.hpp"

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace sheaf::test {
namespace {

std::string variable(const char* name, const char* usual) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : usual;
}

int32_t backend_named(const std::string& name) {
  if (name == "cpu") return SHEAF_BACKEND_CPU;
  if (name == "cuda") return SHEAF_BACKEND_CUDA;
  throw std::invalid_argument("SHEAF_TEST_BACKEND is " + name + "; it must be cpu or cuda");
}

std::vector<std::string> listed_names(const sheaf_handle* handle, const std::string& start, bool ways) {
  std::vector<std::string> names;
  for (int index = 0; const char* listed = sheaf_handle_implementation_at(handle, index); ++index) {
    const std::string_view name = listed;
    if (name.starts_with(start) && (name.find('/') != std::string_view::npos) == ways) names.emplace_back(name);
  }
  return names;
}

}  // namespace

const Settings& settings() {
  static const Settings read{.backend = backend_named(variable("SHEAF_TEST_BACKEND", "cpu")),
                             .seed = std::stoull(variable("SHEAF_TEST_SEED", "1")),
                             .effort = std::stoi(variable("SHEAF_TEST_EFFORT", "100")),
                             .largest = std::stoll(variable("SHEAF_TEST_LARGEST", "1000000000000")),
                             .isa = variable("SHEAF_TEST_ISA", "")};
  return read;
}

void must(sheaf_status status) {
  if (status != SHEAF_OK) throw std::runtime_error(std::string(sheaf_status_name(status)) + ": " + sheaf_last_error());
}

HandlePtr open_handle(int threads) {
  sheaf_handle* created = nullptr;
  const sheaf_status status = sheaf_handle_create(settings().backend, 0, &created);
  if (status == SHEAF_BACKEND_UNAVAILABLE && !settings().on_cpu()) {
    std::fprintf(stderr, "Skipped: %s\n", sheaf_last_error());
    std::_Exit(77);
  }
  must(status);
  HandlePtr handle(created);
  must(sheaf_handle_set_threads(created, threads));
  must(sheaf_handle_set_isa(created, settings().isa.c_str()));
  return handle;
}

std::vector<std::string> isas_of(const sheaf_handle* handle) {
  if (!settings().isa.empty() || sheaf_handle_isa_at(handle, 0) == nullptr) return {settings().isa};
  std::vector<std::string> names;
  for (int index = 0; const char* name = sheaf_handle_isa_at(handle, index); ++index) names.emplace_back(name);
  return names;
}

std::vector<std::string> implementations_of(const sheaf_handle* handle, const std::string& operation) {
  return listed_names(handle, operation, false);
}

std::vector<std::string> ways_of(const sheaf_handle* handle, const std::string& implementation) {
  return listed_names(handle, implementation, true);
}

DeviceMemory::DeviceMemory(sheaf_handle* handle, int64_t bytes) : handle_(handle), bytes_(bytes) {
  must(sheaf_malloc(handle, bytes, &memory_));
}

}  // namespace sheaf::test
