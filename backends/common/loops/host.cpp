#include "backends/common/backend.hpp"
#include "backends/common/loops/loops.hpp"

namespace sheaf::impl {

void Backend::run_loop(const PortableLoop& portable, void* /*stream*/) const {
  const auto run = [](const auto& loop) {
    with_number(loop.type,
                [&]<class N>(N) { loop.places.for_each([&](Place place) { loop.template run<N>(place); }); });
  };
  std::visit(run, portable.loop);
}

}  // namespace sheaf::impl
