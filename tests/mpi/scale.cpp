// What cannot be run on a small machine: the schedules of thousands of processes, and messages beyond an int.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "capi/mpi/communication.hpp"
#include "tests/host/allocations.hpp"
#include "tests/mpi/world.hpp"

namespace sheaf::test {
namespace {

using namespace sheaf::distributed;

enum class Cuts { slabs, pencils, natural_pencils, bricks };

struct Planned {
  int64_t exchanges = 0, messages = 0, allocations = 0;
  double buffers = 0;  // in boxes
};

// Plans a complex transform along all axes for one of side^3 processes.
Planned plan_alone(Cuts cuts, const List& shape, int side, bool on_device) {
  const auto rank = static_cast<int32_t>(shape.size());
  const sheaf_fft_desc desc{.struct_size = sizeof desc,
                            .kind = SHEAF_FFT_FORWARD,
                            .precision = SHEAF_F64,
                            .rank = rank,
                            .axis_count = rank,
                            .shape = shape.data()};
  const Transform transform(&desc);
  const int count = side * side * side,
            process = shape.size() == 3 ? count / 3 : 0;  // the first gets what cannot be shared
  auto [in, out] = suggest_tilings(transform, cuts != Cuts::slabs, cuts == Cuts::natural_pencils, count);
  if (cuts == Cuts::bricks) in = out = grid(shape, List(3, side));
  Order row_major(rank);
  std::iota(row_major.begin(), row_major.end(), 0);
  const Distribution from{in, row_major, distributed::dense_strides(in.boxes[process].extents, row_major)};
  const Distribution to{out, row_major, distributed::dense_strides(out.boxes[process].extents, row_major)};

  Schedule schedule;
  AllocationLimit counter;
  counter([&] {
    check_no_overlap(from.tiling, process, "input");
    check_no_gap(from.tiling, "input");
    schedule = make_schedule(transform, from, to, process, on_device);
    return SHEAF_OK;
  });
  Planned planned{.allocations = counter.requested};
  planned.buffers = static_cast<double>(schedule.buffer_bytes[0] + schedule.buffer_bytes[1]) / 16 /
                    static_cast<double>(in.boxes[process].volume());
  for (const Step& step : schedule.steps) {
    if (step.kind != Step::exchange) continue;
    ++planned.exchanges;
    planned.messages +=
        std::ranges::count_if(step.from.blocks, [&](const Block& block) { return block.peer != process; });
  }
  return planned;
}

// A long range of addresses that repeats one small block of memory, except at its two ends.
class Mirage {
 public:
  static constexpr size_t kBlockBytes = 4 << 20;

  explicit Mirage(size_t bytes)
      : bytes_(bytes),
        start_(static_cast<char*>(
            mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
    const int block = memfd_create("mirage", 0);
    CHECK(ftruncate(block, kBlockBytes) == 0);
    for (size_t offset = kBlockBytes; offset + 2 * kBlockBytes <= bytes; offset += kBlockBytes) {
      const void* mapped =
          mmap(start_ + offset, kBlockBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE, block, 0);
      CHECK(mapped != MAP_FAILED);
    }
    close(block);
  }
  Mirage(const Mirage&) = delete;
  Mirage& operator=(const Mirage&) = delete;
  ~Mirage() { munmap(start_, bytes_); }

  float* data() const { return reinterpret_cast<float*>(start_); }

 private:
  size_t bytes_;
  char* start_;
};

}  // namespace

TEST_CASE("4,096 processes each hold at most two buffers, and plan in linear time", "[scale]") {
  struct Expected {
    Cuts cuts;
    int64_t length, exchanges, messages;
  };
  for (const auto [cuts, length, exchanges, messages] : {Expected{Cuts::slabs, 4096, 1, 4095},
                                                         {Cuts::pencils, 1024, 2, 2 * 63},
                                                         {Cuts::natural_pencils, 1024, 3, 4095},
                                                         {Cuts::bricks, 1024, 4, 4095}}) {
    for (const bool on_device : {false, true}) {
      CAPTURE(cuts, on_device);
      const Planned planned = plan_alone(cuts, List(3, length), 16, on_device);
      CHECK(planned.buffers <= 2);
      CHECK(planned.exchanges == exchanges);
      CHECK(planned.messages <= messages);
      // Each box that planning makes is allocated, so this counts its work.
      CHECK(planned.allocations < 9 * plan_alone(cuts, List(3, length / 4), 8, on_device).allocations * 5 / 4);
    }
  }
}

TEST_CASE("4,096 processes share a few long lines, with two buffers each", "[scale]") {
  for (const bool on_device : {false, true}) {
    for (const List& shape : {List{int64_t{1} << 32}, {int64_t{1} << 30, 3}, {2, int64_t{1} << 30}}) {
      CAPTURE(shape, on_device);
      const Planned planned = plan_alone(Cuts::pencils, shape, 16, on_device);
      CHECK(planned.buffers <= 2);
      CHECK(planned.exchanges <= 3);
      CHECK(planned.allocations < 9 * plan_alone(Cuts::pencils, shape, 8, on_device).allocations * 5 / 4);
    }
    // Neither factor of this length is a multiple of the number of processes.
    const Planned uneven = plan_alone(Cuts::slabs, {10'000'000'000}, 16, on_device);
    CHECK(uneven.buffers <= 2 * kImbalance);
    CHECK(uneven.exchanges == 5);
  }
}

TEST_CASE("A block's datatype lists its elements, also where counts are cut into pieces", "[scale]") {
  world();
  std::vector<float> array(2000);
  std::iota(array.begin(), array.end(), 0);
  std::vector<float> expected;
  for (int row = 0; row < 11; ++row) {
    for (int scalar = 0; scalar < 2 * 37; ++scalar)
      expected.push_back(static_cast<float>(2 * (900 - 50 * row) + scalar));
  }
  for (const int64_t largest_count : {2, 5, 11, INT_MAX}) {
    const Datatype type = datatype_of({0, {37, 11}, {1, -50}, 900}, {SHEAF_F32, true}, {1, 0}, largest_count);
    std::vector<float> found(expected.size());
    MPI_Sendrecv(array.data(), 1, type.get(), 0, 0, found.data(), static_cast<int>(found.size()), MPI_FLOAT, 0, 0,
                 MPI_COMM_SELF, MPI_STATUS_IGNORE);
    CHECK((found == expected));
  }
}

TEST_CASE("A message of more than 2^31 elements arrives", "[huge]") {
  constexpr int64_t kCount = (int64_t{1} << 31) + 12345;
  const int process = world().process;
  const Mirage array(kCount * sizeof(float));
  if (process == 0) array.data()[0] = 1, array.data()[kCount / 2] = 2, array.data()[kCount - 1] = 3;
  const Datatype type = datatype_of({0, {kCount}, {1}}, {SHEAF_F32, false}, {0});
  const MPI_Datatype types[] = {type.get(), type.get()};
  const int sends[] = {0, process == 0 ? 1 : 0}, receives[] = {process == 1 ? 1 : 0, 0}, zeros[] = {0, 0};
  float unused = 0;
  MPI_Alltoallw(process == 0 ? array.data() : &unused, sends, zeros, types, process == 1 ? array.data() : &unused,
                receives, zeros, types, world().comm);
  CHECK(array.data()[0] == 1);
  CHECK(array.data()[kCount / 2] == 2);
  CHECK(array.data()[kCount - 1] == 3);
}

}  // namespace sheaf::test
