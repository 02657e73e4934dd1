#include "backends/common/backend.hpp"
#include "backends/common/loops/loops.hpp"

namespace sheaf::impl {

void Backend::run_loop(const PortableLoop& portable, void* /*stream*/) const {
  const auto run = [](const auto& loop) {
    with_number(loop.type, [&]<class N>(N) {
      for (int64_t index = 0; index < loop.places.size(); ++index) loop.template run<N>(loop.places[index]);
    });
  };
  std::visit(run, portable.loop);
}

}  // namespace sheaf::impl
