#include "backends/common/execution.hpp"

#include "backends/common/kept_workspaces.hpp"

namespace sheaf::impl {
namespace {

class Lease {
 public:
  Lease(const Backend& backend, void* stream, int64_t bytes, bool kept)
      : backend_(backend),
        stream_(stream),
        kept_bytes_(kept ? bytes : 0),
        memory_(kept ? take_workspace(backend, bytes) : backend.borrow(bytes, stream)) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { kept_bytes_ > 0 ? keep_workspace(backend_, memory_, kept_bytes_) : backend_.give_back(memory_, stream_); }

  Context context() const { return {stream_, static_cast<std::byte*>(memory_)}; }

 private:
  const Backend& backend_;
  void* stream_;
  int64_t kept_bytes_;
  void* memory_;
};

}  // namespace

void forget_workspace(const Backend& backend, const PlanBase& plan) noexcept {
  if (backend.on_host() && plan.workspace_bytes() > kStackWorkspaceBytes) {
    drop_workspaces(backend, plan.workspace_bytes());
  }
}

Launch checked_launch(const Backend& backend, const sheaf_launch& launch, int64_t needed_bytes) {
  checked_struct("launch", &launch, 0);
  if (launch.workspace == nullptr) return {{launch.stream, nullptr}, 0};
  if (launch.workspace_bytes < needed_bytes) {
    refuse("launch.workspace_bytes is ", launch.workspace_bytes, ", but the plan needs ", needed_bytes);
  }
  check_pointer(backend, "launch.workspace", launch.workspace, SHEAF_WORKSPACE_ALIGNMENT);
  return {{launch.stream, static_cast<std::byte*>(launch.workspace)}, launch.workspace_bytes};
}

void with_leased_workspace(const Backend& backend, void* stream, int64_t bytes, Workspace afterwards,
                           FunctionRef<void(const Context&)> run) {
  const Lease lease(backend, stream, bytes, backend.on_host() && afterwards == Workspace::kept);
  run(lease.context());
}

}  // namespace sheaf::impl
